"""A sheet from anywhere, as a run that can be stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import chain
from typing import Any

from msgspec.structs import replace

from bakeoff.records.encoding import digest, to_json
from bakeoff.records.export import ExportedSheet, WholeRun
from bakeoff.records.held import HeldRun
from bakeoff.records.outcome import CellDetail, Outcome, Result
from bakeoff.records.run import Run, RunCase, RunVariant
from bakeoff.records.sheet import Entry, Sheet


def whole_run(sheet: Sheet) -> WholeRun:
    """With its outputs and prompts. Each variant's prompts are kept under its own name."""
    if isinstance(sheet, ExportedSheet):
        return sheet.whole
    fields, pass_score = dict(sheet.fields()), sheet.entries[0].pass_score
    prompts: dict[str, dict[str, Any]] = defaultdict(dict)
    results: list[Result] = []
    for entry in sheet.entries:
        for cell in _cells(sheet, entry, pass_score):
            results.append((cell.outcome, cell.calls))
            fields.setdefault(cell.outcome.case, cell.fields)
            if cell.messages:
                prompts[cell.outcome.case].setdefault(entry.name, cell.messages)
    used = {outcome.case for outcome, _ in results}
    prompted = {name for own in prompts.values() for name in own}
    cases = [
        RunCase(case, digest(fields[case]), to_json(fields[case]), to_json(prompts[case]))
        for case in sheet.cases
        if case in used
    ]
    run = Run(
        board=sheet.board,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=0,
        reps=1 + max(outcome.rep for outcome, _ in results),
        shots=1,
        pass_score=pass_score,
        cases=len(cases),
        variants=[
            RunVariant(entry.name, {}, entry.name if entry.name in prompted else None)
            for entry in sheet.entries
        ],
        scorer="",
        settings={"asked": {}, "runner": {}, "flags": {}},
        imported=[],
        bounded=sheet.bounded,
        metric=sheet.metric,
        notes=sheet.notes,
    )
    return WholeRun(run, cases, results)


def _cells(sheet: Sheet, entry: Entry, pass_score: float) -> Iterator[CellDetail]:
    unrun = entry.case[entry.ran :].tolist()
    missing = (Outcome(entry.name, sheet.cases[c], "unmeasured", error="not run") for c in unrun)
    cells = chain(
        map(sheet.detail, entry.each_outcome(sheet.cases)),
        (CellDetail(outcome, {}, None, []) for outcome in missing),
    )
    taken: set[tuple[str, int]] = set()
    for cell, passed in zip(cells, entry.passes.tolist(), strict=True):
        # The store has room for one cell at each rep, and for one pass mark.
        while (cell.outcome.case, cell.outcome.rep) in taken:
            cell.outcome = replace(cell.outcome, rep=cell.outcome.rep + 1)
        taken.add((cell.outcome.case, cell.outcome.rep))
        if entry.pass_score != pass_score and cell.outcome.score is not None:
            cell.outcome = replace(cell.outcome, passed=passed)
        yield cell


def digests_of(held: HeldRun, names: Sequence[str] = ()) -> list[str]:
    """One for each variant's content, whatever its order and the format it came in. `names` are
    what the variants were called before they were put beside others."""
    run, cases = held.run, {case.id: case.digest for case in held.cases()}
    sums = {variant.name: 0 for variant in run.variants}
    for outcome, calls in held.results():
        cell = to_json([replace(outcome, variant=""), calls, cases[outcome.case]])
        sums[outcome.variant] += int.from_bytes(blake2b(cell.encode(), digest_size=8).digest())
    return [
        digest([name, run.metric, run.epsilon, str(total)])
        for name, total in zip(names or sums, sums.values(), strict=True)
    ]
