"""What the benchmarks on tables in memory share."""

from typing import Any

from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]


def duckdb_with(table: Table, columns: str = "*") -> Any:
    """A database that has `columns` of the table in its own memory, as `input`."""
    import duckdb

    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    database.register("arrays", table)
    database.execute(f"CREATE TABLE input AS SELECT {columns} FROM arrays")
    return database
