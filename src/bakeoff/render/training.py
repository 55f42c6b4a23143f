"""The layout of a training report and of a leaderboard."""

from collections.abc import Iterator, Sequence
from typing import Any

from bakeoff.records.numbers import NONE, aligned, counted, percent
from bakeoff.records.splitting import split
from bakeoff.records.training import (
    CRITERIA,
    EnvVerdict,
    Leaderboard,
    Measure,
    Move,
    Overall,
    TrainingGroup,
    TrainingReport,
    TrainingResult,
    TrainingRun,
)
from bakeoff.render.blocks import Column, Layout, Line, Quote, Table, column, informative
from bakeoff.render.charts.of_training import aggregates, curves
from bakeoff.render.parts import verdict_line, whiskers

_RUNS_FOR_READING = 40
_MOST_LISTED = 20
_ENDS = ("", "_low", "_high")


def lay_out_report(report: TrainingReport) -> Layout:
    groups, runs = report.groups, report.runs
    yield _title(report, counted(len(runs), "run"), counted(len(groups), "group"))
    measures: list[Measure] = ["return", "normalized"]
    for measure in measures:
        known = [group for group in groups if getattr(group, f"latest_{measure}_mean") is not None]
        for pool in split(known, lambda group: group.pool(measure)).values():  # noqa: B023
            yield _heading(pool, measure, report)
            peaks = [
                _figures("Mean-curve peak", pool, "mean_curve_peak", measure),
                column("At step", pool, lambda group: _step(group.mean_curve_peak_step)),
            ]
            rest = [_criterion(name, pool, measure) for name in ("best", "gap")]
            rest += [*(peaks if measure == "return" else []), *_deltas(pool, measure, report)]
            columns = [*_who(pool, measure), *_latest(pool, measure), *informative(rest)]
            yield Table(columns, charts=curves(pool, measure, report.metric))
    yield from _runs(runs)
    yield _moves(report)
    yield [
        Line("Gap: the best of any run, less the mean of the latest.", "quiet"),
        *remarks(report),
    ]


def lay_out_leaderboard(board: Leaderboard) -> Layout:
    measure, by = board.measure, board.rank_by
    yield _title(board, f"ranked by {by}")
    verdicts = {(each.env or "", each.return_kind): each for each in board.verdicts}
    for key, pool in split(board.entries, lambda group: group.pool(measure)).items():
        lines: list[Line | Quote] = [_heading(pool, measure, board)]
        if measure == "return":
            lines.append(verdict_line(verdicts[key]))
        yield lines
        ranks = column("Rank", pool, lambda group: str(group.rank or NONE))._replace(kind="name")
        columns = [ranks, *_who(pool, measure)]
        if by not in ("best", "latest"):
            columns.append(_criterion(by, pool, measure))
        columns += [_criterion("best", pool, measure), *_latest(pool, measure)]
        if by != "latest":
            columns.append(column("Latest rank", pool, lambda g: str(g.latest_rank or NONE)))
        if measure == "return":
            columns += _compared(pool, verdicts[key])
        if by != "delta-vs-baseline":
            columns += _deltas(pool, measure, board)
        ends = [
            [getattr(g, f"latest_{measure}_{end}") for end in ("low", "mean", "high")] for g in pool
        ]
        columns += informative([Column("", whiskers([(a, b, c) for a, b, c in ends]), "picture")])
        yield Table(columns, keys=2, charts=curves(pool, measure, board.metric))
    if measure != "return":
        yield [
            verdict_line(each)._replace(text=" · ".join(filter(None, [each.env, each.text])))
            for each in board.verdicts
        ]
    if board.verdict and board.overall:
        yield [
            Line(
                f"Overall · {board.overall[0].envs:,} environments · normalised [95% interval]",
                "title",
            ),
            verdict_line(board.verdict),
        ]
        yield from _overall(board.overall)
    yield _moves(board)
    legend = "Best is the luckiest run's peak, picked afterwards: verdicts rest on latest."
    yield [Line(legend, "quiet"), *remarks(board)]


def remarks(result: TrainingResult) -> list[Line]:
    """The notes, then drift, then the runs that could not be read."""
    lines = [Line(f"· {note}", "quiet") for note in result.notes]
    if (drift := result.drift) and drift.drifted_runs:
        presets = ", ".join(drift.drifted_presets[:3]) + (
            ", …" if drift.drifted_presets[3:] else ""
        )
        text = (
            f"Drift ({drift.severity}) in {drift.drifted_runs:,} of {counted(drift.runs, 'run')}: "
            f"{drift.unknown_preset_runs:,} with an unknown preset, "
            f"{drift.protocol_mismatch_runs:,} with another protocol{presets and f' ({presets})'}."
        )
        lines.append(Line(text, "bad" if drift.fail_reasons else "unsure"))
    elif drift:
        lines.append(Line("Every run agrees with the manifest.", "quiet"))
    if broken := result.unreadable:
        lines.append(Line(f"Left out {counted(len(broken), 'unreadable run')}:", "bad"))
        lines += [Line(each.reason) for each in broken[:_MOST_LISTED]]
        if broken[_MOST_LISTED:]:
            lines.append(Line("The JSON names them all.", "quiet"))
    return lines


def csv_records(result: TrainingResult) -> list[dict[str, Any]]:
    """A leaderboard's entries; or a report's groups and then its runs, told apart by `kind`."""
    data = result.to_dict()
    rows = data.get("entries") or [
        {"kind": kind} | row for kind in ("group", "run") for row in data[f"{kind}s"]
    ]
    blank = dict.fromkeys(name for row in rows for name in row)
    return [blank | row for row in rows]


