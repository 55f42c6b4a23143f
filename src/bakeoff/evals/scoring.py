"""From an output to a checked score: `parse_output`, then one scorer or several."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.cases import Case
from bakeoff.evals.threads import Threads
from bakeoff.records.errors import InputError
from bakeoff.records.score import checked
from bakeoff.scorers import BuiltIn, CodeScorer
from bakeoff.scorers.judges import Judge

if TYPE_CHECKING:
    from bakeoff.backends.agents.workshop import Workshop

Scorer: TypeAlias = Callable[..., Any]
Scorers: TypeAlias = Scorer | Sequence[Scorer] | Mapping[str, Scorer]
Scored: TypeAlias = tuple[float, dict[str, float] | None, str | None]
# The parsed output, if judges need it, and what each other scorer made of it.
Unjudged: TypeAlias = tuple[Any, dict[str, Scored]]


class Scoring:
    """Several scorers are averaged, and each becomes a dimension."""

    def __init__(self, score: Scorers, parse_output: Callable[..., Any] | None = None) -> None:
        self._scorers = {
            name: Callback(scorer, "score", ("output", "case"))
            for name, scorer in _named(score).items()
        }
        if not self._scorers:
            raise InputError("An eval needs at least one scorer.")
        is_several = isinstance(score, Mapping | list | tuple)
        self._single = None if is_several else next(iter(self._scorers))
        self._parse = None
        if parse_output is not None:
            self._parse = Callback(parse_output, "parse_output", ("output",), ("case",))
        self.callbacks = self._scorers | ({"parse_output": self._parse} if self._parse else {})
        functions = [scorer.function for scorer in self._scorers.values()]
        self.judges = {
            name: function
            for name, function in zip(self._scorers, functions, strict=True)
            if isinstance(function, Judge)
        }
        self._free = {name: each for name, each in self._scorers.items() if name not in self.judges}
        self.is_light = not self._parse and all(each.is_built_in for each in self._free.values())
        self.code = [function for function in functions if isinstance(function, CodeScorer)]
        self._checks = [f.check for f in functions if isinstance(f, BuiltIn | Judge)]
        self.wants_ctx = any(callback.wants_ctx for callback in self.callbacks.values())

    def check(self, cases: Iterable[Case]) -> None:
        """Refuse, before anything is paid for, cases that a built-in scorer cannot score."""
        for case in cases if self._checks else ():
            try:
                for check in self._checks:
                    check(case.fields)
            except InputError as error:
                raise InputError(f"Case {case.id!r}: {error}") from None

    async def unjudged(
        self,
        threads: Threads,
        workshop: "Workshop | None",
        output: Any,
        diff: str | None,
        case: Case,
        ctx: Context | None,
    ) -> Unjudged:
        """All that costs nothing. If a scorer raises here, no judge has been paid in vain."""
        if self._parse:
            output = await self._parse.call(threads, (output, case.copy()), ctx)
        parts = {}
        for name, scorer in self._free.items():
            if workshop and isinstance(code := scorer.function, CodeScorer):
                parts[name] = checked(await code.score(workshop, diff or "", output, case.fields))
                continue
            seen = case.fields if scorer.is_built_in else case.copy()
            parts[name] = checked(await scorer.call(threads, (output, seen), ctx))
        return output if self.judges else None, parts

    def combined(self, parts: dict[str, Scored]) -> Scored:
        if self._single:
            return parts[self._single]
        return _averaged({name: parts[name] for name in self._scorers})


def _averaged(parts: dict[str, Scored]) -> Scored:
    dimensions = {}
    for name, (value, own, _) in parts.items():
        dimensions[name] = value
        dimensions |= {f"{name}.{part}": score for part, score in (own or {}).items()}
    notes = "\n".join(f"{name}: {notes}" for name, (_, _, notes) in parts.items() if notes)
    return sum(value for value, _, _ in parts.values()) / len(parts), dimensions, notes or None


def _named(score: Any) -> dict[str, Any]:
    if isinstance(score, Mapping):
        return dict(score)
    named: dict[str, Any] = {}
    for number, scorer in enumerate(score if isinstance(score, list | tuple) else [score], 1):
        name = getattr(scorer, "__name__", type(scorer).__name__.lower())
        name = "score" if name == "<lambda>" else name
        named[f"{name}_{number}" if name in named else name] = scorer
    return named
