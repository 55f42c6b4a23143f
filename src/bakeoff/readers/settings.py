"""`bakeoff.toml`: in this folder or the nearest above it, or wherever `BAKEOFF_CONFIG` says."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bakeoff.readers.files import read_text
from bakeoff.records.errors import InputError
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
    for name in dict.fromkeys([board.partition("/")[0], board]):
        data |= tables.get(name, {})
    validated(with_window(data), BoardSettings, str(path), "setting")
    declared = [_placed(prompt, path) for prompt in prompts]
    data["prompts"] = [
        p for p in declared if p["board"].partition("/")[0] == board.partition("/")[0]
    ]
    return validated(with_window(data | dict(given or {})), BoardSettings, noun="setting")


def with_window(settings: dict[str, Any]) -> dict[str, Any]:
    """`window` may be a timedelta, or text such as `30m`."""
    seconds = length(settings["window"]) if "window" in settings else None
    return settings if seconds is None else settings | {"window": seconds}


def _are_tables(value: Any, holder: type) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return type(value) is holder and all(isinstance(item, dict) for item in items)


def _placed(prompt: dict[str, Any], path: Path | None) -> dict[str, Any]:
    if not {"board", "id"} <= prompt.keys():
        raise InputError(f"{path}: each [[prompts]] needs a `board` and an `id`.")
    role = f"/{prompt.pop('role')}" if "role" in prompt else ""
    return prompt | {"board": role_board_name(f"{prompt['board']}{role}")}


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
