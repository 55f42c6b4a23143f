"""lm-evaluation-harness's output: samples_TASK_TIME.jsonl files beside their results_TIME.json."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.readers.files import read_text
from bakeoff.readers.results.documents import lines, typed, whole
from bakeoff.readers.results.parts import Measure, Part, Story, finite
from bakeoff.readers.results.sniffing import first_object
from bakeoff.records.encoding import as_text
from bakeoff.records.numbers import some
from bakeoff.records.outcome import Call, Outcome

_TIME = r"\d{4}-\d\d-\d\dT[\d.-]*\d"
_SAMPLES = re.compile(rf"samples_(?P<task>.*?)(?:_(?P<time>{_TIME}))?(?:\.jsonl)?(?:\.gz)?", re.S)
_NOT_METRICS = {"doc_id", "target", "doc", "arguments", "resps", "filtered_resps", "filter"}
# Their rows hold a log-likelihood or a pair of texts, and their figure is no mean of those.
_NOT_MEANS = {"perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte"}


class _Count(msgspec.Struct):
    effective: int | None = None


class _Config(msgspec.Struct):
    model_args: Any = None
    gen_kwargs: Any = None


class _Results(msgspec.Struct):
    results: dict[str, dict[str, Any]] = {}
    model_name: str | None = None
    higher_is_better: dict[str, dict[str, bool | None] | None] = {}
    counts: dict[str, _Count] = msgspec.field(default={}, name="n-samples")
    shots: dict[str, Any] = msgspec.field(default={}, name="n-shot")
    config: _Config = msgspec.field(default_factory=_Config)


class _Row(msgspec.Struct):
    doc_id: int | str
    filter: str = "none"
    metrics: list[str] | None = None


def read_parts(paths: Sequence[Path]) -> list[Part]:
    parts, samples = [], {}
    for path in paths:
        if "doc_id" in first_object(path):
            samples[path.resolve()] = path
            continue
        time = re.search(_TIME, path.name)
        own = sorted(path.parent.glob(f"samples_*_{time[0]}.jsonl*")) if time else []
        samples |= {file.resolve(): file for file in own}
        if not own:
            lack = "has no samples files beside it. Run lm_eval with --log_samples."
            parts.append(Part(path=path, model="", lack=lack))
    read_results = cache(_results)
    for path in samples.values():
        name = _SAMPLES.fullmatch(path.name)
        task, time_text = (name["task"], name["time"] or "") if name else (path.stem, "")
        parts += _parts(path, task, time_text, read_results(path.parent, time_text))
    return parts


def _results(folder: Path, time: str) -> _Results:
    path = next(folder.glob(f"results_{time}.json*"), None)
    return typed(whole(None, path), _Results, path) if path else _Results()


def _parts(path: Path, task: str, time: str, results: _Results) -> Iterator[Part]:
    # Each filter writes every document again. They are other readings of it, not reps.
    by_filter: dict[str, list[tuple[int | str, int, dict[str, Any]]]] = defaultdict(list)
    for line, (where, row) in enumerate(lines(path)):
        head = typed(row, _Row, where)
        names = head.metrics or [key for key in row if key not in _NOT_METRICS]
        values = {n: row.get(n) for n in names if head.metrics or not isinstance(row[n], str)}
        values.pop("metrics", None)
        by_filter[head.filter].append((head.doc_id, line, values))
    reported = results.results.get(task, {})
    rowless = {key.partition(",")[2] for key in reported} - {"", *by_filter}
    for name, rows in by_filter.items():
        rows.sort(key=lambda row: (isinstance(row[0], str), row[0]))
        part = _part(path, task, name, rows, results)
        part.time = part.run = time
        if rowless:
            part.notes.append(f"{task} has no rows for the filter {some(sorted(rowless))}.")
        yield part


def _part(
    path: Path,
    task: str,
    name: str,
    rows: list[tuple[int | str, int, dict[str, Any]]],
    results: _Results,
) -> Part:
    # The rows are read again if they are to be shown, since prompts are most of a large file.
    texts = cache(lambda: [text for text in read_text(path).split("\n") if text.strip()])
    places = [line for _, line, _ in rows]
    part = Part(
        path=path,
        model=results.model_name or path.resolve().parent.name.replace("__", "/"),
        task=task,
        filter=name,
        settings={"shots": results.shots.get(task)}
        | _settings(results.config.model_args)
        | _settings(results.config.gen_kwargs),
        rows=[Outcome("", f"{task}/{doc_id}", "ok") for doc_id, _, _ in rows],
        story=lambda place: _story(whole(texts()[places[place]].encode(), path)),
    )
    unusable = []
    for metric in dict.fromkeys(key for _, _, values in rows for key in values):
        scores = [finite(values.get(metric)) for _, _, values in rows]
        if metric in _NOT_MEANS or scores.count(None) == len(scores):
            unusable.append(metric)
            continue
        reported = finite(results.results.get(task, {}).get(f"{metric},{name}"))
        if (results.higher_is_better.get(task) or {}).get(metric) is False:
            note = f"Lower is better for {metric}, so its scores are negated."
            negated = [score and -score for score in scores]
            part.measures[metric] = Measure(negated, reported and -reported, note=note, loose=True)
        else:
            part.measures[metric] = Measure(scores, reported)
    if not part.measures:
        part.lack = f"has no metric that is a mean over its rows ({some(unusable) or 'none'})."
    elif unusable:
        part.notes.append(f"not a mean over rows, so not on offer: {some(unusable)}.")
    part.expect(results.counts.get(task, _Count()).effective or 0)
    return part


def _settings(given: Any) -> dict[str, Any]:
    """From a mapping, or from text such as `pretrained=gpt2,dtype=float16`."""
    if isinstance(given, dict):
        return given
    return dict(re.findall(r"([^,=]+)=([^,]*)", as_text(given)))


def _story(row: dict[str, Any]) -> Story:
    doc = row["doc"] if isinstance(row.get("doc"), dict) else {}
    prompt, output, kept = (_first(row.get(k)) for k in ("arguments", "resps", "filtered_resps"))
    if isinstance(resps := row.get("filtered_resps"), list) and len(resps) > 1:
        output = kept = resps  # a log-likelihood for each choice
    notes = None if kept == output else f"filtered to {as_text(kept)}"
    messages = [{"role": "user", "content": as_text(prompt)}]
    return Story(doc | {"target": row.get("target")}, messages, Call(output=output, notes=notes))


def _first(value: Any) -> Any:
    while value and isinstance(value, list | dict):
        value = next(iter(value.values() if isinstance(value, dict) else value))
    return value
