"""A sheet: how some variants did on some cases, from a run or from files, ready to be ranked.

Figures are held as arrays, so that a table of millions of rows never becomes millions of objects.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, Self, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from bakeoff.records.errors import InputError
from bakeoff.records.outcome import USAGE, CellDetail, Outcome
from bakeoff.records.run import RaceState, Run
from bakeoff.records.score import PASS_SCORE

_MOST_VARIANTS, _MOST_PAIRS = 5000, 50_000_000
FIGURES = ("latency_ms", "judge_cost_usd", *USAGE)


# For each value of a case field, the places of the cases that have it.
Groups: TypeAlias = dict[str, NDArray[np.integer[Any]]]


def check_size(board: str, variants: int, cases: int) -> None:
    if variants > _MOST_VARIANTS or variants * cases > _MOST_PAIRS:
        raise InputError(
            f"{board} has {variants:,} variants on {cases:,} cases; the limits are "
            f"{_MOST_VARIANTS:,} variants and {_MOST_PAIRS:,} pairs of the two. Are the right "
            "columns being read?"
        )


class Totals(msgspec.Struct, kw_only=True):
    """What the cells that `ran` of one variant add up to, apart from their scores.

    `latency_ms` is the mean, p50 and p90. `served` pairs models that were asked for with those that
    answered. `causes` has an error for each status but ok, or is None if errors were not recorded.
    """

    ran: int
    sums: dict[str, float]
    latency_ms: tuple[float, float, float] | None
    cost_is_lower_bound: bool
    judge_cost_is_lower_bound: bool
    cut_off: int
    dimensions: dict[str, float]
    served: set[tuple[str | None, str]]
    causes: dict[str, str] | None


class Entry(msgspec.Struct, kw_only=True):
    """One variant's cells, as arrays of one length. A case with several cells has reps.

    `case` is each cell's place in the sheet's cases. NaN is an unmeasured `score`, or one of the
    FIGURES that is unknown. `passed` is given where passing is not a matter of the score alone.
    `outcomes`, where there are any, are the first cells in full; cells past them never ran.
    In an outline, `totals` stand in for both `figures` and `outcomes`.
    """

    name: str
    case: NDArray[np.integer[Any]]
    score: NDArray[np.float64]
    failed: NDArray[np.bool_] | None = None
    passed: NDArray[np.bool_] | None = None
    figures: dict[str, NDArray[np.float64]] = {}
    outcomes: list[Outcome] | None = None
    totals: Totals | None = None
    pass_score: float = PASS_SCORE

    @classmethod
    def of(
        cls, name: str, outcomes: list[Outcome], places: dict[str, int], **settings: Any
    ) -> Self:
        def column(field: str) -> NDArray[np.float64] | None:
            values = list(map(attrgetter(field), outcomes))
            return None if values.count(None) == len(values) else np.array(values, np.float64)

        scores = column("score")
        entry = cls(
            name=name,
            case=np.array([places[outcome.case] for outcome in outcomes], np.intp),
            score=np.full(len(outcomes), np.nan) if scores is None else scores,
            failed=np.array([outcome.status == "failed" for outcome in outcomes], np.bool_),
            figures={field: values for field in FIGURES if (values := column(field)) is not None},
            outcomes=outcomes,
            **settings,
        )
        if (said := column("passed")) is not None:
            entry.passed = np.where(np.isnan(said), entry.passes, said > 0)
        return entry

    @property
    def ran(self) -> int:
        """The number of cells that did."""
        if self.totals:
            return self.totals.ran
        return len(self.score if self.outcomes is None else self.outcomes)

    @property
    def measured(self) -> int:
        return len(self.score) - int(np.count_nonzero(np.isnan(self.score)))

    @property
    def passes(self) -> NDArray[np.bool_]:
        return self.score >= self.pass_score if self.passed is None else self.passed

    def is_in_order(self, cases: int) -> bool:
        """Whether it has one cell for each of the cases, in their order."""
        return len(self.case) == cases and bool((self.case[1:] > self.case[:-1]).all())

    def planned(self, cases: int, reps: int) -> Self:
        """With an unmeasured cell for each of the `reps` of each case that has not run."""
        if len(self.case) == cases * reps:
            return self
        short = np.maximum(reps - np.bincount(self.case, minlength=cases), 0)
        unrun = np.repeat(np.arange(cases), short)

        def padded(values: Any) -> Any:
            return np.append(values, np.full(len(unrun), values.dtype != bool and np.nan))

        return replace(self._mapped(padded), case=np.append(self.case, unrun))

    def moved(self, places: NDArray[np.intp]) -> Self:
        """With each case at its new place, and without those whose place is -1."""
        case = places[self.case]
        kept = case >= 0
        if kept.all():
            return replace(self, case=case)
        assert not self.totals, "an outline cannot be cut"
        outcomes = self.outcomes and [
            self.outcomes[at] for at in kept[: self.ran].nonzero()[0].tolist()
        ]
        return replace(
            self._mapped(lambda values: values[kept]), case=case[kept], outcomes=outcomes
        )

    def each_outcome(self, cases: Sequence[str]) -> Iterator[Outcome]:
        if self.outcomes is not None:
            yield from self.outcomes
            return
        reps = [0] * len(cases)
        for row, (place, score) in enumerate(
            zip(self.case.tolist(), self.score.tolist(), strict=True)
        ):
            outcome = Outcome(self.name, cases[place], "unmeasured", rep=reps[place])
            reps[place] += 1
            if score == score:
                outcome.score = score
                outcome.status = "failed" if self.failed is not None and self.failed[row] else "ok"
                outcome.passed = None if self.passed is None else bool(self.passed[row])
            for field, values in self.figures.items():
                if (value := float(values[row])) == value:
                    setattr(outcome, field, int(value) if field.endswith("tokens") else value)
            yield outcome

    def _mapped(self, change: Callable[[Any], Any]) -> Self:
        return replace(
            self,
            score=change(self.score),
            failed=None if self.failed is None else change(self.failed),
            passed=None if self.passed is None else change(self.passed),
            figures={field: change(values) for field, values in self.figures.items()},
        )


class Sheet(msgspec.Struct, kw_only=True):
    """Scores lie in [0, 1] unless the sheet is not `bounded`. `metric` says what they measure.

    `fields` gives each case's id and fields, and `detail` what went into and came out of a cell.
    Both are called only when they are needed. `run` is the bakeoff run that it came from, if any.

    A sheet from an outline holds no outcomes, but reads those `on_case`, and knows its `groupings`
    and where its `race` ended.
    """

    board: str
    entries: list[Entry]
    cases: Sequence[str]
    bounded: bool = True
    metric: str | None = None
    notes: list[str] = []
    run: Run | None = None
    fields: Callable[[], Iterable[tuple[str, dict[str, Any]]]] = list
    detail: Callable[[Outcome], CellDetail] = lambda outcome: CellDetail(outcome, {}, None, [])
    on_case: Callable[[str], list[Outcome]] | None = None
    groupings: Callable[[], dict[str, Groups] | None] = lambda: None
    race: RaceState | None = None

    @classmethod
    def of(cls, board: str, outcomes: Iterable[Outcome], **more: Any) -> Self:
        places: dict[str, int] = {}
        by_variant: dict[str, list[Outcome]] = {}
        for outcome in outcomes:
            places.setdefault(outcome.case, len(places))
            by_variant.setdefault(outcome.variant, []).append(outcome)
        entries = [Entry.of(name, own, places) for name, own in by_variant.items()]
        return cls(board=board, entries=entries, cases=list(places), **more)

    @property
    def epsilon(self) -> float | None:
        """The margin of the race that this was, if it was one."""
        return self.run.epsilon if self.run else None
