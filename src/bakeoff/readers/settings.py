"""`bakeoff.toml`: in this folder or the nearest above it, or wherever `BAKEOFF_CONFIG` says."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from bakeoff.readers.files import read_text
from bakeoff.records.errors import InputError, placed
from bakeoff.records.names import role_board_name
from bakeoff.records.settings import BoardSettings
from bakeoff.records.times import length
from bakeoff.records.validation import validated


def read_settings(board: str, given: Mapping[str, Any] | None = None) -> BoardSettings:
    """The file's top level, then `[boards.NAME]`, then the role's table, then what is `given`."""
    path = _settings_file()
    data = _parsed(path) if path else {}
    tables, prompts = data.pop("boards", {}), data.pop("prompts", [])
    if not (_are_tables(tables, dict) and _are_tables(prompts, list)):
        raise InputError(f"{path}: write boards as [boards.NAME] and prompts as [[prompts]].")
    _checked(data, str(path))
    for name, table in tables.items():
        _checked(table, f"{path}, [boards.{name}]")
    family = board.partition("/")[0]
    tables = {role_board_name(name): table for name, table in tables.items()}
    settings = _checked(data | tables.get(family, {}) | tables.get(board, {}) | dict(given or {}))
    declared = [_placed(prompt, path) for prompt in prompts]
    for (name, id), count in Counter((p["board"], p["id"]) for p in declared).items():
        if count > 1:
            raise InputError(f"{path}: [[prompts]] declares {id!r} twice for {name}.")
    own = [prompt for prompt in declared if prompt["board"].partition("/")[0] == family]
    return replace(settings, prompts=own)


def _checked(settings: dict[str, Any], where: str = "") -> BoardSettings:
    if "prompts" in settings:
        raise InputError(f"{where or 'Board'}: write prompts as [[prompts]], or call `register`.")
    return validated(with_window(settings, where), BoardSettings, where, "setting")


def with_window(settings: dict[str, Any], where: str = "") -> dict[str, Any]:
    """`window` may be a timedelta, or text such as `30m`."""
    window = settings.get("window")
    seconds = length(window)
    if seconds is None and isinstance(window, str) and window[-1:].isalpha():
        problem = f"window must be seconds, or like 30m, 2h or 1d, not {window!r:.60}."
        raise InputError(placed(where, problem))
    return settings if seconds is None else settings | {"window": seconds}


def _are_tables(value: Any, holder: type) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return type(value) is holder and all(isinstance(item, dict) for item in items)


class _Prompt(msgspec.Struct):
    board: str = ""
    role: str | None = None
    id: str = ""
    name: str = ""
    prompt: str = ""
    model: str | None = None
    default: bool = False


def _placed(prompt: dict[str, Any], path: Path | None) -> dict[str, Any]:
    """Its fields, with its role as a part of `board`."""
    fields = asdict(validated(prompt, _Prompt, f"{path}, [[prompts]]", "key"))
    if not (fields["board"] and fields["id"]):
        raise InputError(f"{path}: each [[prompts]] needs a `board` and an `id`.")
    role = fields.pop("role")
    return fields | {
        "board": role_board_name(fields["board"] + ("" if role is None else f"/{role}"))
    }


def _settings_file() -> Path | None:
    if named := os.environ.get("BAKEOFF_CONFIG"):
        return Path(named)
    here = Path.cwd()
    files = (folder / "bakeoff.toml" for folder in (here, *here.parents))
    return next((file for file in files if os.access(file, os.F_OK)), None)


def _parsed(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: {error}.") from None