def _title(result: TrainingResult, *parts: str) -> Line:
    metric = [] if result.metric == "return" else [result.metric]
    order = ["lower is better"] if result.lower_is_better else []
    return Line(" · ".join(["Training runs", *parts, *metric, *order]), "title")


def _heading(pool: Sequence[TrainingGroup], measure: Measure, result: TrainingResult) -> Line:
    kind = f"{pool[0].return_kind} return" if result.metric == "return" else result.metric
    if measure == "normalized":
        return Line(f"Normalised {kind} · random 0, human {result.normalized_scale:g}", "title")
    sources = sorted({run.source for group in pool for run in group.members})
    where = pool[0].env or "No environment recorded"
    return Line(f"{where} · {kind} from {', '.join(sources)}", "title")


def _who(pool: Sequence[TrainingGroup], measure: Measure) -> list[Column]:
    names = [group.label if measure == "return" else group.group for group in pool]
    # Some of a group's seeds may lack a normalised score.
    seeds = [{r.seed for r in group.members if r.latest(measure) is not None} for group in pool]
    counts = [f"{len(each):,}" if each else NONE for each in seeds]
    return [Column("Group", names, "name"), Column("Seeds", counts)]


def _step(step: int | None) -> str:
    return NONE if step is None else f"{step:,}"


def _size(pool: Sequence[TrainingGroup], measure: Measure) -> float:
    """The value that sets how many places a table's figures have."""
    fields = (f"latest_{measure}_mean", f"best_{measure}_max")
    return float(max(abs(getattr(group, field) or 0) for group in pool for field in fields))


def _figures(
    head: str, pool: Sequence[TrainingGroup], field: str, measure: Measure, sign: str = ""
) -> Column:
    size = 1 if field.startswith("ratio") else _size(pool, measure)
    return column(head, pool, lambda group: aligned(getattr(group, field), size, sign))


def _criterion(name: str, pool: Sequence[TrainingGroup], measure: Measure) -> Column:
    field, head, _ = CRITERIA[name]
    return _figures(head, pool, field.format(measure), measure, "+" * name.startswith("delta"))


def _latest(pool: Sequence[TrainingGroup], measure: Measure) -> list[Column]:
    margins = _criterion("confidence", pool, measure).cells
    interval = Column(
        "95%", [NONE if each == NONE else f"±{each}" for each in margins], tone="quiet"
    )
    return [_criterion("latest", pool, measure), interval]


def _compared(pool: Sequence[TrainingGroup], verdict: EnvVerdict) -> list[Column]:
    """The means that the verdict rests on, unless they are the latest ones."""
    is_return = verdict.measure == "return"
    size = _size(pool, verdict.measure)
    cells = [aligned(verdict.means.get(group.group), size) for group in pool]
    if is_return and cells == _criterion("latest", pool, "return").cells:
        return []
    return [Column(f"At {_step(verdict.step)}" if is_return else "Normalised", cells)]


def _deltas(
    pool: Sequence[TrainingGroup], measure: Measure, result: TrainingResult
) -> list[Column]:
    return informative([_criterion("delta-vs-baseline", pool, measure)]) if result.baseline else []


def _runs(every: Sequence[TrainingRun]) -> Layout:
    runs = every[:_RUNS_FOR_READING]
    sizes = {
        env: max(abs(run.best_return or run.latest_return or 0) for run in same)
        for env, same in split(runs, lambda run: run.env).items()
    }

    def values(head: str, field: str) -> Column:
        return column(head, runs, lambda run: aligned(getattr(run, field), sizes[run.env]))

    columns = [
        column("Seed", runs, lambda run: NONE if run.seed is None else str(run.seed)),
        values("Latest", "latest_return"),
        values("Best", "best_return"),
        values("Gap", "best_minus_latest_return"),
        column("Best step", runs, lambda run: _step(run.best_step)),
        column("Last step", runs, lambda run: _step(run.latest_step)),
    ]
    shown = f" · the first {len(runs)} (JSON and CSV have all)" if every[len(runs) :] else ""
    yield Line(f"Runs{shown}", "title")
    yield Table([Column("Group", [run.group for run in runs], "name"), *informative(columns)])


def _moves(result: TrainingResult) -> list[Line | Quote]:
    def listed(moves: list[Move]) -> str:
        return (
            ", ".join(f"{move.group} {aligned(move.delta, sign='+')}" for move in moves) or "none"
        )

    if not (baseline := result.baseline):
        return []
    return [
        Line(f"Latest against {baseline.name}", "title"),
        Quote("Top movers", listed(baseline.top_movers), "good"),
        Quote("Regressions", listed(baseline.top_regressions), "bad"),
    ]


def _overall(rows: Sequence[Overall]) -> Iterator[Table | Line]:
    size = max(1, *(abs(row.iqm) for row in rows))

    def estimate(head: str, field: str) -> Column:
        def cell(row: Overall) -> str:
            value, low, high = (aligned(getattr(row, field + end), size) for end in _ENDS)
            return value if low == NONE else f"{value} [{low}, {high}]"

        return column(head, rows, cell)

    names = Column("Algorithm", [row.algo for row in rows], "name")
    spans = whiskers([(row.iqm_low, row.iqm, row.iqm_high) for row in rows])
    columns = [names, estimate("IQM", "iqm"), *informative([Column("", spans, "picture")])]
    yield Table(columns, charts=aggregates(rows))
    others = ("Mean", "mean"), ("Median", "median"), ("Optimality gap", "optimality_gap")
    yield Table([names, *(estimate(*each) for each in others)])
    if len(rows) > 1:
        chances = [
            Column(
                rival.algo, [percent(r.probability_of_improvement.get(rival.algo)) for r in rows]
            )
            for rival in rows
        ]
        yield Table([names._replace(head="Chance to beat"), *chances])
