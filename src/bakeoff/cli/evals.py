"""Commands that take an eval's file: init, run, rescore and agreement."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bakeoff.cli.common import (
    INCOMPLETE,
    Count,
    WithOptionalValues,
    epsilon_option,
    names_option,
    output_options,
    store_flag,
    store_option,
)
from bakeoff.cli.printing import emit, say

if TYPE_CHECKING:
    from bakeoff.evals.eval import Eval
    from bakeoff.records.result import Shown

_WITH_OWN_FLAGS = {"ignore_unknown_options": True, "allow_extra_args": True}
_quiet = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
_budget = click.option("--budget", type=float, metavar="USD", help="Never spend more than this.")
_sandbox = click.option(
    "--sandbox",
    type=click.Choice(["bubblewrap", "none"]),
    help="Where agents and models' code run. With none, they can do all that you can.  "
    "[default: bubblewrap]",
)
_concurrency = click.option("--concurrency", type=Count(), help="Cells at once.  [default: 16]")


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a starter eval that runs with no key."""
    from importlib.resources import files

    from bakeoff.records.errors import InputError

    names = ("eval.py", "cases.csv")
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists. Name another folder: `bakeoff init FOLDER`.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / name).write_bytes((files("bakeoff.cli") / "starter" / name).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error
    say(f"Wrote {' and '.join(names)}. Next: bakeoff run {folder / names[0]}")


@click.command(cls=WithOptionalValues, context_settings=_WITH_OWN_FLAGS)
@click.argument("target", metavar="EVAL")
@names_option("--models", "Run these models in place of the eval's.")
@names_option("--harnesses", "Run these coding agents in place of the eval's.")
@names_option("--prompts", "Only these prompts.")
@names_option("--variants", "Only these variants.")
@names_option("--cases", "Only the cases with these ids.")
@click.option("--split", metavar="NAME", help="Only the cases whose `split` field is this.")
@click.option("--limit", type=Count(), help="Only the first N cases.")
@click.option("--reps", type=Count(), help="Run each cell N times.")
@click.option("--shots", type=Count(), help="Try until a pass, N times at most.")
@_concurrency
@click.option("--timeout", type=float, metavar="SECONDS", help="Fail a shot that takes longer.")
@click.option("--retries", type=Count(0), help="Tries after an outage.  [default: 3]")
@click.option("--seed", type=int, metavar="N", help="The source of ctx.seed.  [default: random]")
@click.option("--backend", metavar="NAME", help="One of the eval's `backends`.")
@click.option(
    "--resume",
    is_flag=False,
    flag_value="latest",
    metavar="[RUN]",
    help="Reuse what still stands of a run, by default the latest.",
)
@click.option("--race", is_flag=True, help="Stop running a variant once it cannot be best.")
@epsilon_option
@_budget
@_sandbox
@click.option("--keep-workspaces", is_flag=True, help="Keep agents' folders, beside the store.")
@click.option("--cluster", metavar="ADDRESS", help="Run cells on Dask: a scheduler, or local[:N].")
@click.option("--dry-run", is_flag=True, help="Show the plan and its cost; make no call.")
@_quiet
@store_option
@output_options
def run(target: str, format: str, output: Path | None, **options: Any) -> None:
    """Run an eval and print its standings.

    EVAL is FILE.py, FILE.py:NAME or FILE.yaml. The eval's own flags may follow it.
    """
    _perform(
        target, options["store"], format, output, lambda e, flags: e.run(flags=flags, **options)
    )


@click.command(context_settings=_WITH_OWN_FLAGS)
@click.argument("target", metavar="EVAL")
@click.option("--run", default="latest", metavar="RUN", help="The run to score.  [default: latest]")
@_concurrency
@_budget
@_sandbox
@_quiet
@store_option
@output_options
def rescore(target: str, format: str, output: Path | None, **options: Any) -> None:
    """Score stored outputs again, generating nothing.

    The scores become a new run. EVAL is FILE.py, FILE.py:NAME or FILE.yaml.
    """
    _perform(
        target, options["store"], format, output, lambda e, flags: e.rescore(flags=flags, **options)
    )


@click.command()
@click.argument("target", metavar="EVAL")
@click.argument("labelled", metavar="FILE")
@click.option(
    "--output-field", default="output", show_default=True, metavar="NAME", help="Holds each output."
)
@click.option(
    "--label-field", default="label", show_default=True, metavar="NAME", help="Holds pass or fail."
)
@_concurrency
@_budget
@output_options
def agreement(
    target: str,
    labelled: str,
    output_field: str,
    label_field: str,
    format: str,
    output: Path | None,
    **options: Any,
) -> None:
    """Check an eval's judge against a file of labelled outputs."""
    from bakeoff.evals.agreement import agreement as measure
    from bakeoff.evals.loading import load_eval

    with _users_code():
        report = measure(
            load_eval(target), labelled, output=output_field, label=label_field, **options
        )
    emit(report, format, output)
    if report.unmeasured:
        raise click.exceptions.Exit(INCOMPLETE)


def _perform(
    target: str,
    store: str | None,
    format: str,
    output: Path | None,
    work: Callable[["Eval", dict[str, Any]], "Shown"],
) -> None:
    import shlex

    from bakeoff.evals.loading import load_eval
    from bakeoff.evals.session import Interrupted
    from bakeoff.records.standings import Standings

    def resume_command(number: int | None) -> str:
        where, given = store_flag(store), click.get_current_context().params
        for name in ("sandbox", "cluster"):  # which are never inherited
            where += [f"--{name}", given[name]] if given.get(name) else []
        race = ["--race"] * bool(given.get("race"))
        return shlex.join(["bakeoff", "run", target, "--resume", str(number), *race, *where])

    if target.startswith("-"):
        raise click.UsageError(f"No such option: {target}. An eval's own flags go after EVAL.")
    try:
        with _users_code():
            declared = load_eval(target)
            result = work(declared, _own_flags(declared.flags, click.get_current_context().args))
    except Interrupted as stop:
        say(f"Interrupted; what had finished is saved. To go on: {resume_command(stop.run)}")
        raise
    emit(result, format, output)
    if isinstance(result, Standings) and not result.complete:
        more = " --budget MORE" if any(n.startswith("Stopped early") for n in result.notes) else ""
        say(f"To measure the rest: {resume_command(result.run)}{more}")
        raise click.exceptions.Exit(INCOMPLETE)


@contextmanager
def _users_code() -> Iterator[None]:
    """The results and the exit code stay ours, whatever that code or a program it starts does."""
    from bakeoff.records.errors import InputError

    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SystemExit as stop:
        raise InputError(f"The eval's own code called sys.exit({stop.code!r}).") from None
    finally:
        sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def _own_flags(declared: Mapping[str, Any], args: Sequence[str]) -> dict[str, Any]:
    """The eval's flags among the arguments that the command did not know. Any other is an error."""
    ctx = click.get_current_context()
    options: list[click.Parameter] = []
    for name, default in declared.items():
        flag = name.replace("_", "-")
        if isinstance(default, bool):
            options.append(click.Option([f"--{flag}/--no-{flag}", name], default=None))
        else:
            spellings = dict.fromkeys([f"--{flag}", f"--{name}"])
            options.append(click.Option([*spellings, name], multiple=isinstance(default, list)))
    known = [each for each in ctx.command.params if isinstance(each, click.Option)]
    parser = click.Command(
        ctx.info_name, params=[*options, *known], options_metavar="EVAL [OPTIONS]"
    )
    given = parser.make_context(ctx.info_name, list(args), parent=ctx.parent).params
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name in declared
        if (value := given[name]) not in (None, ())
    }


COMMANDS = [init, run, rescore, agreement]
