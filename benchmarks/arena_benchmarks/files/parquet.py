"""Parquet files, a batch at a time."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files.json_rows import object_rows
from arena_benchmarks.files.row import Row, Source

_BATCH_ROWS = 4096


def parquet_rows(stream: IO[bytes], source: Source, most_bytes: int) -> Iterator[Row]:
    return object_rows(enumerate(_objects(stream, source, most_bytes), 1), source)


def _objects(stream: IO[bytes], source: Source, most_bytes: int) -> Iterator[dict[str, Any]]:
    try:
        file = pq.ParquetFile(stream)
        if sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)) > most_bytes:
            raise TooLarge(f"{source.name} unpacks to more than {most_bytes >> 20:,} MB. Split it.")
        for batch in file.iter_batches(_BATCH_ROWS):
            names = batch.schema.names
            for cells in zip(*map(_values, batch.columns), strict=True):
                yield dict(zip(names, cells, strict=True))
    except (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise InputError(f"{source.name} is a damaged or cut-off parquet file. Copy it again.") from error


def _values(column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # through its shortest spelling, so that 1.1 stays 1.1
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    values = column.to_pylist()
    if pa.types.is_floating(column.type):  # pandas writes NaN for a blank
        return [None if value != value else value for value in values]
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return [None if value is None else value.decode(errors="replace") for value in values]
    return values
