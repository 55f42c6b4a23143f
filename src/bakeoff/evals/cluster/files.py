"""Taking a case's files to a worker, which cannot see the coordinator's disk."""

from collections.abc import Callable
from copy import copy
from typing import Any, TypeAlias

from bakeoff.backends.agents.sources import Source, Sources
from bakeoff.backends.agents.trees import Tree
from bakeoff.backends.agents.workshop import Workshop
from bakeoff.records.encoding import digest

Parcel: TypeAlias = dict[str, tuple[Tree, str, bool]]


def packed(workshop: Workshop, look: Callable[[Workshop], object]) -> Parcel:
    """Every source that `look` asks the workshop for."""
    parcel: Parcel = {}

    def noted(given: Any, field: str) -> Source:
        source = workshop.sources.of(given, field)
        parcel[digest(given)] = source.read(), source.digest, source.is_repository
        return source

    look(_with_sources(workshop, noted))
    return parcel


def unpacked(workshop: Workshop, parcel: Parcel) -> Workshop:
    def found(given: Any, field: str) -> Source:
        tree, stands_for, is_repository = parcel[digest(given)]
        return Source(lambda: tree, stands_for, is_repository)

    return _with_sources(workshop, found)


def _with_sources(workshop: Workshop, of: Callable[[Any, str], Source]) -> Workshop:
    other = copy(workshop)
    sources: Sources = copy(workshop.sources)
    sources.of, other.sources = of, sources  # type: ignore[method-assign,assignment]
    return other
