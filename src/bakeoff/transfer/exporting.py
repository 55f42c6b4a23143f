"""Writing a run or a live board as JSONL, CSV or Parquet."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from bakeoff.readers.files import MAX_RESULT_BYTES
from bakeoff.readers.parquet import scratch_database, sql_text
from bakeoff.records.encoding import as_text, to_json
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.export import REST
from bakeoff.records.secrets import protect_environment
from bakeoff.render.text import csv_line, spreadsheet
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database, Location
from bakeoff.store.experiments import events_of
from bakeoff.store.runs import run_named
from bakeoff.transfer.records import Export, export_of_board, export_of_run

_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".parquet": "parquet"}
_SQL_TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE"}

log = logging.getLogger("bakeoff")


def export(
    board: str,
    output: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    store: Location = None,
) -> int:
    """Write `BOARD` or `BOARD@RUN` to a file, or else to stdout. Gives the number of outcomes."""
    path = None if output is None else Path(output)
    write = _WRITERS[_format_for(format, path)]
    protect_environment()
    with Database(store) as db, db.transaction(write=False):
        if path and path.exists() and os.access(db.path, os.F_OK) and path.samefile(db.path):
            raise InputError(f"{path} is the store itself. Choose another --output.")
        found = _export_of(db, board)
        with _destination(path) as file:
            size = write(found, file)
    if size > MAX_RESULT_BYTES:
        log.warning(
            "This export is larger than the %d GiB that import reads.", MAX_RESULT_BYTES >> 30
        )
    return found.outcomes


def _format_for(format: str | None, path: Path | None) -> str:
    if format is None:
        format = _SUFFIXES.get(path.suffix.lower()) if path else "jsonl"
    if format is None:
        raise InputError(f"Name {path} .jsonl, .csv or .parquet, or give a --format.")
    if format not in _WRITERS:
        raise unknown("format", format, _WRITERS)
    if format == "parquet" and path is None:
        raise InputError("Parquet is not text, so it needs an --output file.")
    if path and path.suffix.lower() == ".gz":
        raise InputError(f"An export is not compressed, so {path} cannot end in .gz. Use Parquet.")
    return format


def _export_of(db: Database, source: str) -> Export:
    name, has_run, _ = source.partition("@")
    board = find_board(db, name or None)
    if board.kind == "eval":
        return export_of_run(run_named(db, source))
    if has_run:
        raise InputError(f"{board.name!r} is a live board: it has no runs.")
    if events_of(db, board.id):
        log.warning("The experiments and champion of %s stay in its store.", board.name)
    return export_of_board(db, board)


@contextmanager
def _destination(path: Path | None) -> Iterator[BinaryIO]:
    """A file is replaced only by a whole export, since it may be the only baseline."""
    if path is None:
        sys.stdout.flush()
        has_bytes = hasattr(sys.stdout, "buffer")
        yield (file := sys.stdout.buffer if has_bytes else io.BytesIO())
        if isinstance(file, io.BytesIO) and not has_bytes:  # as in a notebook
            sys.stdout.write(file.getvalue().decode())
        sys.stdout.flush()
        return
    try:
        if path.exists() and not path.is_file():  # such as a pipe
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        draft = target.with_name(f".bakeoff-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _write_jsonl(found: Export, file: BinaryIO) -> int:
    return sum(file.write(f"{to_json(record)}\n".encode()) for record in found.records())


def _write_csv(found: Export, file: BinaryIO) -> int:
    records = (record | {REST: to_json(record[REST])} for record in found.records(spreadsheet))
    rows = (map(as_text, record.values()) for record in records)
    return sum(file.write(csv_line(row).encode()) for row in chain([[*found.columns, REST]], rows))


def _write_parquet(found: Export, file: BinaryIO) -> int:
    kinds = {**found.columns, REST: str}
    columns = ", ".join(f"{sql_text(name)}: '{_SQL_TYPES[kind]}'" for name, kind in kinds.items())
    with scratch_database() as (database, packed):
        rows = packed.with_name("rows.jsonl")
        with rows.open("wb") as lines:
            sizes = [
                lines.write(f"{to_json(record | {REST: to_json(record[REST])})}\n".encode())
                for record in found.records()
            ]
        database.execute(
            f"COPY (FROM read_json({sql_text(rows)}, format = 'newline_delimited',"
            f" hive_partitioning = false, columns = {{{columns}}},"
            f" maximum_object_size = {max(*sizes, 2**24) + 1}))"
            f" TO {sql_text(packed)} (FORMAT parquet, COMPRESSION zstd)"
        )
        file.write(packed.read_bytes())
    return sum(sizes)


_WRITERS = {"jsonl": _write_jsonl, "csv": _write_csv, "parquet": _write_parquet}
