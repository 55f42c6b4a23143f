"""A file's bytes and text, within limits."""

import gzip
import math
import stat
import zlib
from pathlib import Path

from bakeoff.records.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 100


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path}: holds more than {MAX_BYTES // 2**20} MiB of data. Split it into smaller files."
    )


def too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_DEPTH} levels deep. Flatten it.")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if its name ends in `.gz`."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: is not a regular file. Name the file to read.")
        if status.st_size > MAX_BYTES:
            raise too_large(path)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as packed:
            data = packed.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: is not a whole gzip file ({error}). Fetch it again, or drop .gz from "
            "its name if it is already unpacked."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > MAX_BYTES:
        raise too_large(path)
    return data


def read_text(path: Path) -> str:
    """The file's text: UTF-8, or UTF-16 or UTF-32 with a byte order mark."""
    from charset_normalizer import from_bytes

    data = read_bytes(path)
    # No bytes are valid in two of these encodings, so nothing is guessed and the statistics are
    # turned off. With Windows-1252 on the list, some valid UTF-8 is decoded as that instead.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32"],
        threshold=math.inf,
        preemptive_behaviour=False,
        steps=1,
        chunk_size=16,
    ).best()
    if match is None:
        line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{path}, line {line}: is not UTF-8 text (Windows-1252, perhaps). "
            'Save the file as UTF-8; in Excel, choose "CSV UTF-8".'
        )
    return str(match)
