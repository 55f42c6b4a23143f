"""Finding a program, and the files that it needs to see in order to start."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

SYSTEM_BINS = ("/usr/local/bin", "/usr/bin", "/bin")


def search_path() -> str:
    """PATH, with this Python first, so that `python` and `pytest` are those of its environment."""
    own = str(Path(sys.executable).parent)
    folders = [] if own in SYSTEM_BINS else [own]
    # A relative entry would find whatever an agent had left in its workspace.
    folders += [folder for folder in os.get_exec_path() if folder.startswith("/")]
    return os.pathsep.join(dict.fromkeys(folders))


def find(program: str, path: str) -> str | None:
    return shutil.which(program, path=path) if is_outside(program) else None


def is_outside(program: str) -> bool:
    """Whether it is installed, and not a file of the workspace such as `./check.sh`."""
    return program.startswith("/") or "/" not in program


def installation(found: str | None, path: str, depth: int = 0) -> Iterator[Path]:
    """The program, its package or libraries, and the same for the interpreter of a script."""
    if not found or depth > 3:
        return
    real = Path(found).resolve()
    yield from (Path(found), real)
    if (environment := Path(found).parent.parent).joinpath("pyvenv.cfg").is_file():
        yield environment
    if packages := [folder for folder in real.parents if folder.name == "node_modules"]:
        yield packages[-1]
    elif real.parent.name == "bin" and (libraries := real.parent.with_name("lib")).is_dir():
        yield libraries
    if interpreter := _interpreter(real):
        yield from installation(find(interpreter, path), path, depth + 1)


def _interpreter(script: Path) -> str | None:
    try:
        with script.open("rb") as file:
            line = os.fsdecode(file.readline(256))
    except OSError:
        return None
    words = line[2:].split() if line.startswith("#!") else []
    return next((word for word in words if word[0] != "-" and not word.endswith("/env")), None)
