"""`bakeoff gate`: fail a CI job on a real regression."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from bakeoff.cli.common import file_option, output_options, reading_options, store_option
from bakeoff.cli.printing import emit, write


@click.command()
@click.argument("source")
@click.option("--baseline", metavar="SOURCE", help="What it must not be worse than.")
@click.option(
    "--margin", type=float, metavar="SCORE", help="The drop that does not matter.  [default: 0.02]"
)
@click.option("--strict", is_flag=True, help="Fail when the result is inconclusive.")
@click.option(
    "--min-score", type=float, metavar="SCORE", help="A floor on each variant's mean score."
)
@click.option("--max-score", type=float, metavar="SCORE", help="A ceiling on it.")
@click.option(
    "--min-cost-usd", type=float, metavar="USD", help="A floor on each variant's total cost."
)
@click.option("--max-cost-usd", type=float, metavar="USD", help="A ceiling on it.")
@click.option(
    "--min-latency-ms", type=float, metavar="MS", help="A floor on each variant's p90 latency."
)
@click.option("--max-latency-ms", type=float, metavar="MS", help="A ceiling on it.")
@file_option("--junit", help="Also write JUnit XML to this file.")
@reading_options
@store_option
@partial(output_options, usual="markdown")
def gate(junit: Path | None, format: str, output: Path | None, **options: Any) -> None:
    """Fail on a real regression, or a broken limit.

    A SOURCE is BOARD, BOARD@RUN, BOARD@previous, a file or a folder. Exits 1 on a regression
    or a broken limit, and 3 if results are missing.
    """
    from bakeoff.ranking import questions
    from bakeoff.render import gates

    report = questions.gate(**options)
    if junit:
        write(junit, [gates.junit(report)])
    emit(report, format, output)
    raise click.exceptions.Exit(report.exit_code)
