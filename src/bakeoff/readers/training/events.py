"""TensorBoard event files: checksummed records, each an `Event` protocol buffer."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import google_crc32c

from bakeoff.readers.files import read_bytes
from bakeoff.readers.training.columns import EACH_EPISODE, Absent, kind_of, metric_among
from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import InputError
from bakeoff.records.training import TrainingRun

# Field numbers in Event, Summary, Summary.Value and TensorProto.
_STEP, _SUMMARY = 2, 5
_VALUE = 1
_TAG, _SIMPLE_VALUE, _TENSOR = 1, 2, 8
_DTYPE, _CONTENT = 1, 4
# For the float and double dtypes: how a value is packed, and the field that lists them.
_DTYPES = {1: ("<f", 5), 2: ("<d", 6)}
_FIXED_WIDTHS = {1: 8, 5: 4}


def read_events(run: TrainingRun, paths: list[Path], reading: Reading) -> None:
    """The files are one run's, and their names sort by when each was begun."""
    tags: dict[str, list[tuple[int, float, Path]]] = {}
    for path in paths:
        try:
            for tag, step, value in _scalars(path):
                tags.setdefault(tag, []).append((step, value, path))
        except (IndexError, KeyError, TypeError, AttributeError, UnicodeError, struct.error):
            raise InputError(f"{path}: holds records that are not TensorBoard events.") from None
    metric = metric_among(tags, reading.options.metric)
    if metric is None:
        raise Absent(paths[0], reading.options.metric, tags)
    if len(folders := {path.parent for _, _, path in tags[metric]}) > 1:
        first, second, *_ = sorted(folders)
        raise InputError(f"{first} and {second} both log {metric}. Name one, or name both as runs.")
    steps: list[int] = []
    values: list[float] = []
    for step, value, _ in tags[metric]:
        if steps and step < steps[-1]:
            reading.remark("Training restarted, so what it then repeated was dropped", run.run_id)
            kept = bisect_left(steps, step)
            del steps[kept:], values[kept:]
        steps.append(step)
        values.append(value)
    run.source, run.metric, run.return_kind = "tensorboard", metric, kind_of(metric)
    if metric == EACH_EPISODE:
        reading.set_episodes(run, steps, values, paths[-1])
    else:
        points = dict(zip(steps, values, strict=True))
        reading.set_curve(run, list(points), list(points.values()), paths[-1])


def _scalars(path: Path) -> Iterator[tuple[str, int, float]]:
    for record in _records(path):
        event = dict(_fields(record))
        for field, content in _fields(event.get(_SUMMARY, b"")):
            if field == _VALUE:
                value = dict(_fields(content))
                if (scalar := _scalar(value)) is not None:
                    yield value[_TAG].decode(), int(event.get(_STEP, 0)), scalar


def _scalar(value: dict[int, Any]) -> float | None:
    """PyTorch writes a plain float, and TensorFlow 2 a tensor of one."""
    if _SIMPLE_VALUE in value:
        return float(struct.unpack("<f", value[_SIMPLE_VALUE])[0])
    tensor = dict(_fields(value.get(_TENSOR, b"")))
    if tensor.get(_DTYPE) not in _DTYPES:
        return None
    packing, field = _DTYPES[tensor[_DTYPE]]
    data = tensor.get(_CONTENT) or tensor.get(field, b"")
    return struct.unpack(packing, data)[0] if len(data) == struct.calcsize(packing) else None


def _records(path: Path) -> Iterator[bytes]:
    data, at = read_bytes(path), 0
    while at < len(data):
        end = at + 12 + int.from_bytes(data[at : at + 8], "little")
        record = data[at + 12 : end]
        if data[end : end + 4] != _checksum(record):
            raise InputError(f"{path}: is cut off or damaged at byte {at:,}. Copy it again.")
        yield record
        at = end + 4


def _checksum(data: bytes) -> bytes:
    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        if key & 7 == 0:
            number, at = _varint(message, at)
            yield key >> 3, number
            continue
        size, at = _varint(message, at) if key & 7 == 2 else (_FIXED_WIDTHS[key & 7], at)
        yield key >> 3, message[at : at + size]
        at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    if data[at] < 128:
        return data[at], at + 1
    number = 0
    for place, byte in enumerate(data[at : at + 10]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, at + place + 1
    raise IndexError
