"""The layout of a dry run."""

from bakeoff.records.listing import PlannedVariant, Preview
from bakeoff.records.numbers import NONE, amount, counted, dollars
from bakeoff.render.blocks import Column, Layout, Line, Quote, Table, column, informative
from bakeoff.render.listings import excerpt, transcript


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
