"""Taking a case's files to a worker, which cannot see the coordinator's disk."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, TypeAlias

from bakeoff.backends.agents.sources import Source, Sources
from bakeoff.backends.agents.workshop import Workshop
from bakeoff.records.encoding import digest

Parcel: TypeAlias = dict[str, Source]


class _Packing(Sources):
    """Passes each question on, and keeps the answer with its files."""

    def __init__(self, sources: Sources) -> None:
        super().__init__(None)
        self._sources, self.parcel = sources, Parcel()

    def of(self, given: Any, field: str) -> Source:
        source = self._sources.of(given, field)
        self.parcel[digest(given)] = source._replace(read=partial(dict, source.read()), folder=None)
        return source


def packed(workshop: Workshop, look: Callable[[Workshop], object]) -> Parcel:
    """Every source that `look` asks the workshop for."""
    look(_with_sources(workshop, packing := _Packing(workshop.sources)))
    return packing.parcel


def unpacked(workshop: Workshop, parcel: Parcel) -> Workshop:
    return _with_sources(workshop, Sources(workshop.folder, parcel))


def _with_sources(workshop: Workshop, sources: Sources) -> Workshop:
    other = copy(workshop)
    other.sources = sources
    return other
