"""Parquet tables."""

from typing import IO

from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.data.rows.layouts import from_rows
from pairwise_plugins.errors import InputError, first_line, import_extra


def read(file: IO[bytes], reading: Reading) -> Records:
    """The rows, a batch at a time."""
    arrow = import_extra("pyarrow", "reading Parquet")
    parquet = import_extra("pyarrow.parquet", "reading Parquet", package="pyarrow")
    reading.unit = "row"
    try:
        rows = (row for batch in parquet.ParquetFile(file).iter_batches(256) for row in batch.to_pylist())
        yield from from_rows(enumerate(rows, 1), reading)
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{reading.name} is not a readable Parquet file: {first_line(error)}") from error
