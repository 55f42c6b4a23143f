"""Results to stdout or a file, and notes to stderr."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bakeoff.records.result import Shown

IMAGES = {".svg": "svg", ".png": "png"}


def write(path: Path, pieces: Iterable[str] | bytes) -> None:
    from bakeoff.records.errors import InputError

    try:
        if isinstance(pieces, bytes):
            path.write_bytes(pieces)
            return
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def emit(
    result: "Shown", format: str, output: Path | None, notes: Iterable[str] | None = None
) -> None:
    """Print a result. Its `notes`, if given, go to stderr; else only those that CSV would lose."""
    import shutil

    from bakeoff.render.formats import lay_out, render

    if output and format in IMAGES.values():
        from bakeoff.render.blocks import charts_in
        from bakeoff.render.charts.drawing import image

        write(output, image(charts_in(lay_out(result)), format))
    elif output:
        write(output, render(result, format))
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        sys.stdout.writelines(render(result, format, shutil.get_terminal_size().columns, colour))
        sys.stdout.flush()
    if notes is None:
        notes = getattr(result, "notes", ()) if format == "csv" else ()
    for note in notes:
        say(note)


def say(text: str) -> None:
    """A note for the user, on stderr."""
    from bakeoff.render.text import printable

    print(printable(text), file=sys.stderr, flush=True)
