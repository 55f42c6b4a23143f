"""Harbor's jobs: a folder with a result.json of its own, and one in a folder for each trial."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.readers.results.documents import Amount, typed, whole
from bakeoff.readers.results.parts import (
    Measure,
    Part,
    Story,
    finite,
    joined,
    status_after,
    whole_number,
)
from bakeoff.records.numbers import counted
from bakeoff.records.outcome import Outcome


class _Model(msgspec.Struct):
    name: str


class _Agent(msgspec.Struct):
    name: str
    version: str | None = None
    model_info: _Model | None = None


class _Usage(msgspec.Struct):
    n_input_tokens: Amount | None = None
    n_cache_tokens: Amount | None = None
    n_output_tokens: Amount | None = None
    cost_usd: Amount | None = None


class _Verdict(msgspec.Struct):
    rewards: dict[str, float | bool | None] | None = None


class _Exception(msgspec.Struct):
    exception_type: str
    exception_message: str = ""


class _Span(msgspec.Struct):
    started_at: datetime | None = None
    finished_at: datetime | None = None


class _AgentConfig(msgspec.Struct):
    kwargs: dict[str, Any] = {}


class _Config(msgspec.Struct):
    agent: _AgentConfig = msgspec.field(default_factory=_AgentConfig)


class _Trial(msgspec.Struct):
    task_name: str
    agent_info: _Agent
    source: str | None = None
    started_at: str | None = None
    config: _Config = msgspec.field(default_factory=_Config)
    agent_result: _Usage | None = None
    verifier_result: _Verdict | None = None
    exception_info: _Exception | None = None
    agent_execution: _Span | None = None


class _Eval(msgspec.Struct):
    metrics: list[dict[str, Any]] = []


class _Stats(msgspec.Struct):
    evals: dict[str, _Eval] = {}


class _Job(msgspec.Struct):
    n_total_trials: int
    stats: _Stats
    finished_at: str | None = None


def read_parts(paths: Sequence[Path]) -> list[Part]:
    jobs: dict[Path, _Job] = {}
    trials: dict[Path, dict[Path, _Trial]] = defaultdict(dict)
    for path in paths:
        value, folder = whole(None, path), path.resolve().parent
        if "trial_name" in value:
            trials[folder.parent][path.resolve()] = typed(value, _Trial, path)
            continue
        jobs[folder], own = typed(value, _Job, path), trials[folder]
        for file in sorted(folder.glob("*/result.json")):
            own[file] = typed(whole(None, file), _Trial, file)
    return joined(
        [
            part
            for folder, own in trials.items()
            for part in _parts(folder / "result.json", jobs.get(folder), list(own.values()))
        ]
    )


def _parts(path: Path, job: _Job | None, trials: list[_Trial]) -> Iterator[Part]:
    if not trials:
        yield Part(path=path, model="", lack="is a Harbor job with no trial folders beside it.")
    groups: dict[tuple[str, str, str], list[_Trial]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: (trial.task_name, trial.started_at or "")):
        agent = trial.agent_info
        name = f"{agent.name}:{agent.model_info.name}" if agent.model_info else agent.name
        groups[name, trial.source or "", repr(trial.config.agent.kwargs)].append(trial)
    for (name, source, _), own in groups.items():
        part = _part(path, name, source, own)
        if job and (job.finished_at is None or len(trials) < job.n_total_trials):
            done = f"{len(trials):,} of {counted(job.n_total_trials, 'trial')}"
            part.notes.append(f"its job is unfinished or partial, with results for {done}.")
        if job and len(groups) == len(job.stats.evals) == len(part.measures) == 1:
            [measure], [stats] = part.measures.values(), job.stats.evals.values()
            measure.reported = next((finite(m["mean"]) for m in stats.metrics if "mean" in m), None)
        yield part


def _part(path: Path, name: str, source: str, trials: list[_Trial]) -> Part:
    rewards = [(trial.verifier_result or _Verdict()).rewards or {} for trial in trials]
    keys = sorted(dict.fromkeys(key for each in rewards for key in each), key="reward".__ne__)
    reps: Counter[str] = Counter()
    rows = []
    for trial in trials:
        rows.append(_row(trial, reps[trial.task_name]))
        reps[trial.task_name] += 1
    return Part(
        path=path,
        model=name,
        task=source,
        settings={"version": trials[0].agent_info.version} | trials[0].config.agent.kwargs,
        time=min(trial.started_at or "" for trial in trials),
        rows=rows,
        measures={key: Measure([finite(each.get(key)) for each in rewards]) for key in keys},
        story=lambda place: Story({"dataset": source} if source else {}),
    )


def _row(trial: _Trial, rep: int) -> Outcome:
    used, span = trial.agent_result or _Usage(), trial.agent_execution or _Span()
    row = Outcome(
        "",
        trial.task_name,
        "ok",
        rep=rep,
        input_tokens=whole_number(used.n_input_tokens),
        output_tokens=whole_number(used.n_output_tokens),
        cache_read_tokens=whole_number(used.n_cache_tokens),
        cost_usd=used.cost_usd,
    )
    if row.input_tokens is not None and (row.cache_read_tokens or 0) > row.input_tokens:
        row.input_tokens += row.cache_read_tokens or 0  # This agent counts them apart.
    start, end = span.started_at, span.finished_at
    if start and end and (start.tzinfo is None) == (end.tzinfo is None) and start <= end:
        row.latency_ms = (end - start).total_seconds() * 1000
    if error := trial.exception_info:
        kind = error.exception_type
        row.error = f"{kind}: {error.exception_message}".removesuffix(": ")
        # Its message quotes the agent's command, which names keys and much else; its type does not.
        is_agents = trial.agent_execution and not kind.startswith(("Verifier", "Reward"))
        is_graded = bool(trial.verifier_result and trial.verifier_result.rewards)
        is_own = is_graded or (is_agents and ("Agent" in kind or "Context" in kind))
        row.status = status_after(kind) if is_own else "unmeasured"
    return row
