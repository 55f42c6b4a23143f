"""Inspect's logs: one JSON object, or a zip archive with a member for each sample."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import msgspec

from bakeoff.readers.results.documents import Amount, members, skimmed, typed, whole
from bakeoff.readers.results.inspect_scores import numbers_in, reducer_named
from bakeoff.readers.results.parts import Measure, Part, Story, finite, status_after
from bakeoff.records.errors import InputError
from bakeoff.records.outcome import Outcome

_Json: TypeAlias = bytes | msgspec.Raw
# The samples at some places in a log, each with the name to give it in an error.
_Fetch: TypeAlias = Callable[[Sequence[int]], Iterable[tuple[_Json, Path]]]
_MOST_PLANNED = 5_000_000


class _Dataset(msgspec.Struct):
    sample_ids: list[int | str] | None = None


class _Config(msgspec.Struct):
    epochs: Annotated[int, msgspec.Meta(ge=0)] | None = None
    epochs_reducer: list[str] | None = None


class _Eval(msgspec.Struct):
    task: str
    model: str
    created: str = ""
    run_id: str = ""
    task_args: dict[str, Any] = {}
    model_generate_config: dict[str, Any] = {}
    dataset: _Dataset = msgspec.field(default_factory=_Dataset)
    config: _Config = msgspec.field(default_factory=_Config)


class _Step(msgspec.Struct):
    solver: str


class _Plan(msgspec.Struct):
    steps: list[_Step] = []
    config: dict[str, Any] = {}


class _Value(msgspec.Struct):
    value: Any = None


class _Reported(msgspec.Struct):
    name: str
    scorer: str = ""
    reducer: str | None = None
    metrics: dict[str, _Value] = {}


class _Results(msgspec.Struct):
    total_samples: int = 0
    scores: list[_Reported] = []


class _Header(msgspec.Struct):
    eval: _Eval
    status: str = "started"
    plan: _Plan = msgspec.field(default_factory=_Plan)
    results: _Results | None = None


class _Usage(msgspec.Struct):
    input_tokens: Amount = 0
    output_tokens: Amount = 0
    total_tokens: Amount = 0
    input_tokens_cache_read: Amount | None = None
    input_tokens_cache_write: Amount | None = None
    total_cost: Amount | None = None


class _Error(msgspec.Struct):
    message: str = ""
    traceback: str = ""


class _Sample(msgspec.Struct):
    id: int | str
    epoch: Annotated[int, msgspec.Meta(ge=1)] = 1
    scores: dict[str, _Value] | None = None
    model_usage: dict[str, _Usage] = {}
    total_time: Amount | None = None
    working_time: float | None = None
    error: _Error | None = None


def read_parts(paths: Sequence[Path]) -> list[Part]:
    return [_part(path, *(_archive if _is_zipped(path) else _document)(path)) for path in paths]


def _is_zipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK" or path.suffix.lower() == ".eval"


def _archive(path: Path) -> tuple[_Header, int, _Fetch]:
    from bakeoff.readers.results.archive import Archive

    archive = Archive(path)
    # Until a run ends, there is only the header that it started with.
    heads = [name for name in ("header.json", "_journal/start.json") if name in archive.names]
    if not heads:
        raise InputError(f"{path}: has no header.json, so it is not an Inspect log.")
    [head] = archive.read(heads[:1])
    names = [name for name in archive.names if re.fullmatch(r"samples/.*\.json", name)]

    def fetch(places: Sequence[int]) -> Iterator[tuple[bytes, Path]]:
        wanted = [names[place] for place in places]
        return zip(archive.read(wanted), map(path.joinpath, wanted), strict=True)

    return typed(whole(head, path / heads[0]), _Header, path), len(names), fetch


def _document(path: Path) -> tuple[_Header, int, _Fetch]:
    log = members(None, path)
    head = {key: whole(log[key], path) for key in _Header.__struct_fields__ if key in log}
    listed = log.get("samples", b"null")
    is_null = memoryview(listed)[0] == ord("n")
    samples = [] if is_null else skimmed(listed, list[msgspec.Raw], path)
    return typed(head, _Header, path), len(samples), lambda at: ((samples[n], path) for n in at)


def _part(path: Path, header: _Header, count: int, fetch: _Fetch) -> Part:
    spec = header.eval
    read = [skimmed(data, _Sample, where) for data, where in fetch(range(count))]
    order = sorted(range(count), key=lambda n: (_natural(read[n].id), read[n].epoch))
    rows = [_row(spec, read[place]) for place in order]
    numbers = [numbers_in({k: s.value for k, s in (read[n].scores or {}).items()}) for n in order]
    has_errors = any(row.error for row in rows)
    unrun = _unrun(header, rows)
    measures = _measures(header, numbers + [{}] * len(unrun))

    def story(place: int) -> Story:
        from bakeoff.readers.results.inspect_stories import Transcript, story_of

        if place >= count:
            return Story({})
        [(data, where)] = fetch([order[place]])
        return story_of(typed(whole(data, where), Transcript, where))

    part = Part(
        path=path,
        model=spec.model,
        task=spec.task,
        settings={"": "+".join(step.solver.rpartition("/")[2] for step in header.plan.steps)}
        | spec.task_args
        | spec.model_generate_config
        | header.plan.config,
        time=spec.created,
        run=spec.run_id,
        rows=rows + unrun,
        measures=measures,
        story=story,
    )
    if not count:
        part.lack = "has a header but no samples. Run it again with its samples logged."
    elif not (measures or has_errors):
        part.lack = (
            "has no scores that are numbers, booleans or the grades C, P, I and N."
            if any(numbers)
            else "was never scored. Score it with `inspect score`."
        )
    if header.status != "success":
        part.notes.append(f"its run of {spec.task} did not finish (status: {header.status}).")
    elif header.results:
        part.expect(header.results.total_samples)
    return part


def _natural(sample_id: int | str) -> tuple[int, str]:
    return (sample_id, "") if isinstance(sample_id, int) else (0, sample_id)


def _row(spec: _Eval, sample: _Sample) -> Outcome:
    row = Outcome("", f"{spec.task}/{sample.id}", "ok", rep=sample.epoch - 1)
    # Working time leaves out the waits for rate limits and for other samples.
    seconds = sample.working_time if (sample.working_time or 0) > 0 else sample.total_time
    row.latency_ms = None if seconds is None else seconds * 1000
    if used := sample.model_usage.values():
        row.input_tokens = round(sum(map(_all_input, used)))
        total = sum(each.total_tokens or _all_input(each) + each.output_tokens for each in used)
        row.output_tokens = max(round(total) - row.input_tokens, 0)
        row.cache_read_tokens = round(sum(u.input_tokens_cache_read or 0 for u in used)) or None
        row.cache_write_tokens = round(sum(u.input_tokens_cache_write or 0 for u in used)) or None
        if costs := [each.total_cost for each in used if each.total_cost is not None]:
            row.cost_usd, row.cost_is_lower_bound = sum(costs), len(costs) < len(used)
    if sample.error:
        # A provider's error comes after the whole request, whose words must not be taken for it.
        _, request, message = sample.error.message.rpartition(r"\n}\n\n")
        if request:
            message = message.removesuffix("')").replace("\\'", "'")
        row.error = message or "an error with no message"
        in_scorer = "await scorer(" in sample.error.traceback
        row.status = "unmeasured" if in_scorer else status_after(row.error)
    return row


def _all_input(usage: _Usage) -> float:
    """Some providers count cached tokens within the input, and some beside it."""
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    is_beside = usage.input_tokens + cached + usage.output_tokens <= usage.total_tokens
    return usage.input_tokens + (cached if is_beside or cached > usage.input_tokens else 0)


def _unrun(header: _Header, rows: list[Outcome]) -> list[Outcome]:
    spec = header.eval
    ids, epochs = spec.dataset.sample_ids or [], spec.config.epochs or 1
    if header.status == "success" or len(ids) * epochs > _MOST_PLANNED:
        return []
    ran = {(row.case, row.rep) for row in rows}
    planned = dict.fromkeys((f"{spec.task}/{each}", rep) for each in ids for rep in range(epochs))
    return [
        Outcome("", case, "unmeasured", rep=rep, error="the run ended before it")
        for case, rep in planned
        if (case, rep) not in ran
    ]


def _measures(header: _Header, numbers: list[dict[str, float | None]]) -> dict[str, Measure]:
    reducers = header.eval.config.epochs_reducer or ["mean"]
    reported = {}
    for score in header.results.scores if header.results else ():
        if mean := score.metrics.get("accuracy") or score.metrics.get("mean"):
            for name in (score.name, f"{score.scorer}.{score.name}"):
                reported[name, score.reducer or reducers[0]] = finite(mean.value)
    measures = {}
    for name in dict.fromkeys(k for row in numbers for k, v in row.items() if v is not None):
        scores = [row.get(name) for row in numbers]
        for reducer in dict.fromkeys([*reducers, "mean"]):
            measure = Measure(scores, reported.get((name, reducer)), reducer=reducer_named(reducer))
            if measure.reducer or reducer == "mean":
                measures[f"{name}:{reducer}" if measure.reducer else name] = measure
        if custom := [each for each in reducers if each != "mean" and not reducer_named(each)]:
            measures[name].note = f"The reducer {custom[0]} is unknown, so epochs are averaged."
    return measures
