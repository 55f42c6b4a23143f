"""The pipeline that the report and the leaderboard share, and what each adds to it."""

from collections import Counter
from typing import Any

from bakeoff.ranking.training.baseline import against_baseline
from bakeoff.ranking.training.drift import drift_from
from bakeoff.ranking.training.groups import grouped
from bakeoff.ranking.training.normalizing import normalize
from bakeoff.ranking.training.notes import notes_of, remark_on_groups, remark_on_spelling
from bakeoff.ranking.training.overall import across_environments
from bakeoff.ranking.training.ranks import criterion_named, ordered, set_ranks, sort_fields
from bakeoff.ranking.training.verdicts import env_verdict
from bakeoff.readers.training.reading import Reading
from bakeoff.records.errors import InputError
from bakeoff.records.splitting import split
from bakeoff.records.training import (
    MEASURES,
    Leaderboard,
    LeaderboardOptions,
    Measure,
    TrainingGroup,
    TrainingReport,
)
from bakeoff.records.validation import selected


def report_on(reading: Reading) -> TrainingReport:
    options = reading.options
    of_groups, of_runs = sort_fields(options.sort_by) if options.sort_by else (None, None)
    groups, _, shared = _analysed(reading, None)
    return TrainingReport(
        ordered(reading.runs, of_runs, options.descending)[: options.top_k],
        ordered(groups, of_groups, options.descending)[: options.top_k],
        notes=notes_of(reading),
        **shared,
    )


def leaderboard_of(reading: Reading, options: LeaderboardOptions) -> Leaderboard:
    rank_by, wanted = criterion_named(options.rank_by)
    if "baseline" in rank_by and not options.baseline:
        raise InputError(f"--rank-by {rank_by} needs --baseline NAME.")
    field = sort_fields(options.sort_by)[0] if options.sort_by else None
    if options.sort_by and not field:
        raise InputError(f"--sort-by {options.sort_by}: only runs have it, and these are groups.")
    groups, measure, shared = _analysed(reading, wanted)
    set_ranks(groups, "rank", rank_by, measure, reading)
    set_ranks(groups, "latest_rank", "latest", measure, reading)
    pools = split(groups, lambda group: group.pool("return")).values()
    verdicts = [env_verdict(pool, reading) for pool in pools]
    overall, verdict = across_environments(groups, shared["normalized_scale"], reading, options)
    ranked = sorted(ordered(groups, "rank", False), key=lambda group: group.pool(measure))
    shown: Counter[object] = Counter()
    entries = []
    for group in ordered(ranked, field, options.descending):
        shown[group.pool(measure)] += 1
        if shown[group.pool(measure)] <= (options.top_k or len(groups)):
            entries.append(group)
    verdict = verdict or (verdicts[0] if len(verdicts) == 1 else None)
    notes = notes_of(reading)
    return Leaderboard(rank_by, measure, entries, verdict, verdicts, overall, notes=notes, **shared)


def _analysed(
    reading: Reading, measure: Measure | None
) -> tuple[list[TrainingGroup], Measure, dict[str, Any]]:
    """The groups, the measure to rank them on, and the fields that both results have."""
    options = reading.options
    if options.fail_on_drift and not options.manifest:
        raise InputError("--fail-on-drift needs --manifest FILE.")
    scale = normalize(reading)
    _filter(reading)
    runs, every = reading.runs, grouped(reading.runs, options)
    groups = [group for group in every if group.seed_count >= (options.min_seeds or 0)]
    if not groups:
        most = max(group.seed_count for group in every)
        raise InputError(f"--min-seeds {options.min_seeds} leaves no group; the most is {most}.")
    has = {m: any(run.latest(m) is not None for run in runs) for m in MEASURES}
    if measure == "normalized" and not has[measure]:
        raise InputError("No run has a normalised score. Give --reference FILE.")
    measure = measure or ("normalized" if has["normalized"] and not has["return"] else "return")
    for each in MEASURES:
        for by in ("best", "latest"):
            set_ranks(groups, f"{by}_{each}_rank", by, each, reading)
    remark_on_groups(groups, reading)
    remark_on_spelling(every, reading)
    shared = {
        "metric": options.metric or "return",
        "lower_is_better": options.lower_is_better,
        "normalized_scale": scale,
        "unreadable": reading.unreadable,
        "baseline": None,
        "drift": None,
    }
    if name := options.baseline:
        shared["baseline"] = against_baseline(groups, name, measure, options.lower_is_better)
    if options.manifest:
        shared["drift"] = drift_from(reading.manifest, runs, groups, options.fail_on_drift)
    return groups, measure, shared


def _filter(reading: Reading) -> None:
    before = {run.run_id for run in reading.runs}
    for field in ("algo", "env"):
        if wanted := getattr(reading.options, field):
            known = {getattr(each, field) for each in (*reading.runs, *reading.unreadable)}
            names = set(selected(field, wanted, sorted(known - {None})))
            reading.runs = [run for run in reading.runs if getattr(run, field) in names]
            reading.unreadable = [
                u for u in reading.unreadable if getattr(u, field) in {*names, None}
            ]
    if not reading.runs:
        raise InputError(reading.unreadable[0].reason)
    gone = before - {run.run_id for run in reading.runs}
    for subjects in reading.remarks.values():
        subjects[:] = [subject for subject in subjects if subject not in gone]
