"""The `bakeoff` command. Each command parses, calls and prints, and imports only when it runs."""

import os
import sys
from typing import Any

import click

from bakeoff import __version__
from bakeoff.cli import evals, experiments, gate, live, managing, prompts, results, serve, training
from bakeoff.cli.common import BAD_INPUT, INTERRUPTED, PIPE_CLOSED
from bakeoff.cli.printing import say

_SECTIONS: dict[str, list[click.Command]] = {
    "Run evals": evals.COMMANDS,
    "Read results": [*results.COMMANDS, gate.gate, training.training, serve.serve],
    "Go live": [experiments.experiment, prompts.prompts, *live.COMMANDS],
    "Manage the store": managing.COMMANDS,
}


class _Commands(click.Group):
    """Lists commands by their job, and turns what one raises into a message and an exit code."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in _SECTIONS.items():
            rows = [(f"{each.name:{width}}", each.get_short_help_str(80)) for each in commands]
            with formatter.section(title):
                formatter.write_dl(rows)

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
        except click.UsageError as error:
            if "://" not in (said := error.format_message()):
                raise
            from bakeoff.store.locations import without_password

            raise click.UsageError(without_password(said), error.ctx) from None
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except BrokenPipeError:  # as after `| head`; click would exit 1, like a failed gate
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the last flush would fail too
            ctx.exit(PIPE_CLOSED)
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
    commands=[command for commands in _SECTIONS.values() for command in commands],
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
