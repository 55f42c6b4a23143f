"""Find out which agent, prompt or model is best, and how sure you can be.

Each name is imported when it is first used, so that a program pays only for what it touches.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bakeoff import scorers as scorers
    from bakeoff import training as training
    from bakeoff.backends.sandbox.bubblewrap import Bubblewrap as Bubblewrap
    from bakeoff.backends.sandbox.container import Container as Container
    from bakeoff.backends.sandbox.job import Job as Job
    from bakeoff.backends.sandbox.job import Launch as Launch
    from bakeoff.backends.sandbox.job import Sandbox as Sandbox
    from bakeoff.evals.agreement import agreement as agreement
    from bakeoff.evals.callbacks import Context as Context
    from bakeoff.evals.cases import load_cases as load_cases
    from bakeoff.evals.cells import Attempt as Attempt
    from bakeoff.evals.cells import Cell as Cell
    from bakeoff.evals.cells import Variant as Variant
    from bakeoff.evals.eval import Eval as Eval
    from bakeoff.evals.loading import load_eval as load_eval
    from bakeoff.evals.runner import Runner as Runner
    from bakeoff.live.board import Board as Board
    from bakeoff.ranking.questions import compare as compare
    from bakeoff.ranking.questions import gate as gate
    from bakeoff.ranking.questions import race as race
    from bakeoff.ranking.questions import show as show
    from bakeoff.ranking.standings import rank as rank
    from bakeoff.records.errors import BakeoffError as BakeoffError
    from bakeoff.records.errors import InputError as InputError
    from bakeoff.records.errors import Outage as Outage
    from bakeoff.records.errors import StoreError as StoreError
    from bakeoff.records.experiment import ExperimentStatus as ExperimentStatus
    from bakeoff.records.harness import Harness as Harness
    from bakeoff.records.live import Assignment as Assignment
    from bakeoff.records.live import LiveVariant as LiveVariant
    from bakeoff.records.model import Model as Model
    from bakeoff.records.model import Reply as Reply
    from bakeoff.records.model import Request as Request
    from bakeoff.records.outcome import Outcome as Outcome
    from bakeoff.records.score import Score as Score
    from bakeoff.records.service import Service as Service
    from bakeoff.records.standings import Comparison as Comparison
    from bakeoff.records.standings import Standings as Standings
    from bakeoff.transfer.exporting import export as export
    from bakeoff.transfer.importing import import_results as import_results

__version__ = "0.1.0"

_EXPORTS = {
    "backends.sandbox.bubblewrap": "Bubblewrap",
    "backends.sandbox.container": "Container",
    "backends.sandbox.job": "Job Launch Sandbox",
    "evals.agreement": "agreement",
    "evals.callbacks": "Context",
    "evals.cases": "load_cases",
    "evals.cells": "Attempt Cell Variant",
    "evals.eval": "Eval",
    "evals.loading": "load_eval",
    "evals.runner": "Runner",
    "live.board": "Board",
    "ranking.questions": "compare gate race show",
    "ranking.standings": "rank",
    "records.errors": "BakeoffError InputError Outage StoreError",
    "records.experiment": "ExperimentStatus",
    "records.harness": "Harness",
    "records.live": "Assignment LiveVariant",
    "records.model": "Model Reply Request",
    "records.outcome": "Outcome",
    "records.score": "Score",
    "records.service": "Service",
    "records.standings": "Comparison Standings",
    "scorers": "scorers",
    "transfer.exporting": "export",
    "transfer.importing": "import_results",
    "training": "training",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __dir__() -> list[str]:
    return sorted(_HOMES)


def _find(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bakeoff' has no attribute {name!r}")
    module = importlib.import_module(f"bakeoff.{_HOMES[name]}")
    globals()[name] = module if name == _HOMES[name] else getattr(module, name)
    return globals()[name]


if not TYPE_CHECKING:  # where a type checker would take any misspelling for a real name
    __getattr__ = _find
    __all__ = __dir__()
