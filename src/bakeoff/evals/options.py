"""The options of a run, and the order in which their sources apply."""

import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta

from bakeoff.records.errors import InputError, unknown
from bakeoff.records.harness import Harness
from bakeoff.records.model import Model
from bakeoff.records.run import DEFAULT_EPSILON, Epsilon
from bakeoff.records.score import PASS_SCORE
from bakeoff.records.validation import validated

DEFAULT_BACKEND = "api"
_Count = Annotated[int, Meta(ge=1)]


class RunnerOptions(msgspec.Struct, frozen=True, kw_only=True):
    """How cells are run. `retries` and `retry_delay` (seconds, then doubled) apply to outages."""

    reps: _Count = 1
    shots: _Count = 1
    concurrency: Annotated[int, Meta(ge=1, le=10_000)] = 16
    timeout: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    seed: int = 0
    retries: Annotated[int, Meta(ge=0, le=20)] = 3
    retry_delay: Annotated[float, Meta(ge=0)] = 0.5
    pass_score: Annotated[float, Meta(gt=0, le=1)] = PASS_SCORE


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """Which part of the matrix runs, and on what."""

    models: Any = None
    harnesses: Any = None
    prompts: Any = None
    variants: Any = None
    cases: Any = None
    limit: _Count | None = None
    split: str | None = None
    backend: str | None = None


class Spending(msgspec.Struct, frozen=True, kw_only=True):
    """How much of the matrix is paid for."""

    race: bool = False
    epsilon: Epsilon = DEFAULT_EPSILON
    budget: Annotated[float, Meta(gt=0, le=1e9)] | None = None


class RunOptions(TypedDict, total=False):
    """The keywords of `Eval.run`. The eval's own flags may be given as keywords too."""

    models: str | Iterable[str | Model] | None
    harnesses: str | Iterable[str | Harness] | None
    prompts: str | Iterable[str] | None
    variants: str | Iterable[str] | None
    cases: str | Iterable[str | int] | None
    limit: int | None
    split: str | None
    backend: str | None
    reps: int | None
    shots: int | None
    concurrency: int | None
    timeout: float | None
    seed: int | None
    retries: int | None
    race: bool
    epsilon: float | None
    budget: float | None
    sandbox: Any
    keep_workspaces: bool
    cluster: str | None
    flags: Mapping[str, Any] | None
    resume: bool | int | str | None
    store: str | os.PathLike[str] | None
    quiet: bool


RESERVED = (*RunOptions.__annotations__, "dry_run", "format", "output", "by", "help")


class Settings(msgspec.Struct, frozen=True):
    """Everything decided about a run. `asked` is the part that came from its caller."""

    selection: Selection
    runner: RunnerOptions
    spending: Spending
    flags: dict[str, Any]
    asked: dict[str, Any]
    sandbox: Any = None
    keep_workspaces: bool = False
    cluster: str | None = None


def settle(
    defaults: Mapping[str, Any],
    declared_flags: Mapping[str, Any],
    inherited: Mapping[str, Any],
    given: Mapping[str, Any],
    last: Mapping[str, Any],
) -> Settings:
    """Later sources win: the eval's defaults, a resumed run, the caller, then `runner_options`."""
    asked = dict(inherited)
    # A store never decides what is run, where, or that it is run with no sandbox.
    asked.pop("sandbox", None)
    asked.pop("cluster", None)
    if "harnesses" in asked:
        asked["harnesses"] = _labels(asked["harnesses"])
    asked["flags"] = {
        name: value
        for name, value in asked.get("flags", {}).items()
        if name in declared_flags and "[redacted]" not in str(value)
    } | dict(given.get("flags") or {})
    for name, value in given.items():
        if name in declared_flags:
            asked["flags"][name] = value
        elif name not in RunOptions.__annotations__:
            raise unknown("option", name, [*RunOptions.__annotations__, *declared_flags])
        elif value is not None and name != "flags":
            is_many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
            is_one_id = name == "cases" and isinstance(value, int)
            asked[name] = list(value) if is_many else [value] if is_one_id else value
    merged = {**defaults, **asked}

    def part(kind: Any) -> dict[str, Any]:
        return {name: merged[name] for name in kind.__struct_fields__ if name in merged}

    validated(part(RunnerOptions), RunnerOptions)
    spending = validated(part(Spending), Spending)
    if given.get("epsilon") is not None and not spending.race:
        raise InputError("epsilon is the margin of a race, so it needs --race.")
    asked.pop("race", None)  # a resume without it fills in the rest of the matrix
    asked.pop("sandbox", None)
    return Settings(
        cluster=asked.pop("cluster", None),
        sandbox=merged.get("sandbox"),
        keep_workspaces=bool(merged.get("keep_workspaces")),
        spending=spending,
        selection=validated(part(Selection), Selection),
        runner=validated({**part(RunnerOptions), **last}, RunnerOptions, "runner_options"),
        flags=dict(declared_flags) | _typed(asked["flags"], declared_flags),
        asked=asked,
    )


def _labels(harnesses: Any) -> list[Any]:
    return [
        each.get("label") or each.get("name") if isinstance(each, Mapping) else each
        for each in (harnesses if isinstance(harnesses, list) else [harnesses])
    ]


def _typed(flags: Mapping[str, Any], declared: Mapping[str, Any]) -> dict[str, Any]:
    """Each flag as the type of its default."""
    for name in flags:
        if name not in declared:
            raise unknown("flag", name, declared)
    kinds = {name: type(declared[name]) for name in flags}
    fields = [(name, kind) for name, kind in kinds.items() if kind in (bool, int, float)]
    typed = validated({name: flags[name] for name, _ in fields}, msgspec.defstruct("Flags", fields))
    return {**flags, **msgspec.structs.asdict(typed)}
