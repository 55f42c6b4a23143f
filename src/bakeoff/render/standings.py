"""The layout of standings and of a comparison."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bakeoff.records.numbers import NONE, amount, counted, dollars, duration, percent, points, span
from bakeoff.records.standings import Comparison, Row, Slice, Standings
from bakeoff.render import live
from bakeoff.render.blocks import Column, Layout, Line, Table, column, informative
from bakeoff.render.parts import verdict_line, whiskers


def lay_out_standings(standings: Standings) -> Layout:
    if standings.cases is None:
        yield from live.lay_out_live(standings)
        return
    rows = standings.rows
    yield Line(" · ".join(_title(standings)), "title")
    yield verdict_line(standings.verdict)
    names = Column("Variant", [row.variant for row in rows], "name")
    ranks = column("Rank", rows, _rank)._replace(kind="name")
    named = [row.variant == standings.verdict.variant for row in rows]
    highlight = named.index(True) if any(named) else None
    yield Table([ranks, names, *_scores(rows), *_counts(rows, standings.reps)], 2, highlight)
    if dimensions := _dimensions(rows):
        yield Table([names, *dimensions])
    if usage := _usage(rows):
        yield Table([names, *usage])
    if standings.by:
        yield _breakdown(standings.by, standings.breakdown)
    yield [Line(note, "quiet") for note in (*standings.notes, *_legend(standings))]


def lay_out_comparison(comparison: Comparison) -> Layout:
    rows, pairs = comparison.rows, comparison.pairs
    yield Line(f"{comparison.board} · {comparison.a} against {comparison.b}", "title")
    yield verdict_line(comparison.verdict)
    if pairs is None:
        measures = [*live.quality(rows), *live.usage(rows)]
    else:
        measures = [*_scores(rows), *_counts(rows, None), *_dimensions(rows), *_usage(rows)]
    measures = [measure for measure in measures if measure.head not in ("", "Frontier")]
    sides = [
        Column(row.variant, [measure.cells[side] for measure in measures])
        for side, row in enumerate(rows)
    ]
    yield Table([Column("", [measure.head for measure in measures], "name"), *sides])
    lines = []
    if comparison.difference is not None:
        low, high = points(comparison.difference_low), points(comparison.difference_high)
        lines.append(f"Difference: {points(comparison.difference)} points (95%: {low} to {high}).")
    for quality, winner in comparison.winners.items():
        lines.append(f"Winner for {quality}: {winner or 'none that the data shows'}.")
    if pairs:
        lines.append(
            f"Of {counted(pairs, 'case')}, {comparison.a} did better on {comparison.a_better:,} "
            f"and {comparison.b} on {comparison.b_better:,}."
        )
    yield [*map(Line, lines), *(Line(note, "quiet") for note in comparison.notes)]


def _title(standings: Standings) -> Iterator[str]:
    if standings.board:
        yield standings.board
    if standings.run:
        yield f"run {standings.run}"
    if standings.cases:
        reps = f" × {standings.reps} reps" if standings.reps > 1 else ""
        yield counted(standings.cases, "case") + reps
    if standings.rank_by != "score":
        yield f"by {standings.rank_by}"
    if standings.shots > 1:
        yield f"best-of-{standings.shots}"


def _rank(row: Row) -> str:
    if row.rank_low == row.rank_high:
        return str(row.rank or NONE)
    return f"{row.rank} ({row.rank_low}–{row.rank_high})"


def _scores(rows: Sequence[Row] | Sequence[Slice]) -> list[Column]:
    return [
        Column("Score", [percent(row.score) for row in rows]),
        Column("95% interval", [span(r.score_low, r.score_high) for r in rows], tone="quiet"),
        Column("", whiskers([(r.score_low, r.score, r.score_high) for r in rows]), "picture"),
    ]


def _counts(rows: Sequence[Row], reps: int | None) -> list[Column]:
    k = reps or "k"
    return [
        column("Pass", rows, lambda row: percent(row.success_rate)),
        *informative(
            [
                column(f"pass@{k}", rows, lambda row: percent(row.pass_at_k)),
                column(f"pass^{k}", rows, lambda row: percent(row.pass_hat_k)),
                column("Failed", rows, lambda row: f"{row.failed:,}"),
                column("Unmeasured", rows, lambda row: f"{row.unmeasured:,}"),
                column("Cut off", rows, lambda row: f"{row.cut_off:,}"),
            ]
        ),
    ]


def _dimensions(rows: Sequence[Row]) -> list[Column]:
    names = dict.fromkeys(name for row in rows for name in row.dimensions)
    return [Column(name, [percent(row.dimensions.get(name)) for row in rows]) for name in names]


def _usage(rows: Sequence[Row]) -> list[Column]:
    is_choice = sum(row.frontier is not None for row in rows) > 1
    return informative(
        [
            column("Cost", rows, lambda row: dollars(row.cost_usd, row.cost_is_lower_bound)),
            column("Frontier", rows, lambda row: "◆" if row.frontier and is_choice else "", "good"),
            column("Tokens in", rows, lambda row: amount(row.input_tokens)),
            column("Tokens out", rows, lambda row: amount(row.output_tokens)),
            column("p50", rows, lambda row: duration(row.latency_ms_p50)),
            column("p90", rows, lambda row: duration(row.latency_ms_p90)),
        ]
    )


def _breakdown(field: str, slices: Sequence[Slice]) -> Table:
    values = [
        "" if place else value
        for value, group in groupby(slices, lambda each: each.value)
        for place, _ in enumerate(group)
    ]
    names = Column("Variant", [each.variant for each in slices], "name")
    cases = column("Cases", slices, lambda each: f"{each.cases:,}")
    return Table([Column(field, values, "name"), names, cases, *_scores(slices)], keys=2)


def _legend(standings: Standings) -> Iterator[str]:
    rows = standings.rows
    if any(row.rank_low != row.rank_high for row in rows):
        yield "In brackets: the ranks that a variant could hold, with 95% confidence."
    if standings.shots > 1:
        yield f"Each cell is the best of up to {standings.shots} shots, and pays for all it took."
    if sum(row.frontier is not None for row in rows) > 1:
        yield "◆ No other variant is both cheaper and better."
    if any(row.cost_is_lower_bound for row in rows):
        yield "≥ Some calls reported no cost."
