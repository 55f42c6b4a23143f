"""Naming the parts of a run's path: `{algo}/{env}_{seed}`."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from bakeoff.readers.training.columns import seed_from
from bakeoff.readers.training.finding import RUN_FILE, source_of
from bakeoff.records.errors import InputError, unknown

_PARTS = {"algo": "[^/]+?", "env": "[^/]+?", "seed": "[0-9]+", "preset": "[^/]+?"}
_MOST_WILDCARDS = 8


class Pattern(NamedTuple):
    expression: re.Pattern[str]
    depth: int

    def match(self, names: Sequence[str], start: int = 0) -> tuple[dict[str, Any], int]:
        """The parts of a path's names, and how many names it takes to reach the end of the match.

        The match begins at `start` if it can, or else deeper, or else higher up.
        """
        for first in (*range(start, len(names)), *range(start - 1, -1, -1)):
            end = first + self.depth
            if end >= start and (found := self.expression.fullmatch("/".join(names[first:end]))):
                parts = found.groupdict()
                return {k: seed_from(v) if k == "seed" else v for k, v in parts.items()}, end
        return {}, 0


def compiled(pattern: str) -> Pattern:
    names = pattern.removeprefix("./").strip("/").split("/")
    if len(names) > 1 and source_of(names[-1].replace("*", "0")):
        names.pop()
    pieces = re.split(r"(\{[^{}]*\}|\*+)", without_suffix("/".join(names)))
    if len(pieces) // 2 > _MOST_WILDCARDS * len(names):
        raise InputError(f"--pattern may have {_MOST_WILDCARDS} parts and stars in each name.")
    expression, seen = "", set()
    for place, piece in enumerate(pieces):
        name = piece[1:-1]
        if place % 2 == 0:
            expression += re.escape(piece)
        elif piece.startswith("*"):
            expression += "[^/]*?"
        elif name not in _PARTS:
            raise unknown("part", name, _PARTS, "--pattern (write * for what to ignore)")
        else:
            expression += f"(?P={name})" if name in seen else f"(?P<{name}>{_PARTS[name]})"
            seen.add(name)
    if not seen:
        raise InputError(f"--pattern {pattern!r} names no part. Try '{{algo}}/{{env}}_{{seed}}'.")
    return Pattern(re.compile(expression), len(names))


def without_suffix(name: str) -> str:
    return RUN_FILE.sub("", name).removesuffix(".monitor")
