"""What has been worked out from stored runs, kept until they change."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from bakeoff.ranking.outlines import outlined
from bakeoff.records.held import is_planned
from bakeoff.records.sheet import Sheet
from bakeoff.store.boards import StoredBoard
from bakeoff.store.runs import StoredRun

T = TypeVar("T")

# Work is not repeated until this many times its own length has passed, so that watching a large
# run takes little from running it.
REST = 10
_MOST_CELLS, _MOST_ANSWERS = 1_500_000, 64


class Study:
    """One run as it stood at one moment, and the answers that have been asked of it."""

    def __init__(self, stored: StoredRun, written_at: float, counts: tuple[int, int]) -> None:
        self.stored, self.run, self.written_at = stored, stored.run, written_at
        self.counts, self.measured, self.seconds = counts, counts[0], 0.0
        self._has_ended = stored.final_counts() is not None
        self.made_at = time.monotonic()
        self._sheet: Sheet | None = None
        self._answers: OrderedDict[Hashable, Any] = OrderedDict()

    @property
    def sheet(self) -> Sheet:
        if self._sheet is None:
            start = time.monotonic()
            self._sheet = outlined(self.stored)
            self.seconds = time.monotonic() - start
        return self._sheet

    @property
    def is_loaded(self) -> bool:
        return self._sheet is not None

    @property
    def is_final(self) -> bool:
        """Whether it can change only by a new plan or import, both of which date its board."""
        is_from_files = self.run.imported is not None and not is_planned(self.run)
        return self._has_ended or is_from_files or self.measured >= self.run.cells

    def once(self, question: Hashable, answer: Callable[[], T]) -> T:
        found: T = self._answers.pop(question) if question in self._answers else answer()
        self._answers[question] = found
        if len(self._answers) > _MOST_ANSWERS:
            self._answers.popitem(last=False)
        return found


class _Slot:
    """A run's place on the shelf. Its lock keeps two visitors from doing the same work."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.study: Study | None = None
        self.due = 0.0

    def fresh(self, stored: StoredRun, written_at: float) -> Study:
        old, start = self.study, time.monotonic()
        if old and old.run == stored.run:
            is_resting = start < max(self.due, old.made_at + REST * old.seconds)
            if old.written_at == written_at and (old.is_final or is_resting):
                return old
        counts = stored.counts()
        self.due = time.monotonic() + REST * (time.monotonic() - start)
        if old and (old.run, old.written_at, old.counts) == (stored.run, written_at, counts):
            return old
        self.study = Study(stored, written_at, counts)
        return self.study


class Shelf:
    """The studies that were asked for last. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: OrderedDict[int, _Slot] = OrderedDict()

    @contextmanager
    def study(self, board: StoredBoard, stored: StoredRun) -> Iterator[Study]:
        """Inside the block, the study reads cases and outputs through `stored`'s connection."""
        with self._lock:
            slot = self._slots[stored.id] = self._slots.pop(stored.id, _Slot())
            self._make_room()
        with slot.lock:
            study = slot.fresh(stored, board.written_at)
            study.stored.db = stored.db
            yield study

    def _make_room(self) -> None:
        held = 0
        for key, slot in reversed(list(self._slots.items())):
            if (study := slot.study) and study.is_loaded:
                if held >= _MOST_CELLS:
                    del self._slots[key]
                held += study.run.cells
