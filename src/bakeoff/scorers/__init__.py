"""Ready-made scorers. Each compares an output with a field of its case."""

from collections.abc import Callable

from bakeoff.scorers.base import BuiltIn as BuiltIn
from bakeoff.scorers.choices import choice
from bakeoff.scorers.code import CodeScorer as CodeScorer
from bakeoff.scorers.code import command, python_tests
from bakeoff.scorers.judges import judge
from bakeoff.scorers.numeric import number
from bakeoff.scorers.structured import json_match
from bakeoff.scorers.text import contains, exact, regex

__all__ = [
    "choice",
    "command",
    "contains",
    "exact",
    "json_match",
    "judge",
    "number",
    "python_tests",
    "regex",
]

BY_NAME: dict[str, Callable[..., object]] = {
    "exact": exact,
    "contains": contains,
    "regex": regex,
    "number": number,
    "choice": choice,
    "json_match": json_match,
    "judge": judge,
    "command": command,
    "python_tests": python_tests,
}
