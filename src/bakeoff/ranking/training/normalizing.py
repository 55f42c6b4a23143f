"""Human-random normalisation, on one scale for all the runs."""

import re

from bakeoff.readers.training.finding import METADATA
from bakeoff.readers.training.metadata import RETURN
from bakeoff.readers.training.reading import Reading
from bakeoff.records.fields import fold
from bakeoff.records.training import Curve, Reference, TrainingRun

_ATARI_ID = re.compile(r"^ALE/|(NoFrameskip|Deterministic)?-v\d+$")


def normalize(reading: Reading) -> float | None:
    """Fill in normalised scores and each run's gaps. Returns what a human scores, if any are.

    A table of references comes first, then what a run recorded, then the manifest.
    """
    envs = {run.env for run in reading.runs}
    table = {fold(env): reference for env, reference in reading.references.items()}
    given = {env: table.get(fold(env)) or table.get(_game(env)) for env in envs if env}
    declared = _from_manifest(reading, envs) if reading.options.metric in (None, RETURN) else {}
    scales = set()
    for run in reading.runs:
        own = (run.reference or declared.get(run.env)) if run.latest_normalized is None else None
        if run.latest_return is not None and (reference := given.get(run.env or "") or own):
            _apply(run, reference)
        if run.latest_normalized is not None:
            scales.add(_scale(run, reading))
    for run in reading.runs:
        if len(scales) > 1 and run.latest_normalized is not None:
            _rescale(run, _scale(run, reading))
        run.best_minus_latest_return = _minus(run.best_return, run.latest_return)
        run.best_minus_latest_normalized = _minus(run.best_normalized, run.latest_normalized)
    if table:
        for env in sorted(env or "no environment" for env in envs if not given.get(env or "")):
            reading.remark("The reference scores do not cover", env)
    return 1 if len(scales) > 1 else min(scales, default=None)


def _from_manifest(reading: Reading, envs: set[str | None]) -> dict[str | None, Reference]:
    """A manifest has one pair of scores, which cannot be right for several environments."""
    reference, game = reading.manifest.reference, reading.manifest.game
    fitting = [env for env in envs if _game(env or "") == _game(game)] if game else list(envs)
    if reference and (game or len(envs) == 1):
        return dict.fromkeys(fitting, reference)
    for run in reading.runs if reference or game else ():
        if run.is_measured and run.latest_normalized is None and not reading.references:
            lack = "say which environment its scores are for" if reference else "give its scores"
            reading.remark(f"Not normalised, as the manifest does not {lack}", run.run_id)
    return {}


def _game(env: str) -> str:
    return fold(_ATARI_ID.sub("", env))


def _apply(run: TrainingRun, reference: Reference) -> None:
    run.reference = reference
    run.latest_normalized, run.best_normalized = (
        None if value is None else reference.normalized(value)
        for value in (run.latest_return, run.best_return)
    )
    if run.curve:
        run.normalized_curve = Curve(
            run.curve.steps, [*map(reference.normalized, run.curve.values)]
        )


def _scale(run: TrainingRun, reading: Reading) -> float:
    if run.reference:
        return run.reference.scale
    if run.source != METADATA:
        return 1
    return reading.manifest.reference.scale if reading.manifest.reference else 100


def _rescale(run: TrainingRun, scale: float) -> None:
    run.latest_normalized = run.latest_normalized and run.latest_normalized / scale
    run.best_normalized = run.best_normalized and run.best_normalized / scale
    if curve := run.normalized_curve:
        run.normalized_curve = Curve(curve.steps, [value / scale for value in curve.values])


def _minus(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a - b
