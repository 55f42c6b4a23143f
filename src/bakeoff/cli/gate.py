"""`bakeoff gate`: fail a CI job on a real regression."""

from pathlib import Path
from typing import Any

import click

from bakeoff.cli.common import (
    emit,
    format_for,
    output_options,
    reading_options,
    store_option,
    write,
)


@click.command()
@click.argument("source")
@click.option("--baseline", metavar="SOURCE", help="What it must not be worse than.")
@click.option("--margin", type=float, help="The drop that does not matter.  [default: 0.02]")
@click.option("--strict", is_flag=True, help="Fail when the result is inconclusive.")
@click.option("--min-score", type=float, help="A floor on each variant's mean score.")
@click.option("--max-score", type=float, help="A ceiling on it.")
@click.option("--min-cost-usd", type=float, help="A floor on each variant's total cost.")
@click.option("--max-cost-usd", type=float, help="A ceiling on it.")
@click.option("--min-latency-ms", type=float, help="A floor on each variant's p90 latency.")
@click.option("--max-latency-ms", type=float, help="A ceiling on it.")
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML."
)
@reading_options
@store_option
@output_options
def gate(junit: Path | None, format: str | None, output: Path | None, **options: Any) -> None:
    """Fail on a real regression, or a broken limit.

    Prints Markdown by default. Exits 1 on a regression, and 3 if results are missing.
    """
    from bakeoff.ranking import questions
    from bakeoff.render import gates

    report = questions.gate(**options)
    if junit:
        write(junit, [gates.junit(report)])
    emit(report, format_for(format, output, "markdown"), output)
    raise click.exceptions.Exit(report.exit_code)
