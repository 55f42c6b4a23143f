"""The layout of a dry run, and of a judge's agreement with labels."""

from bakeoff.records.listing import Agreement, PlannedVariant, Preview
from bakeoff.records.numbers import NONE, amount, counted, dollars, percent, span
from bakeoff.render.blocks import Column, Layout, Line, Quote, Table, column, informative
from bakeoff.render.listings import excerpt, transcript

_DISAGREEMENTS_SHOWN = 20


def lay_out_preview(preview: Preview) -> Layout:
    rows = [*preview.rows, *preview.judges]
    size = [counted(preview.cases, "case"), counted(preview.cells, "cell")]
    size += [f"best-of-{preview.shots}"] * (preview.shots > 1)
    yield Line(" · ".join([preview.board, "dry run", *size]), "title")
    measures = [
        column("Reused", rows, lambda row: f"{row.reused:,}"),
        column("Tokens in", rows, lambda row: amount(row.input_tokens)),
        column("Most out", rows, lambda row: amount(row.most_output_tokens)),
        column("Cost", rows, lambda row: _cost([row])),
    ]
    to_run = column("To run", rows, lambda row: f"{row.to_run:,}")
    yield Table(
        [Column("Variant", [r.variant for r in rows], "name"), to_run, *informative(measures)]
    )
    priced = [row for row in rows if _cost([row]) != NONE]
    unpriced = "" if len(priced) == len(rows) else ", apart from what has no price"
    gap = preview.detectable_difference
    power = f"can reliably detect a difference of about {gap * 100:.1f} points"
    yield [
        *([Line(f"In all: {_cost(priced)}{unpriced}.")] if priced else []),
        Line(f"These cases {power if gap < 1 else 'are too few to detect any difference'}."),
    ]
    firsts = {transcript(row.first_prompt): row.variant for row in rows[::-1] if row.first_prompt}
    for text, variant in reversed(firsts.items()):
        yield Quote(f"First prompt of {variant}", excerpt(text, full=False))
    yield Line("No call was made, and nothing was stored.", "quiet")


def _cost(rows: list[PlannedVariant]) -> str:
    low = dollars(sum(row.cost_usd_low or 0 for row in rows))
    if all(row.cost_usd_high is not None for row in rows):
        high = dollars(sum(row.cost_usd_high or 0 for row in rows))
        return low if low == high else f"{low} to {high}"
    return NONE if all(row.cost_usd_low is None for row in rows) else f"{low} or more"


def lay_out_agreement(report: Agreement) -> Layout:
    yield Line(f"Agreement with {counted(report.cases, 'label')}", "title")
    interval = span(report.agreement_low, report.agreement_high)
    figures = {
        "Agreement": percent(report.agreement),
        "95% interval": interval,
        "Cohen's kappa": NONE if report.kappa is None else f"{report.kappa:.2f}",
        "False passes": f"{report.false_passes:,} of {report.cases - report.labelled_pass:,}",
        "False fails": f"{report.false_fails:,} of {report.labelled_pass:,}",
        "Unmeasured": f"{report.unmeasured:,}",
        "Cost": dollars(report.judge_cost_usd),
    }
    yield Table(informative(Column(head, [cell]) for head, cell in figures.items()))
    yield [
        Quote(
            f"Case {row.case}: labelled {'pass' if row.label else 'fail'}, scored {row.score:.3g}",
            excerpt(row.notes or "", full=False),
        )
        for row in report.rows[:_DISAGREEMENTS_SHOWN]
    ]
    more = len(report.rows) - _DISAGREEMENTS_SHOWN
    notes = [*report.notes, *[f"{more:,} more are in --format json."] * (more > 0)]
    yield [Line(note, "quiet") for note in notes]
