"""Inputs with so many columns that they share tasks."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

COLUMNS = 150


@pytest.mark.parametrize(
    "query",
    [
        ["reduce", "-a", "sum,std,argmin"],
        ["rolling", "-w", 40, "-a", "mean,median", "--then", "d=c149-c149_mean"],
        ["rolling", "-w", "all", "-a", "mean,ewma:5"],
        ["bucket", "--every", 700, "-a", "mean,last"],
    ],
)
def test_columns_have_the_results_that_they_have_alone(windrow, query):
    """From a pipe, where the last column turns out late not to be one of integers."""
    rng = random.Random(1)
    rows = [
        [rng.choice([rng.randrange(1000)] * 9 + [""]) for _ in range(COLUMNS)] for _ in range(3000)
    ]
    rows[2900][-1] = 0.5
    text = "\n".join(",".join(map(str, row)) for row in [[f"c{i}" for i in range(COLUMNS)], *rows])
    together = windrow.table(*query, "--memory", "8M", stdin=text)
    alone = windrow.table(*query, "-c", "c0,c77,c149", stdin=text)
    for name, cells in alone.items():
        assert [cell and float(cell) for cell in together[name]] == [
            cell and float(cell) for cell in cells
        ]


@pytest.mark.parametrize("query", [["reduce"], ["rolling", "-w", 10, "--stride", 500]])
def test_a_budget_need_not_hold_a_block_of_each_column(windrow, query):
    values = np.random.default_rng(1).integers(0, 100, (5000, 1000), np.int32)
    np.save("wide.npy", values)
    found = windrow.table(
        *query, "wide.npy", "-a", "sum", "--memory", "4M", "--stats", "stats.json"
    )
    rows = values if query == ["reduce"] else values[4491:4501]
    assert [int(found[f"c{i + 1}_sum"][-1]) for i in range(1000)] == rows.sum(axis=0).tolist()
    assert json.loads(Path("stats.json").read_text())["partition_rows"] < 100
