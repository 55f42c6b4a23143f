"""The layout of a judge's agreement with labels."""

from bakeoff.records.listing import Agreement
from bakeoff.records.numbers import NONE, counted, dollars, percent, span
from bakeoff.render.blocks import Column, Layout, Line, Quote, Table, informative
from bakeoff.render.listings import excerpt

_DISAGREEMENTS_SHOWN = 20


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
