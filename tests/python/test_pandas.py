import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

FILES = ["test_rolling*.py", "test_timeseries_window.py", "test_expanding.py", "test_groupby.py"]
FILES += ["test_api.py", "test_dtypes.py", "moments/*_rolling.py", "moments/*_expanding.py"]


def test_pandas_own_tests_pass_with_windrow_behind_them(tmp_path):
    folder = Path(pd.__file__).parent / "tests/window"
    files = [file for pattern in FILES for file in sorted(folder.glob(pattern))]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "in_pandas", "-p", "no:cacheprovider", *files],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    print(done.stdout[-4000:])
    assert done.returncode == 0
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 5000
