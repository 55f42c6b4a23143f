"""A run's `metadata.json`: what it is, its latest metrics and its best checkpoint."""

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from bakeoff.readers.files import read_text
from bakeoff.readers.json_file import parse_json
from bakeoff.readers.training.columns import kind_of, seed_from
from bakeoff.readers.training.reading import Reading, diverged
from bakeoff.records.errors import InputError
from bakeoff.records.numbers import LARGEST
from bakeoff.records.training import Reference, TrainingRun

T = TypeVar("T")

RETURN, _NORMALIZED = "eval_return_mean", "eval_human_normalized_score"
_SMALL = 2**15


class Normalization(msgspec.Struct, gc=False):
    random_score: float | None = None
    human_score: float | None = None
    scale: float | None = None
    game: str | None = None

    def reference(self, where: Path | str) -> Reference | None:
        if self.random_score is None or self.human_score is None:
            return None
        return checked(Reference(self.random_score, self.human_score, self.scale or 100), where)


class _Benchmark(msgspec.Struct, gc=False):
    suite: str | None = None
    preset_name: str | None = None
    protocol_name: str | None = None
    score_normalization: Normalization | None = None
    best_metric: str | None = None
    best_metric_mode: str | None = None


class _Checkpoint(msgspec.Struct, gc=False):
    path: str | None = None
    metric_name: str | None = None
    metric_mode: str | None = None
    metric_value: float | None = None
    global_step: float | None = None
    eval_human_normalized_score: float | None = None


class Metadata(msgspec.Struct, gc=False):
    algo: str | None = None
    env_id: str | None = None
    env: Any = None
    seed: int | float | str | None = None
    benchmark: _Benchmark | None = None
    latest_metrics: dict[str, Any] | None = None
    best_checkpoint: _Checkpoint | None = None


_decode = msgspec.json.Decoder(Metadata).decode


def read_metadata(file: str) -> Metadata:
    # Nearly every such file is small, plain UTF-8; the general reader explains all the others.
    try:
        descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
        try:
            return _decode(os.read(descriptor, _SMALL))
        finally:
            os.close(descriptor)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError):
        path = Path(file)
        return converted(parse_json(read_text(path), path, 1, "Restore the file."), Metadata, path)


def converted(document: Any, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(document, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {str(error).replace('`', '').replace('$.', '')}.") from None


def checked(reference: Reference, where: Path | str) -> Reference:
    random, human, scale = reference
    if not (1 / LARGEST < abs(human - random) < LARGEST and 1e-9 < scale < 1e9):
        raise InputError(
            f"{where}: cannot normalise from random {random:g} to human {human:g} on a scale of "
            f"{scale:g}. Give two different, finite scores and a positive scale."
        )
    return reference


def identify(run: TrainingRun, metadata: Metadata, file: str, reading: Reading) -> None:
    benchmark = metadata.benchmark or _Benchmark()
    env = metadata.env if isinstance(metadata.env, str) else None
    run.algo, run.env = metadata.algo or run.algo, metadata.env_id or env or run.env
    if metadata.seed not in (None, "unknown"):
        run.seed = seed_from(metadata.seed)
    run.suite, run.protocol = benchmark.suite, benchmark.protocol_name
    run.preset = benchmark.preset_name or run.preset
    if benchmark.score_normalization and _is_usual(reading):
        run.reference = benchmark.score_normalization.reference(file)


def measure(run: TrainingRun, metadata: Metadata, file: str, reading: Reading) -> None:
    latest, checkpoint = metadata.latest_metrics or {}, metadata.best_checkpoint or _Checkpoint()
    benchmark, manifest = metadata.benchmark or _Benchmark(), reading.manifest
    run.metric = metric = reading.options.metric or RETURN
    run.return_kind = "evaluation" if metric == RETURN else kind_of(metric)

    def value(name: str, fallback: float | None = None) -> float | None:
        found = latest.get(name)
        if found is None and (found := fallback) is None:
            return None
        if type(found) not in (float, int):
            raise InputError(f"{file}: {name} is {found!r:.60}, which is not a number.")
        if not abs(found) < LARGEST:
            raise diverged(file, name, found)
        return float(found)

    run.latest_return, run.latest_step = value(metric), _whole(value("global_step"))
    if is_usual := _is_usual(reading):
        run.latest_normalized = value(_NORMALIZED)
    chosen_by = checkpoint.metric_name or benchmark.best_metric or manifest.best_metric or RETURN
    mode = checkpoint.metric_mode or benchmark.best_metric_mode or manifest.best_metric_mode
    run.best_checkpoint = checkpoint.path
    if metadata.best_checkpoint:
        run.best_checkpoint_metric = f"{mode or 'max'} {chosen_by}"
    if chosen_by == metric and (mode == "min") == reading.options.lower_is_better:
        run.best_return = value(f"best_{metric}", checkpoint.metric_value)
        run.best_step = _whole(value("best_global_step", checkpoint.global_step))
        if is_usual:
            fallback = checkpoint.eval_human_normalized_score
            run.best_normalized = value(f"best_{_NORMALIZED}", fallback)
    elif metadata.best_checkpoint:
        remark = f"Best is unknown, as the checkpoint was kept for {run.best_checkpoint_metric}"
        reading.remark(remark, run.run_id)


def _is_usual(reading: Reading) -> bool:
    """Whether what is ranked is what the trainer normalised."""
    return reading.options.metric in (None, RETURN) and not reading.options.lower_is_better


def _whole(step: float | None) -> int | None:
    return None if step is None else int(step)
