"""A zip file's members, within limits. Before Python 3.14, zipfile cannot unpack Zstandard."""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from bakeoff.readers.files import MAX_BYTES, too_large
from bakeoff.records.errors import InputError

MAX_UNPACKED = 8 * 2**30
_ZSTANDARD = 93
# What precedes a member's data: a fixed header, which ends with the lengths of two more fields.
_LOCAL_HEADER = struct.Struct("<26xHH")


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with zipfile.ZipFile(path) as archive:
                # A member that is written again replaces the earlier one.
                self.names = {member.filename: member for member in archive.infolist()}
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise self._damaged(error) from None
        for name, member in self.names.items():
            if max(member.file_size, member.compress_size) > MAX_BYTES:
                raise too_large(path / name)
        if sum(member.file_size for member in self.names.values()) > MAX_UNPACKED:
            raise InputError(f"{path}: unpacks to more than {MAX_UNPACKED // 2**30} GiB. Split it.")

    def read(self, names: Iterable[str]) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                for name in names:
                    yield _unpacked(file, self.names[name])
        except (OSError, ValueError, OverflowError, struct.error, zlib.error) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{self.path}: is not a whole zip archive ({error}). Fetch it again, or wait until "
            "it has been written."
        )


def _unpacked(file: BinaryIO, member: zipfile.ZipInfo) -> bytes:
    file.seek(member.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
    # The size that a member declares may be a lie, so no more than that is ever unpacked.
    data, most = file.read(member.compress_size), member.file_size + 1
    if member.compress_type == zipfile.ZIP_DEFLATED:
        data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, most)
    elif member.compress_type == _ZSTANDARD:
        data = _from_zstandard(data, most)
    elif member.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{member.filename!r} is packed by method {member.compress_type}")
    if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
        raise ValueError(f"{member.filename!r} fails its checksum")
    return data


def _from_zstandard(data: bytes, most: int) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(most)
    except zstandard.ZstdError as error:
        raise ValueError(error) from None
