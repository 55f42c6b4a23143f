"""Finding the eval in a Python or YAML file."""

from pathlib import Path

from bakeoff.evals.eval import Eval
from bakeoff.evals.scripts import run_file
from bakeoff.evals.yaml_eval import YamlEval
from bakeoff.records.errors import InputError, unknown


def load_eval(target: str | Path) -> Eval:
    """The eval in `FILE.py`, `FILE.py:NAME` or `FILE.yaml`."""
    file, marked, name = str(target).partition(".py:")
    path = Path(file + ".py" if marked else file)
    if not path.is_file():
        raise InputError(f"There is no file {path}. `bakeoff init` writes a starter eval.")
    if path.suffix.lower() in (".yaml", ".yml"):
        return YamlEval(path).build()
    if path.suffix != ".py":
        raise InputError(f"{path} is not an eval: that is a .py or .yaml file.")
    # Not isinstance, which would wake any lazy proxy in the file by asking for its class.
    found = vars(run_file(path)).items()
    evals: dict[str, Eval] = {key: value for key, value in found if Eval in type(value).__mro__}
    if name:
        named = {value.name: value for value in evals.values()} | evals
        if name not in named:
            raise unknown("eval", name, named, str(path))
        return named[name]
    if not evals:
        raise InputError(f"{path} has no eval. Assign one to a name: `demo = bakeoff.Eval(...)`.")
    if len(set(evals.values())) > 1:
        choices = ", ".join(f"{path}:{key}" for key in evals)
        raise InputError(f"{path} has several evals. Name one: {choices}.")
    return next(iter(evals.values()))
