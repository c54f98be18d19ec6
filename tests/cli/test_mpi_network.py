"""Ranks on hosts of their own: network namespaces, joined by links of a limited speed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

HOSTS = 3
LINK_BYTES_A_SECOND = 12_500_000
ROWS = 600_000
NAME = f"windrow{os.getpid()}"

# In place of ssh. Each host has its own name, or Open MPI would take them for one.
AGENT = f"""#!/bin/sh
host=$1
shift
exec ip netns exec {NAME}-$host unshare --uts sh -c "hostname $host; $*"
"""


def ip(space, command):
    return subprocess.check_output(["ip", "-n", f"{NAME}-{space}", *command.split()], text=True)


@pytest.fixture(scope="module")
def hosts():
    """Their addresses. mpirun runs in the namespace of the switch."""
    addresses = [f"10.0.0.{i + 1}" for i in range(HOSTS)]
    spaces = ["switch", *addresses]
    try:
        for space in spaces:
            subprocess.run(["ip", "netns", "add", f"{NAME}-{space}"], check=True)
            ip(space, "link set lo up")
        ip("switch", "link add eth0 up type bridge")
        ip("switch", "address add 10.0.0.100/24 dev eth0")
        for i, host in enumerate(addresses):
            ip("switch", f"link add port{i} up master eth0 type veth peer eth0 netns {NAME}-{host}")
            ip(host, f"address add {host}/24 dev eth0")
            ip(host, "link set eth0 up")
            limit = (
                f"qdisc add dev eth0 root tbf rate {LINK_BYTES_A_SECOND}bps burst 128k latency 1s"
            )
            subprocess.run(["tc", "-n", f"{NAME}-{host}", *limit.split()], check=True)
    except (OSError, subprocess.CalledProcessError):
        addresses = None
    yield addresses
    for space in spaces if shutil.which("ip") else []:
        subprocess.run(["ip", "netns", "delete", f"{NAME}-{space}"])


def bytes_sent(hosts):
    return sum(
        json.loads(ip(host, "-j -s link show eth0"))[0]["stats64"]["tx"]["bytes"] for host in hosts
    )


@pytest.mark.parametrize(
    ("query", "row_bytes", "result_bytes", "results"),
    [
        ("rolling --time t -w 1h -a mean,max", 8 + 8 + 8, 8 + 8, ROWS),
        ("reduce -a median", 8 + 8 + 4, 16 + 9 + 8, 5000),
        ("bucket --every 4 -a sum", 8 + 8 + 4, 16 + 9 + 16 + 8, ROWS / 4),
    ],
)
def test_traffic_follows_the_cost_model(
    windrow, ranks, hosts, monkeypatch, query, row_bytes, result_bytes, results
):
    if hosts is None:
        pytest.skip("needs ip, tc and the privilege to make network namespaces")
    rng = np.random.default_rng(1)
    rows = np.zeros(ROWS, [("k", "i8"), ("t", "M8[s]"), ("x", "f8")])
    rows["k"], rows["t"], rows["x"] = (
        rng.integers(0, 5000, ROWS),
        rng.permutation(ROWS),
        rng.random(ROWS),
    )
    np.save("in.npy", rows)
    Path("agent").write_text(AGENT)
    Path("agent").chmod(0o755)
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_plm_rsh_agent", os.path.abspath("agent"))
    runner = ranks(HOSTS, "--host", ",".join(hosts), "--bind-to", "none")
    runner.command = ["ip", "netns", "exec", f"{NAME}-switch", *runner.command]
    args = [*query.split(), "in.npy", "--by", "k", "-c", "x", "--device", "cpu", "-o"]

    before = bytes_sent(hosts)
    runner(*args, "all.npy")
    measured = bytes_sent(hosts) - before
    windrow(*args, "one.npy")
    assert Path("all.npy").read_bytes() == Path("one.npy").read_bytes()
    modelled = (HOSTS - 1) / HOSTS * (ROWS * row_bytes + results * result_bytes)
    print(f"{query}: {measured} bytes for {modelled:.0f}")
    assert measured == pytest.approx(modelled, rel=0.2)
