"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.readers.columns import Column, Table, check_size
from bakeoff.readers.files import MAX_BYTES, read_bytes, too_large
from bakeoff.readers.json_file import parse_json
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

_ADVICE = "Export the file again."
_NUMBERS = ("BOOLEAN", "DOUBLE", "TINYINT", "SMALLINT", "INTEGER", "BIGINT")


def read_parquet(path: Path) -> Iterator[tuple[str, Fields]]:
    return parquet_table(path, MAX_BYTES).rows()


def parquet_table(path: Path, limit: int) -> Table:
    """Values are as they would be in JSON."""
    with scratch_database() as (database, copy):
        import duckdb

        copy.write_bytes(read_bytes(path, limit))
        try:
            return _table(database, sql_text(copy), path, limit)
        except (duckdb.Error, UnicodeDecodeError) as error:
            reason = str(error).partition("\n")[0].replace(str(copy), path.name)
            raise InputError(
                f"{path}: is not readable Parquet ({reason}). Fetch or export it again."
            ) from None


@contextmanager
def scratch_database() -> Iterator[tuple[Any, Path]]:
    """DuckDB, kept offline, and the path of a file for it. It takes any path for a glob or a URL,
    so it is never shown the user's."""
    import tempfile

    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        database.execute("SET enable_progress_bar = false")
        yield database, Path(folder, "rows.parquet")


def sql_text(value: object) -> str:
    """A literal, because binding a parameter makes DuckDB import pandas."""
    return "'{}'".format(str(value).replace("'", "''"))


def _table(database: Any, file: str, path: Path, limit: int) -> Table:
    def one(sql: str) -> int:
        return int(database.execute(sql).fetchall()[0][0] or 0)

    if one(f"SELECT sum(total_uncompressed_size) FROM parquet_metadata({file})") > limit:
        raise too_large(path, limit)
    rows = f"FROM read_parquet({file}, hive_partitioning = false)"
    types = {name: kind for name, kind, *_ in database.execute(f"DESCRIBE {rows}").fetchall()}
    count = one(f"SELECT count(*) {rows}")
    check_size(path, count, len(types))
    columns, size = {}, 0
    for place, (name, kind) in enumerate(types.items(), 1):
        is_plain = kind in (*_NUMBERS, "VARCHAR")
        value = f"#{place}" if is_plain else f"to_json(#{place})::VARCHAR"
        # A repeated value is stored once, so the file's own count can be far too low.
        size += 8 * count if kind in _NUMBERS else one(f"SELECT sum(strlen({value})) {rows}")
        if size > limit:
            raise too_large(path, limit)
        column = Column.of(database.execute(f"SELECT {value} v {rows}").fetchnumpy()["v"].tolist())
        if not is_plain:
            values = [text and parse_json(text, path, 1, _ADVICE) for text in column.values]
            column = column._replace(values=values)
        columns[name] = column
    return Table(str(path), columns, np.arange(1, count + 1))
