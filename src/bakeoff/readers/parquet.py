"""Parquet."""

from collections.abc import Iterator
from pathlib import Path

from bakeoff.readers.files import MAX_BYTES, read_bytes, too_large
from bakeoff.readers.json_file import parse_json
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_SIZE = "SELECT coalesce(sum(total_uncompressed_size), 0) FROM parquet_metadata(?)"
_ROWS = "SELECT to_json(bakeoff_row) FROM read_parquet(?, hive_partitioning = false) bakeoff_row"


def read_parquet(path: Path) -> Iterator[tuple[str, Fields]]:
    for number, text in enumerate(_rows_as_json(path), 1):
        yield f"row {number}", Fields(parse_json(text, path, number, "Export the file again."))


def _rows_as_json(path: Path) -> Iterator[str]:
    import tempfile

    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**_OFFLINE}) as database:
        # DuckDB takes any path for a glob or a URL, so it is never shown the user's.
        copy = Path(folder, "rows.parquet")
        copy.write_bytes(read_bytes(path))
        try:
            if database.execute(_SIZE, [str(copy)]).fetchall()[0][0] > MAX_BYTES:
                raise too_large(path)
            database.execute(_ROWS, [str(copy)])
            # A repeated value is stored once, so the file's own count can be far too low.
            size = 0
            while row := database.fetchone():
                size += len(row[0])
                if size > MAX_BYTES:
                    raise too_large(path)
                yield row[0]
        except (duckdb.Error, UnicodeDecodeError) as error:
            reason = str(error).partition("\n")[0].replace(str(copy), path.name)
            raise InputError(
                f"{path}: is not readable Parquet ({reason}). Fetch or export it again."
            ) from None
