"""The `bakeoff` command. Each command parses, calls and prints, and imports only when it runs."""

import sys
from typing import Any

import click

from bakeoff import __version__
from bakeoff.cli import evals, experiments, gate, live, managing, prompts, results, serve, training
from bakeoff.cli.common import BAD_INPUT, INTERRUPTED, say


class _Commands(click.Group):
    """Turns what a command raises into a message and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        from bakeoff.records.errors import BakeoffError

        class Notes(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                say(record.getMessage())

        log = logging.getLogger("bakeoff")
        log.handlers, log.propagate = [Notes()], False
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BakeoffError as error:
            say(f"Error: {error}")
        except Exception as error:
            say(_traceback_from_users_code(error))
        raise click.exceptions.Exit(BAD_INPUT)


def _traceback_from_users_code(error: Exception) -> str:
    import traceback

    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals["__name__"].partition(".")[0] in _PLUMBING:
        trace = trace.tb_next
    if trace is None and not isinstance(error, SyntaxError):
        trace = error.__traceback__
    return "".join(traceback.format_exception(type(error), error, trace)).rstrip()


_PLUMBING = ("bakeoff", "click", "asyncio", "contextlib")


@click.group(
    cls=_Commands,
    commands=[
        *evals.COMMANDS,
        *results.COMMANDS,
        gate.gate,
        *managing.COMMANDS,
        *live.COMMANDS,
        experiments.experiment,
        prompts.prompts,
        training.training,
        serve.serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="bakeoff")
def cli() -> None:
    """Find out which agent, prompt or model is best, and how sure you can be.

    Start with `bakeoff init`, then `bakeoff run eval.py`.

    Exit codes: 0 done, 1 a gate failed, 2 bad usage or input, 3 incomplete, 130 interrupted.
    """


def main() -> None:
    # A stream that cannot spell a dash or a name should not end a paid run.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="bakeoff")
