"""Keeping an output as JSON, so that a later scorer sees what the first one saw."""

import sys
from contextlib import suppress
from functools import reduce
from typing import Any

import msgspec

from bakeoff.records.encoding import redacted
from bakeoff.records.outcome import Call

UNRESTORABLE = "?"
# What the name of a module starts with when bakeoff, and not Python, runs it as a script.
SCRIPT = "_eval_"
_AS_THEY_ARE = (str, int, bool, type(None))
# Classes defined inside functions cannot be found by name.
_seen: dict[str, type] = {}


def keep_output(output: Any, call: Call) -> None:
    kind = type(output)
    if kind in _AS_THEY_ARE:
        call.output = output
        return
    call.output_type = UNRESTORABLE
    try:
        call.output = redacted(output)
        name = None if type(call.output) is kind else f"{kind.__module__}:{kind.__qualname__}"
        if name:
            _seen[name] = kind
        if _rebuilt(call.output, name) == output:
            call.output_type = name
    except Exception:  # encoding, rebuilding and comparing all run users' code
        call.output = call.output or (repr(output) if kind is float else object.__repr__(output))


def restore_output(call: Call) -> Any:
    """The output as the variant returned it. Raises LookupError if JSON could not hold it."""
    try:
        return _rebuilt(call.output, call.output_type)
    except Exception:
        raise LookupError("the stored output cannot be rebuilt as it was returned") from None


def _rebuilt(data: Any, name: str | None) -> Any:
    if name is None:
        return data
    kind = _class_named(name)
    if hasattr(kind, "model_validate"):
        return kind.model_validate(data)
    if hasattr(kind, "dtype") and hasattr(kind, "item") and not isinstance(data, list):
        return kind(data)  # a NumPy scalar
    return msgspec.convert(data, kind)


def _class_named(name: str) -> Any:
    """The class as it is now, in a loaded module: a store never decides what is imported."""
    module, path = name.split(":")
    scripts = [m for m in reversed(list(sys.modules)) if m.startswith((SCRIPT, "__main__"))]
    # `python eval.py` and `bakeoff run eval.py` give the same file different names.
    for candidate in [module, *scripts] if module.startswith((SCRIPT, "__main__")) else [module]:
        with suppress(KeyError, AttributeError):
            return reduce(getattr, path.split("."), sys.modules[candidate])
    return _seen[name]
