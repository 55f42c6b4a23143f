"""The sheet of a run, whether a store holds it or a file did."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Protocol

from bakeoff.records.decoding import read_mapping
from bakeoff.records.outcome import Call, CellDetail, Outcome, Result
from bakeoff.records.run import Run, RunCase
from bakeoff.records.sheet import Entry, Sheet


class HeldRun(Protocol):
    run: Run

    def case_ids(self) -> list[str]: ...
    def cases(self) -> Iterable[RunCase]: ...
    def case(self, case_id: str) -> RunCase: ...
    def results(self) -> Iterable[Result]: ...
    def outcomes(self) -> list[Outcome]: ...
    def calls(self, outcome: Outcome) -> list[Call]: ...


def is_planned(run: Run) -> bool:
    """Whether every variant was to run every case. A run with a scorer was an eval's, even if it
    has since been exported and imported."""
    return run.epsilon is None and (run.imported is None or bool(run.scorer))


def sheet_of(stored: HeldRun) -> Sheet:
    run, cases = stored.run, stored.case_ids()
    places = {case: place for place, case in enumerate(cases)}
    outcomes: dict[str, list[Outcome]] = {variant.name: [] for variant in run.variants}
    for outcome in stored.outcomes():
        outcomes[outcome.variant].append(outcome)
    entries = [Entry.of(n, own, places, pass_score=run.pass_score) for n, own in outcomes.items()]
    if is_planned(run):
        entries = [entry.planned(len(cases), run.reps) for entry in entries]
    return sheet_with(stored, entries, cases)


def sheet_with(stored: HeldRun, entries: list[Entry], cases: Sequence[str]) -> Sheet:
    run = stored.run
    prompts = {variant.name: variant.prompt for variant in run.variants}

    @lru_cache(maxsize=1)  # cells are shown case by case
    def asked(case_id: str) -> tuple[dict[str, Any], dict[str, Any]]:
        case = stored.case(case_id)
        return read_mapping(case.fields), read_mapping(case.prompts)

    def detail(outcome: Outcome) -> CellDetail:
        (fields, sent), prompt = asked(outcome.case), prompts[outcome.variant]
        messages = None if prompt is None else sent.get(prompt)
        return CellDetail(outcome, fields, messages, stored.calls(outcome))

    return Sheet(
        board=run.board,
        entries=entries,
        cases=cases,
        bounded=run.bounded,
        metric=run.metric,
        notes=list(run.notes),
        run=run,
        fields=lambda: ((case.id, read_mapping(case.fields)) for case in stored.cases()),
        detail=detail,
    )
