"""How well a judge agrees with outputs that already have labels."""

from contextlib import AsyncExitStack
from typing import Any

from bakeoff.evals.blocking import wait_for
from bakeoff.evals.cases import Case, CaseSource, load_cases
from bakeoff.evals.cells import Cell, Variant
from bakeoff.evals.eval import Eval
from bakeoff.evals.progress import Progress
from bakeoff.evals.running import settings_for
from bakeoff.evals.scoring import Scorers
from bakeoff.evals.session import prepared, runner_for, scoring_alone
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.fields import Fields, fold
from bakeoff.records.listing import Agreement, Disagreement
from bakeoff.records.outcome import Call, Result, best_shot, sum_of_known
from bakeoff.stats.agreement import kappa
from bakeoff.stats.intervals import scores

_LABELS = dict.fromkeys(("pass", "true", "yes", "1", "1.0"), True) | dict.fromkeys(
    ("fail", "false", "no", "0", "0.0"), False
)


def agreement(
    judge: Scorers | Eval,
    labelled: CaseSource,
    *,
    output: str = "output",
    label: str = "label",
    **options: Any,
) -> Agreement:
    """Score a labelled sample with a judge, any scorer or an eval's, and compare with the labels.

    Each row has an `output`, a `label` (pass or fail, true or false, 1 or 0) and the fields that
    the scorer needs. The scorer never sees the label. `options` are `budget`, `concurrency` and
    the like. Nothing is stored.
    """
    declared = judge if isinstance(judge, Eval) else Eval("agreement", [], score=judge)
    rows = [_split(row, output, label) for row in load_cases(labelled)]
    return wait_for(_measure(declared, rows, options))


def _split(row: Case, output: str, label: str) -> tuple[Case, Any, bool]:
    for name in (output, label):
        if name not in row.fields:
            raise unknown("field", name, row.fields, f"Case {row.id!r}")
    said = _LABELS.get(str(row.fields[label]).strip().lower())
    if said is None:
        raise InputError(f"Case {row.id!r}: {label} is {row.fields[label]!r}; write pass or fail.")
    hidden = fold(output), fold(label)
    rest = Fields({name: value for name, value in row.fields.items() if fold(name) not in hidden})
    return Case(row.id, rest, rest), row.fields[output], said


async def _measure(
    declared: Eval, rows: list[tuple[Case, Any, bool]], options: dict[str, Any]
) -> Agreement:
    progress = Progress(options.pop("quiet", False))
    settings = settings_for(declared, None, options | {"shots": 1})
    results: list[Result] = []

    def keep(batch: list[Result]) -> None:
        results.extend(batch)
        progress.advance(outcome for outcome, _ in batch)

    cases, sample = [case for case, _, _ in rows], Variant("labelled sample", None)
    declared.scoring().check(cases)
    async with AsyncExitStack() as stack:
        tools = await scoring_alone(declared, settings, cases, stack)
        ctx = await stack.enter_async_context(prepared(declared, settings))
        cells = (Cell(sample, case, 0, [Call(output=output)]) for case, output, _ in rows)
        runner = runner_for(declared, settings, ctx, *tools)
        progress.start(len(rows))
        stack.callback(progress.stop)
        await runner.run(cells, keep)
    labels = {case.id: said for case, _, said in rows}
    places = {case: place for place, case in enumerate(labels)}
    results.sort(key=lambda result: places[result[0].case])
    causes = [o.error for o, _ in results if o.error][:1]
    if runner.budget and runner.budget.ended:
        causes.append(f"Stopped early: {runner.budget.ended}.")
    judged = [
        (outcome, calls, outcome.score >= settings.runner.pass_score)
        for outcome, calls in results
        if outcome.score is not None
    ]
    pairs = [(labels[outcome.case], passed) for outcome, _, passed in judged]
    sample_of = scores([said == passed for said, passed in pairs])
    low, high = map(float, sample_of.interval())
    return Agreement(
        cases=len(pairs),
        unmeasured=len(rows) - len(pairs),
        agreement=float(sample_of.mean) if pairs else None,
        agreement_low=low if pairs else None,
        agreement_high=high if pairs else None,
        kappa=kappa(pairs),
        labelled_pass=sum(said for said, _ in pairs),
        false_passes=pairs.count((False, True)),
        false_fails=pairs.count((True, False)),
        judge_cost_usd=sum_of_known(o.judge_cost_usd for o, _ in results),
        rows=[
            Disagreement(o.case, labels[o.case], o.score or 0, (best_shot(calls) or Call()).notes)
            for o, calls, passed in judged
            if passed != labels[o.case]
        ],
        notes=causes,
    )
