"""The layout of standings and of a comparison."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bakeoff.records.numbers import (
    NONE,
    Scale,
    amount,
    counted,
    dollars,
    duration,
    percent,
)
from bakeoff.records.standings import Comparison, RaceReport, Row, Slice, Standings
from bakeoff.render import live
from bakeoff.render.blocks import Column, Layout, Line, Table, column, informative
from bakeoff.render.charts import of_standings as charts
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
    scale = Scale(standings.bounded)
    named = [row.variant == standings.verdict.variant for row in rows]
    highlight = named.index(True) if any(named) else None
    measures = [*_scores(rows, scale), *_counts(rows, standings.reps)]
    if race := standings.race:
        yield Table([names, *_in_race(rows, race), *measures], 1, highlight, charts.race(standings))
        yield list(_race_lines(race))
    else:
        drawn = charts.scores(rows, scale, standings.verdict.variant)
        yield Table([ranks, names, *measures], 2, highlight, drawn)
    if dimensions := _dimensions(rows):
        yield Table([names, *dimensions], charts=charts.dimensions(rows))
    if usage := _usage(rows):
        yield Table([names, *usage], charts=charts.cost(rows, scale), title=live.USAGE)
    if standings.by:
        yield breakdown(standings.by, standings.breakdown, scale)
    yield [Line(note, "quiet") for note in (*standings.notes, *_legend(standings))]


def lay_out_comparison(comparison: Comparison) -> Layout:
    rows, pairs = comparison.rows, comparison.pairs
    yield Line(f"{comparison.board} · {comparison.a} against {comparison.b}", "title")
    yield verdict_line(comparison.verdict)
    scale = Scale(comparison.bounded)
    if comparison.live:
        measures = [*live.quality(rows), *live.usage(rows)]
    else:
        measures = [*_scores(rows, scale), *_counts(rows, None), *_dimensions(rows), *_usage(rows)]
    measures = [measure for measure in measures if measure.head not in ("", "Frontier")]
    sides = [
        Column(row.variant, [measure.cells[side] for measure in measures])
        for side, row in enumerate(rows)
    ]
    heads = Column("", [measure.head for measure in measures], "name")
    yield Table([heads, *sides], charts=charts.scores(rows, scale, comparison.verdict.variant))
    lines = []
    if comparison.difference is not None:
        low, high = map(scale.change, (comparison.difference_low, comparison.difference_high))
        interval = "" if comparison.difference_low is None else f" (95%: {low} to {high})"
        lines.append(f"Difference: {scale.change(comparison.difference)}{scale.unit}{interval}.")
    winners = comparison.winners
    lines += [f"Winner for {quality}: {winner}." for quality, winner in winners.items() if winner]
    if level := [quality for quality, winner in winners.items() if not winner]:
        lines.append(f"The data shows no winner for {' or '.join(level)}.")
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
    if standings.race:
        yield "race"
    if standings.metric:
        yield standings.metric
    if standings.cases:
        reps = f" × {standings.reps} reps" if standings.reps > 1 else ""
        yield counted(standings.cases, "case") + reps
    if standings.rank_by != "score":
        yield f"by {standings.rank_by}"
    if standings.shots > 1:
        yield f"best-of-{standings.shots}"


def _in_race(rows: Sequence[Row], race: RaceReport) -> list[Column]:
    is_over = race.holds_on_new_cases is not None
    ends = [
        f"out at case {row.dropped_at:,}" if row.dropped_at else "best" if is_over else "still in"
        for row in rows
    ]
    return [Column("Race", ends, "name"), column("Cases run", rows, lambda row: f"{row.cases:,}")]


def _race_lines(race: RaceReport) -> Iterator[Line]:
    share = percent(race.cells_run / race.cells_in_matrix)
    ran = f"Ran {race.cells_run:,} of {counted(race.cells_in_matrix, 'cell')} ({share})"
    if race.holds_on_new_cases is None:
        yield Line(f"{ran} so far.")
        return
    money = "" if race.usd_saved is None else f" and about {dollars(race.usd_saved)}"
    yield Line(f"{ran}, saving {counted(race.calls_saved, 'call')}{money}.")
    if race.holds_on_new_cases:
        yield Line("Its lead would also hold on new cases like these, with 95% confidence.")
    else:
        yield Line("The race does not show that its lead would hold on new cases.")


def _rank(row: Row) -> str:
    if row.rank_low == row.rank_high:
        return str(row.rank or NONE)
    return f"{row.rank} ({row.rank_low}–{row.rank_high})"


def _scores(rows: Sequence[Row] | Sequence[Slice], scale: Scale) -> list[Column]:
    score = Column("Score", [scale.score(row.score) for row in rows])
    if all(row.score_low is None for row in rows):
        return [score]
    return [
        score,
        Column("95% interval", [scale.span(r.score_low, r.score_high) for r in rows], tone="quiet"),
        Column("", whiskers([(r.score_low, r.score, r.score_high) for r in rows]), "picture"),
    ]


def _counts(rows: Sequence[Row], reps: int | None) -> list[Column]:
    k, passes = reps or "k", column("Pass", rows, lambda row: percent(row.success_rate))
    repeats_score = passes.cells == [percent(row.score) for row in rows]
    return informative(
        [
            *([] if repeats_score else [passes]),
            column(f"pass@{k}", rows, lambda row: percent(row.pass_at_k)),
            column(f"pass^{k}", rows, lambda row: percent(row.pass_hat_k)),
            column("Failed", rows, lambda row: f"{row.failed:,}"),
            column("Unmeasured", rows, lambda row: f"{row.unmeasured:,}"),
            column("Cut off", rows, lambda row: f"{row.cut_off:,}"),
        ]
    )


def _dimensions(rows: Sequence[Row]) -> list[Column]:
    names = dict.fromkeys(name for row in rows for name in row.dimensions)
    return [Column(name, [percent(row.dimensions.get(name)) for row in rows]) for name in names]


def _usage(rows: Sequence[Row]) -> list[Column]:
    is_choice = sum(row.frontier is not None for row in rows) > 1
    return informative(
        [
            column("Cost", rows, lambda row: dollars(row.cost_usd, row.cost_is_lower_bound)),
            column(
                "Judging", rows, lambda r: dollars(r.judge_cost_usd, r.judge_cost_is_lower_bound)
            ),
            column("Frontier", rows, lambda row: "◆" if row.frontier and is_choice else "", "good"),
            column("Tokens in", rows, lambda row: amount(row.input_tokens)),
            column("Tokens out", rows, lambda row: amount(row.output_tokens)),
            column("p50", rows, lambda row: duration(row.latency_ms_p50)),
            column("p90", rows, lambda row: duration(row.latency_ms_p90)),
        ]
    )


def breakdown(field: str, slices: Sequence[Slice], scale: Scale) -> Table:
    values = [
        "" if place else value
        for value, group in groupby(slices, lambda each: each.value)
        for place, _ in enumerate(group)
    ]
    names = Column("Variant", [each.variant for each in slices], "name")
    cases = column("Cases", slices, lambda each: f"{each.cases:,}")
    columns = [Column(field, values, "name"), names, cases, *_scores(slices, scale)]
    return Table(columns, keys=2, charts=charts.breakdown(field, slices, scale))


def _legend(standings: Standings) -> Iterator[str]:
    rows = standings.rows
    if standings.race:
        yield "Each score is on the cases that its variant ran, so they are not a ranking."
    if any(row.rank_low != row.rank_high for row in rows):
        yield "In brackets: the ranks that a variant could hold, with 95% confidence."
    if standings.shots > 1:
        yield f"Each cell is the best of up to {standings.shots} shots, and pays for all it took."
    if sum(row.frontier is not None for row in rows) > 1:
        yield "◆ No other variant is both cheaper and better."
    if any(
        row.cost_is_lower_bound or (row.judge_cost_usd and row.judge_cost_is_lower_bound)
        for row in rows
    ):
        yield "≥ Some calls reported no cost."
