"""What an eval declares, checked as soon as it is written."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from bakeoff.evals.callbacks import Callback
from bakeoff.evals.cases import Case, CaseId, CaseSource, load_cases
from bakeoff.evals.options import RESERVED
from bakeoff.evals.prompts import PromptSource
from bakeoff.evals.scoring import Scorers, Scoring
from bakeoff.records.errors import InputError
from bakeoff.records.harness import Harness
from bakeoff.records.model import Model
from bakeoff.records.names import checked_board_name, checked_name
from bakeoff.records.service import Service
from bakeoff.scorers import BY_NAME

Function = Callable[..., Any]

# The arguments that each hook is given, and those that it is given only if it asks.
HOOKS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "parse_output": (("output",), ("case",)),
    "on_attempt": (("attempt",), ()),
    "setup": ((), ()),
    "teardown": ((), ("state",)),
    "export": (("standings",), ()),
    "resolve_model": (("name",), ()),
    "dispatch": (("request",), ()),
}


@dataclass(eq=False, repr=False)
class Declaration:
    """The fields of an Eval. docs/evals.md and docs/customising.md describe each."""

    name: str
    cases: CaseSource
    _: KW_ONLY
    score: Scorers | None = None
    prompt: PromptSource | None = None
    prompts: Mapping[str, PromptSource] | None = None
    system: str | None = None
    models: Sequence[str | Model] = ()
    harnesses: Sequence[str | Harness] = ()
    variants: Mapping[str, Function | Service] = field(default_factory=dict)
    sandbox: Any = None
    case_id: CaseId = None
    reps: int | None = None
    shots: int | None = None
    concurrency: int | None = None
    timeout: float | None = None
    pass_score: float | None = None
    max_charge: float | Mapping[str, float] | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)
    parse_output: Function | None = None
    on_attempt: Function | None = None
    setup: Function | None = None
    teardown: Function | None = None
    export: Function | bool | None = None
    resolve_model: Function | None = None
    runner_options: Mapping[str, Any] = field(default_factory=dict)
    backends: Mapping[str, Function] = field(default_factory=dict)
    backend: str | None = None
    dispatch: Function | None = None
    judges: Scorers | None = None
    folder: Path | None = None

    def __post_init__(self) -> None:
        checked_board_name(self.name)
        if self.prompt is not None and self.prompts is not None:
            raise InputError("Give `prompt` or `prompts`, not both.")
        for name in ("prompts", "variants", "backends", "flags"):
            named = getattr(self, name) or {}
            if not isinstance(named, Mapping):
                raise InputError(f"`{name}` must be a dict from names to {name}.")
            for key in named:
                checked_name(f"{name[:-1]} name", key)
            setattr(self, name, named)
        self.flags = {name.replace("-", "_"): value for name, value in self.flags.items()}
        for name in self.flags:
            if name in RESERVED or not name.isidentifier():
                raise InputError(f"The flag name {name!r} is taken or not a word. Choose another.")
        if isinstance(self.cases, Mapping) or not isinstance(self.cases, Iterable | os.PathLike):
            raise InputError(f"`cases` must be a file or a list of cases, not {self.cases!r:.60}.")
        if not isinstance(self.runner_options, Mapping):
            raise InputError("`runner_options` must be a dict from options to values.")
        if isinstance(self.cases, Iterator):
            self.cases = list(self.cases)  # an eval can be run more than once
        self.folder = self.folder or _declaring_folder()
        for callback in self.scoring().callbacks.values():
            for name, make in BY_NAME.items():
                if callback.function is make:
                    raise InputError(
                        f"scorers.{name} makes a scorer. Call it: scorers.{name}(...)."
                    )
        for name in HOOKS:
            self.hook(name)

    def hook(self, name: str) -> Callback | None:
        function = getattr(self, name)
        if function is None or (name == "export" and isinstance(function, bool)):
            return None
        return Callback(function, name, *HOOKS[name])

    def scoring(self) -> Scoring:
        scorers = self.score if self.judges is None else self.judges
        if scorers is None:
            raise InputError(f"Eval {self.name!r} needs a `score`, such as scorers.exact(FIELD).")
        return Scoring(scorers, self.parse_output)

    def prompt_sources(self) -> dict[str, PromptSource]:
        """A lone `prompt` has the empty name, and adds nothing to its variants' names."""
        return dict(self.prompts or {}) if self.prompt is None else {"": self.prompt}

    def load_cases(self) -> list[Case]:
        """A file is looked for beside the file that declares the eval, then in this folder."""
        source = self.cases
        if isinstance(source, str | os.PathLike) and self.folder:
            beside = self.folder / Path(source).expanduser()
            if beside.exists() and beside != Path(source).absolute():
                source = beside
        return load_cases(source, self.case_id)

    def defaults(self) -> dict[str, Any]:
        names = ("reps", "shots", "concurrency", "timeout", "pass_score", "backend", "sandbox")
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def _declaring_folder() -> Path | None:
    # Past this function, __post_init__ and the dataclass's __init__.
    file = sys._getframe(3).f_globals.get("__file__")
    return Path(file).absolute().parent if file else None
