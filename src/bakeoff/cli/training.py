"""Commands for training runs: report and leaderboard."""

from pathlib import Path
from typing import Any

import click

from bakeoff.cli.common import (
    INCOMPLETE,
    Count,
    F,
    WithOptionalValues,
    given,
    names_option,
    output_options,
)
from bakeoff.cli.printing import emit

_DRIFTED = 1
_OPTIONS = [
    click.argument("paths", nargs=-1, required=True, metavar="PATH..."),
    click.option(
        "--pattern", metavar="PATTERN", help="Name the parts of a path: '{algo}/{env}_{seed}'."
    ),
    click.option("--metric", metavar="NAME", help="The column or tag.  [default: the return]"),
    click.option("--lower-is-better", is_flag=True, help="For a loss or a cost."),
    click.option(
        "--episodes",
        type=click.Choice(["training", "evaluation"]),
        help="What monitor files recorded.  [default: training]",
    ),
    click.option("--step-size", type=Count(), help="Steps between a .npy's points."),
    click.option("--reference", metavar="FILE", help="Normalise by this env, random, human table."),
    click.option("--manifest", metavar="FILE", help="Report drift from this YAML manifest."),
    click.option(
        "--fail-on-drift",
        is_flag=False,
        flag_value="any",
        multiple=True,
        metavar="[WHICH]",
        help="Exit 1 on any drift, or on: warning, error, unknown-preset, protocol-mismatch.",
    ),
    click.option(
        "--group-by",
        type=click.Choice(["algo-env", "preset"]),
        help="Which runs are pooled.  [default: algo-env]",
    ),
    names_option("--algo", "Only these algorithms."),
    names_option("--env", "Only these environments."),
    click.option("--min-seeds", type=Count(), help="Drop groups with fewer seeds."),
    click.option("--baseline", metavar="NAME", help="Compare with this algorithm or preset."),
    click.option("--sort-by", metavar="FIELD", help="Order the rows by a field of the JSON."),
    click.option("--descending", is_flag=True, help="With --sort-by, the largest first."),
    click.option("--top-k", type=Count(), metavar="K", help="Only the first K rows of a table."),
]


def _shared_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.group()
def training() -> None:
    """Compare reinforcement-learning runs over their seeds.

    A PATH is a folder or a file: metadata.json, Stable-Baselines3 or TensorBoard logs, a W&B
    export, .npy curves, per-game scores, or a table of algo, env, seed, step and return.

    Exit codes: 1 drift that --fail-on-drift names, 3 some runs are unreadable.
    """


@training.command(cls=WithOptionalValues)
@_shared_options
@output_options
def report(**options: Any) -> None:
    """Show every run and group, latest beside best."""
    _print("report", **options)


@training.command(cls=WithOptionalValues)
@_shared_options
@click.option(
    "--rank-by",
    metavar="WHAT",
    help="best, best-mean, latest, gap, median, stability, confidence, iqr, delta-vs-baseline or "
    "ratio-vs-baseline. Add -normalized to rank normalised scores.  [default: best]",
)
@click.option("--resamples", type=int, metavar="N", help="The bootstrap's draws.  [default: 2000]")
@click.option("--seed", type=int, metavar="N", help="The bootstrap's seed.  [default: 0]")
@output_options
def leaderboard(**options: Any) -> None:
    """Rank the groups, and say whether the seeds support a winner."""
    _print("leaderboard", **options)


def _print(
    name: str, paths: tuple[str, ...], format: str, output: Path | None, **options: Any
) -> None:
    from bakeoff import training
    from bakeoff.render.training import remarks

    result = getattr(training, name)(*paths, **given(options))
    # A table that is printed carries its own notes; a program's user would never see them.
    unseen = remarks(result) if output or format in ("json", "csv") else []
    emit(result, format, output, [line.text for line in unseen])
    if result.drift and result.drift.fail_reasons:
        raise click.exceptions.Exit(_DRIFTED)
    if result.unreadable:
        raise click.exceptions.Exit(INCOMPLETE)
