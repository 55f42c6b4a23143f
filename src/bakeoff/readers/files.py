"""A file's bytes and text, within limits."""

import gzip
import io
import math
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.records.errors import InputError

MAX_BYTES = 256 * 2**20
# Tables of results are held by column, which takes far less memory for each byte read.
MAX_RESULT_BYTES = 2**30
MAX_DEPTH = 100


def suffix_of(path: Path) -> str:
    """In lower case, and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def too_large(path: Path, limit: int = MAX_BYTES) -> InputError:
    return InputError(
        f"{path}: holds more than {limit // 2**20:,} MiB of data. Split it into smaller files."
    )


def too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_DEPTH} levels deep. Flatten it.")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content, unpacked if its name ends in `.gz`."""
    with opened(path) as file:
        if path.stat().st_size > limit:
            raise too_large(path, limit)
        data = file.read(limit + 1 if isinstance(file, gzip.GzipFile) else -1)
    if len(data) > limit:
        raise too_large(path, limit)
    return data


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path}: is not a regular file. Name the file to read.")
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: is not a whole gzip file ({error}). Fetch it again, or drop .gz from "
            "its name if it is already unpacked."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def unmarked(head: bytes) -> bytes:
    """The start of a file with no byte order mark, and none of the zeros of UTF-16 and UTF-32, so
    that its format can be told without decoding it all."""
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text: UTF-8, or UTF-16 or UTF-32 with a byte order mark."""
    from charset_normalizer import from_bytes

    data = read_bytes(path, limit)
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
