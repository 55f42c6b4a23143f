"""Training runs: which is best, how far it fell from its peak, and whether the seeds agree."""

import os
from pathlib import Path
from typing import Any

from bakeoff.ranking.training.results import leaderboard_of, report_on
from bakeoff.readers.training.runs import read_runs
from bakeoff.records.training import Leaderboard, LeaderboardOptions, ReportOptions, TrainingReport
from bakeoff.records.validation import validated

__all__ = ["Leaderboard", "TrainingReport", "leaderboard", "report"]


def report(
    path: str | os.PathLike[str], *paths: str | os.PathLike[str], **options: Any
) -> TrainingReport:
    """Every run and group, latest beside best. Keywords are `bakeoff training report`'s flags."""
    checked = validated(options, ReportOptions)
    return report_on(read_runs([Path(each) for each in (path, *paths)], checked))


def leaderboard(
    path: str | os.PathLike[str], *paths: str | os.PathLike[str], **options: Any
) -> Leaderboard:
    """The groups ranked, with verdicts. Keywords are `bakeoff training leaderboard`'s flags."""
    checked = validated(options, LeaderboardOptions)
    return leaderboard_of(read_runs([Path(each) for each in (path, *paths)], checked), checked)
