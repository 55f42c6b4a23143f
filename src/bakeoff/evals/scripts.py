"""Running a user's Python file, to get at what it defines."""

import sys
from pathlib import Path
from types import ModuleType

from bakeoff.evals.eval import loading
from bakeoff.evals.outputs import SCRIPT


def run_file(path: Path) -> ModuleType:
    """Run a file as a script would be run, from its source and never from stale bytecode."""
    path = path.parent.resolve() / path.name  # one `__file__`, however the path was typed
    module = sys.modules[SCRIPT + path.stem] = ModuleType(SCRIPT + path.stem)
    module.__file__ = str(path)
    reach(path.parent)
    token = loading.set(path.name)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        loading.reset(token)
    return module


def reach(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
