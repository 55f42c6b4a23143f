"""A dry run: the calls that a plan would make, and their likely tokens and cost."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from bakeoff.backends.ceilings import tariff_of
from bakeoff.backends.prices import cost_of
from bakeoff.backends.providers import Endpoint
from bakeoff.evals.cases import Case
from bakeoff.evals.cells import Variant
from bakeoff.evals.pricing import MaxCharge, declared_charge
from bakeoff.records.encoding import as_text, redacted
from bakeoff.records.listing import PlannedVariant, Preview
from bakeoff.records.model import Message, Reply
from bakeoff.records.outcome import Outcome
from bakeoff.records.run import Run

if TYPE_CHECKING:
    from bakeoff.evals.judging import Panel

_BYTES_A_TOKEN = 4
# Good variants of one task tend to disagree on about a quarter of its cases.
_USUAL_VARIANCE = 0.25


class _Calls(NamedTuple):
    """One case's calls to a variant or judge. A judge's prompt grows with the output."""

    shortest: list[Message]
    longest: list[Message]
    least: int
    most: int


def preview(
    run: Run,
    variants: Sequence[Variant],
    endpoints: Mapping[str, Endpoint],
    panel: "Panel | None",
    cases: Sequence[Case],
    reused: Sequence[Outcome],
    answered: Sequence[Outcome],
    max_charge: MaxCharge,
) -> Preview:
    """Cells that are `answered` but not `reused` need only be scored again."""
    from bakeoff.stats.intervals import detectable_gap

    scored, done = (Counter((o.variant, o.case) for o in each) for each in (reused, answered))
    rows = []
    judging: list[list[_Calls]] = [[] for _ in panel.variants] if panel else []
    for variant in variants:
        calls = []
        for case in cases:
            messages, left = variant.messages(case), run.reps - done[variant.name, case.id]
            calls.append(_Calls(messages, messages, left, left * run.shots))
            if panel:
                left = run.reps - scored[variant.name, case.id]
                short, long = (panel.questions(o, case) for o in ("", panel.long_output(variant)))
                for asked, (_, shortest), (_, longest) in zip(judging, short, long, strict=True):
                    asked.append(_Calls(shortest, longest, left, left * run.shots))
        row = _estimate(variant, endpoints, calls, max_charge)
        row.cells, row.reused = run.cases * run.reps, run.cases * run.reps - row.to_run
        row.first_prompt = redacted(calls[0].shortest) or None
        rows.append(row)
    judges = []
    if panel:
        for judge, asked in zip(panel.variants, judging, strict=True):
            judges.append(_estimate(judge, panel.endpoints, asked, max_charge))
    gap = min(detectable_gap(run.cases, _USUAL_VARIANCE), 1)
    return Preview(run.board, run.cases, run.reps, run.shots, run.cells, rows, judges, gap)


def _estimate(
    variant: Variant, endpoints: Mapping[str, Endpoint], calls: list[_Calls], max_charge: MaxCharge
) -> PlannedVariant:
    """The low cost is for replies of one token; the high one is what a budget would reserve."""
    row = PlannedVariant(variant.name, to_run=sum(each.least for each in calls))
    most_calls, declared = sum(each.most for each in calls), declared_charge(variant, max_charge)
    row.cost_usd_high = None if declared is None else declared * most_calls
    if variant.prompt is None or variant.is_agent:  # an agent sends far more than its prompt
        return row
    tokens = [(_likely_tokens(each.shortest), each.least) for each in calls]
    row.input_tokens = sum(count * times for count, times in tokens)
    if variant.name not in endpoints:
        return row
    tariff = tariff_of(endpoints[variant.name])
    row.most_output_tokens = tariff.most_output and tariff.most_output * most_calls
    if tariff.tiers:
        row.cost_usd_low = sum(
            (cost_of(Reply("", count, 1), tariff.tiers) or 0) * times for count, times in tokens
        )
        ceilings = [(tariff.most_cost(each.longest), each.most) for each in calls]
        if all(cost is not None for cost, _ in ceilings):
            row.cost_usd_high = sum((cost or 0) * times for cost, times in ceilings)
    return row


def _likely_tokens(messages: list[Message]) -> int:
    size = sum(len(as_text(message["content"]).encode(errors="replace")) for message in messages)
    return -(-size // _BYTES_A_TOKEN) + 4 * len(messages)
