"""What every reader of runs is asked, what it has found, and how it fills in a run."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from bakeoff.records.errors import InputError
from bakeoff.records.numbers import LARGEST
from bakeoff.records.training import (
    Curve,
    Manifest,
    Reference,
    ReportOptions,
    TrainingRun,
    Unreadable,
)

WINDOW = 100
_ONE_VALUE = "Only one value is recorded, so best equals latest"


class Reading(msgspec.Struct):
    """`remarks` maps what the user should know to the runs it is true of.

    `offered` has the metrics of files that lack the one asked for. With `are_envs_unclear`,
    the runs that record no environment may well be from several.
    """

    options: ReportOptions
    manifest: Manifest
    runs: list[TrainingRun] = []
    unreadable: list[Unreadable] = []
    references: dict[str, Reference] = {}
    remarks: dict[str, list[str]] = {}
    offered: dict[str, None] = {}
    are_envs_unclear: bool = False

    def remark(self, text: str, subject: str) -> None:
        self.remarks.setdefault(text, []).append(subject)

    def refuse(self, run: TrainingRun, error: InputError) -> None:
        self.unreadable.append(Unreadable(run.run_id, str(error), run.algo, run.env))

    def set_curve(
        self, run: TrainingRun, steps: Sequence[int], values: Sequence[float], where: Path | str
    ) -> None:
        """The steps must be in order. Of equal peaks, the first is the best."""
        if not values:
            return
        for step, value in zip(steps, values, strict=True):
            if not abs(value) < LARGEST:
                raise diverged(where, run.metric, value, step)
        if len(values) == 1 and not run.episodes:
            self.remark(_ONE_VALUE, run.run_id)
        run.curve = Curve(list(steps), list(values))
        run.latest_step, run.latest_return = steps[-1], values[-1]
        run.best_return = min(values) if self.options.lower_is_better else max(values)
        run.best_step = steps[values.index(run.best_return)]

    def set_final(self, run: TrainingRun, value: float, where: Path | str) -> None:
        if not abs(value) < LARGEST:
            raise diverged(where, run.metric, value)
        run.latest_return = run.best_return = value
        self.remark(_ONE_VALUE, run.run_id)

    def set_episodes(
        self, run: TrainingRun, steps: Sequence[int], returns: Sequence[float], where: Path | str
    ) -> None:
        """A training curve of the last `WINDOW` episodes' mean, or one evaluation."""
        import numpy as np

        if not returns:
            return
        values = np.array(returns)
        if len(wild := values[~(abs(values) < LARGEST)]):
            raise diverged(where, run.metric, wild[0])
        run.return_kind, run.episodes = self.options.episodes, len(values)
        run.episode_return_mean, run.episode_return_std = float(values.mean()), float(values.std())
        if run.return_kind == "evaluation":
            self.set_final(run, run.episode_return_mean, where)
            return
        # Whole windows only: a lucky first episode is no peak.
        window = min(WINDOW, len(values))
        means = np.convolve(values, np.ones(window), "valid") / window
        # Of episodes that ended at one step, the last has them all in its window.
        points = dict(zip(steps[window - 1 :], means.tolist(), strict=True))
        self.set_curve(run, list(points), list(points.values()), where)
        self.remark(
            f"Episodes were read as training, and averaged {WINDOW} at a time (if they test a "
            "finished agent, pass --episodes evaluation)",
            run.run_id,
        )


def diverged(where: Path | str, metric: str, value: float, step: int | None = None) -> InputError:
    return InputError(
        f"{where}: {metric} is {value}{'' if step is None else f' at step {step:,}'}."
    )
