"""An eval written in YAML."""

import dataclasses
import importlib
import re
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from bakeoff import scorers
from bakeoff.evals.declaration import HOOKS
from bakeoff.evals.eval import Eval
from bakeoff.evals.scripts import reach, run_file
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.service import Service
from bakeoff.records.validation import validated


def _numbers(value: Any) -> Any:
    """The reader leaves `0.90` and `1e-6` as text, since an answer may be written so."""
    if isinstance(value, dict):
        return {name: _numbers(each) for name, each in value.items()}
    if isinstance(value, str) and re.fullmatch(r"-?(\d*\.\d+|\d+(\.\d*)?e-?\d+)", value):
        return float(value)
    return value


def _model(model: Any) -> Any:
    has_params = isinstance(model, dict) and "params" in model
    return model | {"params": _numbers(model["params"])} if has_params else model


class YamlEval:
    """The keys are Eval's keywords. A function is `FILE.py:NAME` or `MODULE:NAME`."""

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path, path.absolute().parent
        self._modules: dict[str, ModuleType] = {}

    def build(self) -> Eval:
        from bakeoff.readers.yaml_file import read_yaml

        data = read_yaml(self._path)
        try:
            return Eval(**self._keywords(data), folder=self._folder)
        except InputError as error:
            raise InputError(f"{self._path}: {error}") from None

    def _keywords(self, data: Any) -> dict[str, Any]:
        if not isinstance(data, dict) or not isinstance(data.get("cases"), str | list):
            raise InputError("an eval is a mapping whose `cases` are a file or a list.")
        known = [field.name for field in dataclasses.fields(Eval) if field.name != "folder"]
        keywords: dict[str, Any] = {"name": self._path.stem}
        for key, value in data.items():
            if key not in known:
                raise unknown("key", key, known)
            if value is None:
                continue
            if key in ("score", "judges"):
                value = self._scorers(value)
            elif (key in HOOKS and not isinstance(value, bool)) or (
                key == "case_id" and ".py:" in str(value)
            ):
                value = self._function(value)
            elif key == "variants" and isinstance(value, dict):
                value = {name: self._variant(name, each) for name, each in value.items()}
            elif key == "backends" and isinstance(value, dict):
                value = {name: self._function(target) for name, target in value.items()}
            elif key == "prompts" and isinstance(value, dict):
                value = {name: self._prompt(prompt) for name, prompt in value.items()}
            elif key == "prompt":
                value = self._prompt(value)
            elif key == "models" and isinstance(value, list):
                value = list(map(_model, value))
            elif key == "max_charge":
                value = _numbers(value)
            keywords[key] = value
        return keywords

    def _variant(self, name: str, given: Any) -> Any:
        if isinstance(given, dict):
            return validated(given, Service, f"variant {name!r}", "setting")
        return self._function(given)

    def _prompt(self, prompt: Any) -> Any:
        is_function = isinstance(prompt, dict) and set(prompt) == {"function"}
        return self._function(prompt["function"]) if is_function else prompt

    def _scorers(self, score: Any) -> Any:
        if isinstance(score, list):
            return [self._scorers(each) for each in score]
        if not isinstance(score, Mapping):
            return self._function(score) if ":" in str(score) else self._built_in(score, {})
        if len(score) == 1:
            [(name, settings)] = score.items()
            if name in scorers.BY_NAME or not (isinstance(settings, dict) or ":" in str(settings)):
                return self._built_in(name, settings)
        return {name: self._scorers(each) for name, each in score.items()}

    def _built_in(self, name: Any, settings: Any) -> Any:
        if name not in scorers.BY_NAME:
            raise unknown("scorer", name, scorers.BY_NAME)
        make = scorers.BY_NAME[name]
        if isinstance(settings, dict) and "model" in settings:
            settings = settings | {"model": _model(settings["model"])}
        try:
            return make(**settings) if isinstance(settings, dict) else make(settings)
        except TypeError as error:
            raise InputError(f"score: {error}.") from None

    def _function(self, target: Any) -> Any:
        source, _, name = str(target).rpartition(":")
        if not source:
            raise InputError(f"{target!r} must name a function, as FILE.py:NAME or MODULE:NAME.")
        if source not in self._modules:
            self._modules[source] = self._import(source)
        module = self._modules[source]
        if not hasattr(module, name):
            raise unknown("function", name, [n for n in vars(module) if n[0] != "_"], source)
        return getattr(module, name)

    def _import(self, source: str) -> ModuleType:
        if source.endswith(".py"):
            if not (self._folder / source).is_file():
                raise InputError(f"there is no file {source} beside it.")
            return run_file(self._folder / source)
        reach(self._folder)
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            raise InputError(f"{error}.") from None
