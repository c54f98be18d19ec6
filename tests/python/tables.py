"""One table in each library."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

LIBRARIES = {
    "pandas": lambda table: table.to_pandas(),
    "polars": pl.from_arrow,
    "pyarrow": lambda table: table,
}


def trades(random, rows=3000):
    seconds = np.cumsum(random.integers(0, 90, rows)) + 1_932_000_000
    symbols = random.choice(["ACME", "Bôlt, Inc.", "a name of more than twelve bytes"], rows)
    return pa.table(
        {
            "ts": pa.array(seconds * 10**6, pa.timestamp("us", "Europe/Oslo")),
            "symbol": pa.array(symbols, mask=random.random(rows) < 0.02),
            "price": pa.array(random.lognormal(4, 1, rows), mask=random.random(rows) < 0.05),
            "size": random.integers(1, 500, rows),
        }
    )


def as_arrow(frame):
    if isinstance(frame, pd.DataFrame):
        return pa.Table.from_pandas(frame, preserve_index=False)
    return frame.to_arrow() if isinstance(frame, pl.DataFrame) else frame


def cells(frame):
    """By column. pandas cannot tell NaN from null, so neither does this."""
    columns = as_arrow(frame).to_pydict()
    return {name: [cell if cell == cell else None for cell in own] for name, own in columns.items()}
