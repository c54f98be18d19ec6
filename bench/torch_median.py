"""Times PyTorch's rolling median on the GPU, to set beside `resident 1:f64:median:w1000`."""

import statistics
import time

import torch

ROWS, WIDTH = 2**21, 1000  # it copies every window, so more rows would not fit


def main() -> None:
    values = torch.rand(ROWS, dtype=torch.float64, device="cuda")
    times = []
    for _ in range(8):
        start = time.perf_counter()
        values.unfold(0, WIDTH, 1).median(dim=1)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    rate = (ROWS - WIDTH + 1) / statistics.median(times[1:]) / 1e6
    print(f"PyTorch {torch.__version__} unfold.median, width {WIDTH}: {rate:.1f} million rows/s")


if __name__ == "__main__":
    main()
