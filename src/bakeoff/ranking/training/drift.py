"""Where runs depart from their manifest."""

from collections.abc import Sequence
from typing import Any

from bakeoff.records.training import DRIFT_SEVERITIES, Drift, Manifest, TrainingGroup, TrainingRun
from bakeoff.records.validation import selected


def drift_from(
    manifest: Manifest, runs: Sequence[TrainingRun], groups: Sequence[TrainingGroup], fail_on: Any
) -> Drift:
    """Mark each run and group. `fail_on` names types of drift, or the least severity that fails."""
    for run in runs:
        if run.preset not in manifest.presets:
            run.drift += ("unknown-preset",)
        if manifest.protocol and run.protocol != manifest.protocol:
            run.drift += ("protocol-mismatch",)
    for group in groups:
        counts = _counts(group.members)
        group.drifted_runs, group.unknown_preset_runs, group.protocol_mismatch_runs = counts
    found = [kind for kind in DRIFT_SEVERITIES if any(kind in run.drift for run in runs)]
    choices = ["any", "warning", "error", *DRIFT_SEVERITIES]
    failing = set(selected("drift", "any" if fail_on is True else fail_on or [], choices))
    return Drift(
        manifest.suite,
        manifest.protocol,
        len(runs),
        *_counts(runs),
        severity=DRIFT_SEVERITIES[found[0]] if found else "clean",
        drifted_presets=sorted({run.preset for run in runs if run.drift and run.preset}),
        fail_reasons=[k for k in found if failing & {"any", "warning", k, DRIFT_SEVERITIES[k]}],
    )


def _counts(runs: Sequence[TrainingRun]) -> tuple[int, int, int]:
    drifts = [run.drift for run in runs if run.drift]
    unknown, mismatched = (sum(kind in each for each in drifts) for kind in DRIFT_SEVERITIES)
    return len(drifts), unknown, mismatched
