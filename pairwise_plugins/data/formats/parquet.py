"""Parquet tables."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from pairwise_plugins.data.records import Reading, Rows
from pairwise_plugins.errors import InputError, first_line, import_extra
from pairwise_plugins.text.limits import MAX_PARQUET_EXPANSION, MIN_PARQUET_GROUP_BYTES


def read(file: IO[bytes], reading: Reading) -> Rows:
    """The rows, a batch at a time."""
    return Rows(enumerate(_rows(file, reading), 1), replace(reading, unit="row"))


def _rows(file: IO[bytes], reading: Reading) -> Iterator[dict[str, Any]]:
    arrow = import_extra("pyarrow", "reading Parquet")
    parquet = import_extra("pyarrow.parquet", "reading Parquet", package="pyarrow")
    limit = max(MIN_PARQUET_GROUP_BYTES, MAX_PARQUET_EXPANSION * file.seek(0, os.SEEK_END))
    try:
        table = parquet.ParquetFile(file)
        for group in range(table.num_row_groups):
            if _is_above(limit, file, table.metadata, group):
                raise InputError(
                    f"{reading.name} expands to more than the limit of {limit // 2**20:,} MiB in one row "
                    "group; leave out its large columns, or write smaller row groups"
                )
            for batch in table.iter_batches(256, row_groups=[group]):
                for values in zip(*map(_values, batch.columns), strict=True):
                    yield dict(zip(batch.schema.names, values, strict=True))
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{reading.name} is not a readable Parquet file: {first_line(error)}") from error


def _is_above(limit: int, file: IO[bytes], metadata: Any, group: int) -> bool:
    """Whether a row group would take more than `limit` bytes, found without holding it whole."""
    chunks = [metadata.row_group(group).column(at) for at in range(metadata.num_columns)]
    size = sum(chunk.total_uncompressed_size + chunk.num_values for chunk in chunks)
    for at, chunk in enumerate(chunks):
        # A value may be stored once, however many rows repeat it.
        may_exceed = size <= limit < chunk.total_uncompressed_size * chunk.num_values
        if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
            size += metadata.schema.column(at).length * chunk.num_values
        elif chunk.physical_type == "BYTE_ARRAY" and may_exceed:
            if any(name.startswith("DELTA") for name in chunk.encodings):
                size += _streamed_bytes(file, group, chunk, limit)
            elif chunk.has_dictionary_page:
                size += _text_bytes(file, group, chunk.path_in_schema)
    return bool(size > limit)


def _streamed_bytes(file: IO[bytes], group: int, chunk: Any, limit: int) -> int:
    """A column's size, up to just above `limit`. No value is longer than the chunk that stores it."""
    from pyarrow import parquet

    size, rows = 0, max(1, limit // 8 // chunk.total_uncompressed_size)
    for batch in parquet.ParquetFile(file).iter_batches(rows, [group], [chunk.path_in_schema]):
        size += batch.nbytes
        if size > limit:
            break
    return size


def _text_bytes(file: IO[bytes], group: int, path: str) -> int:
    import pyarrow as pa
    from pyarrow import compute, parquet

    size = 0
    for array in parquet.ParquetFile(file, read_dictionary=[path]).read_row_group(group, [path])[0].chunks:
        while array.type.num_fields:
            array = array.field(0) if pa.types.is_struct(array.type) else array.values
        if pa.types.is_dictionary(array.type):
            size += compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return size


def _values(column: Any) -> Any:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):  # Python's times have no nanoseconds, and end in the year 9999
        return column.cast(_with_times_as_text(column.type)).to_pylist()


def _with_times_as_text(kind: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_with_times_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind
