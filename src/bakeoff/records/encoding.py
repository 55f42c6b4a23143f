"""Users' values as JSON: for the store, for digests and for output."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

import msgspec

from bakeoff.records.secrets import holds_secret, redact


def _simplified(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    for base in (float, int):
        if isinstance(value, base):
            return base(value)
    if isinstance(value, str):
        return "".join(value)
    if " at 0x" in repr(value) or callable(value):
        # The default repr holds an address, which would differ from run to run.
        return getattr(value, "__qualname__", None) or getattr(value, "__dict__", str(type(value)))
    return repr(value)


_encode = msgspec.json.Encoder(enc_hook=_simplified).encode
_encode_sorted = msgspec.json.Encoder(enc_hook=_simplified, order="deterministic").encode


def plain(value: Any) -> Any:
    """A copy of the value made of dicts, lists, strings, numbers and None."""
    return msgspec.to_builtins(value, enc_hook=_simplified, str_keys=True)


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return redact(value).encode(errors="replace").decode()
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item) for item in value]
    return value


def to_json(value: Any) -> str:
    """JSON with keys redacted, and half characters (lone surrogates) replaced."""
    try:
        text = _encode(value).decode()
        if not holds_secret(text):
            return text
    except UnicodeEncodeError:
        pass
    return _encode(_cleaned(plain(value))).decode()


def as_text(value: Any) -> str:
    """Text as it is, nothing as the empty string, and anything else as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if type(value) in (int, float, bool):
        return _encode(value).decode()
    simple = plain(value)
    return simple if isinstance(simple, str) else to_json(simple)


def digest(value: Any) -> str:
    """A short hash that does not depend on the order of keys."""
    try:
        data = _encode_sorted(value)
    except (TypeError, UnicodeEncodeError):  # keys that do not sort, or half characters
        data = to_json(value).encode()
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def redacted(value: Any) -> Any:
    """The value as it would come back from the store."""
    return msgspec.json.decode(to_json(value))
