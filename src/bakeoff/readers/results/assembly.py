"""One tool's parts as a sheet."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from msgspec.structs import replace

from bakeoff.readers.results.choosing import Chosen, choose, is_bounded
from bakeoff.readers.results.naming import variant_names
from bakeoff.readers.results.parts import Measure, Part, Reducer
from bakeoff.records.choices import Choices
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import figure, some
from bakeoff.records.outcome import Call, CellDetail, Outcome, sum_of_known
from bakeoff.records.secrets import protect_environment, redact
from bakeoff.records.sheet import FIGURES, Sheet

# An outcome, and the places in its part of the rows that it was made from.
_Cell: TypeAlias = tuple[Outcome, list[int]]


def assembled(title: str, parts: Sequence[Part], choices: Choices) -> Sheet:
    protect_environment()  # Errors quote commands and requests, and end up in notes.
    chosen, notes = choose(title, parts, choices)
    bounded = _share_a_scale(title, chosen)
    outcomes = []
    origins: dict[tuple[str, str, int], tuple[Chosen, list[int]]] = {}
    remarks: dict[str, list[str]] = defaultdict(list)
    for variant, each in zip(variant_names([c.part for c in chosen]), chosen, strict=True):
        measure = each.measure
        cells = list(_cells(variant, each.part.rows, measure, bounded))
        if measure.reducer:
            cells = list(_reduced(cells, measure.reducer))
        for outcome, places in cells:
            key = variant, outcome.case, outcome.rep
            if key in origins:
                raise InputError(f"{each.part.path}: has two rows for case {outcome.case!r}.")
            origins[key] = each, places
            outcomes.append(outcome)
        for remark in (*each.part.notes, *_disagreement(each, cells)):
            remarks[remark].append(variant)
        notes += [measure.note] if measure.note else []
    notes += [f"{some(variants, 3)}: {remark}" for remark, variants in remarks.items()]

    def fields() -> Iterator[tuple[str, dict[str, Any]]]:
        told = set()
        # Scored rows first, since one that never ran has nothing to tell.
        for outcome in sorted(outcomes, key=lambda outcome: outcome.score is None):
            if outcome.case not in told:
                told.add(outcome.case)
                own, places = origins[outcome.variant, outcome.case, outcome.rep]
                task = {"task": own.part.task} if own.part.task else {}
                yield outcome.case, task | own.part.story(places[0]).fields

    def detail(outcome: Outcome) -> CellDetail:
        own, places = origins[outcome.variant, outcome.case, outcome.rep]
        stories = {place: own.part.story(place) for place in places}
        calls: list[Call] = [
            replace(story.call, score=own.measure.scores[place])
            for place, story in stories.items()
            if story.call
        ]
        first = stories[places[0]]
        return CellDetail(outcome, first.fields, first.messages, calls)

    metric = " + ".join(sorted({each.metric for each in chosen if each.metric})) or None
    notes = list(dict.fromkeys(notes))
    return Sheet.of(
        title, outcomes, bounded=bounded, metric=metric, notes=notes, fields=fields, detail=detail
    )


def _share_a_scale(title: str, chosen: Sequence[Chosen]) -> bool:
    """Whether all scores lie between 0 and 1. Other scales must not be averaged together."""
    bounded = all(is_bounded(each.measure) for each in chosen)
    tasks = {each.metric: each.part.task for each in chosen if each.metric}
    if not bounded and len(tasks) > 1:
        raise InputError(
            f"{title}: its tasks are scored on different scales: "
            f"{some(f'{task} by {metric}' for metric, task in tasks.items())}. "
            "Choose with --task or --metric."
        )
    return bounded


def _cells(variant: str, rows: list[Outcome], measure: Measure, bounded: bool) -> Iterator[_Cell]:
    scored = {row.case for row, s in zip(rows, measure.scores, strict=True) if s is not None}
    for place, (row, score) in enumerate(zip(rows, measure.scores, strict=True)):
        outcome = replace(row, variant=variant, score=score, error=row.error and redact(row.error))
        if score is not None:
            # Where its own error left it with nothing, the error is the reason.
            is_failure = row.status == "failed" and score == 0
            outcome.status = "failed" if is_failure else "ok"
            outcome.passed = measure.passed[place] if measure.passed else None
        elif measure.sparse and row.status == "ok" and row.case not in scored:
            continue
        elif row.status == "failed" and bounded:
            outcome.score = 0.0
        else:
            # With no bounds there is no worst score to give a failure: 0 could be the best.
            outcome.status, outcome.error = "unmeasured", outcome.error or "it has no score"
        yield outcome, [place]


def _reduced(cells: list[_Cell], reducer: Reducer) -> Iterator[_Cell]:
    by_case: dict[str, list[_Cell]] = defaultdict(list)
    for cell in cells:
        by_case[cell[0].case].append(cell)
    for own in by_case.values():
        reps = [outcome for outcome, _ in own]
        scores = [rep.score for rep in reps if rep.score is not None]
        score = reducer(scores) if len(scores) == len(reps) else None
        outcome = replace(reps[0], rep=0, shots=len(reps), score=score, status="ok", error=None)
        if score is None:
            causes = (rep.error for rep in reps if rep.score is None)
            outcome.status, outcome.error = "unmeasured", next(causes, "it has too few epochs")
        elif all(rep.status == "failed" for rep in reps):
            outcome.status, outcome.error = "failed", reps[0].error
        for name in FIGURES:
            setattr(outcome, name, sum_of_known(getattr(rep, name) for rep in reps))
        yield outcome, [place for _, places in own for place in places]


def _disagreement(chosen: Chosen, cells: list[_Cell]) -> list[str]:
    by_case: dict[str, list[float]] = defaultdict(list)
    for outcome, _ in cells:
        if outcome.score is not None:
            by_case[outcome.case].append(outcome.score)
    reported = chosen.measure.reported
    if reported is None or not by_case:
        return []
    mean = math.fsum(sum(scores) / len(scores) for scores in by_case.values()) / len(by_case)
    # Some writers report percentages, and round them.
    if any(math.isclose(mean, r, rel_tol=1e-4, abs_tol=1e-6) for r in (reported, reported / 100)):
        return []
    task = f" on {chosen.part.task}" if chosen.part.task else ""
    return [f"the tool reports {figure(reported)}{task}; the rows give {figure(mean)}."]
