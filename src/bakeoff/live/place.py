"""Where a live board is: its name, settings, clock, and connections to the store."""

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.records.settings import BoardSettings
from bakeoff.store.boards import board_named, touch_board
from bakeoff.store.database import PATIENCE_S, Database
from bakeoff.store.shared import SharedDatabase

ROUTING_PATIENCE_S = 1.0


class Link:
    """What a board shares with its roles. Routing and reading have connections of their own, so
    that neither waits behind a `record` that is waiting for the store."""

    def __init__(
        self, path: Path, synchronous: str, clock: Callable[[], float] | None, seed: int | None
    ) -> None:
        self.path = path
        self.writer = SharedDatabase(path, PATIENCE_S, synchronous)
        self.reader = SharedDatabase(path, PATIENCE_S, synchronous)
        self.router = SharedDatabase(path, ROUTING_PATIENCE_S, synchronous)
        self.now = clock or (lambda: time.time())
        self._chance, self._pid = random.Random(seed), os.getpid()

    @property
    def chance(self) -> random.Random:
        if self._pid != os.getpid():  # forked workers must not all draw the same numbers
            self._chance, self._pid = random.Random(), os.getpid()
        return self._chance


class Place:
    def __init__(self, name: str, settings: BoardSettings, link: Link) -> None:
        self.name, self.settings, self.link = name, settings, link
        self.role = name.partition("/")[2] or None
        self._id: int | None = None

    def existing_id(self, db: Database) -> int | None:
        if self._id is None and (board := board_named(db, self.name)) and board.kind == "live":
            self._id = board.id
        return self._id

    def id(self, db: Database) -> int:
        """The board's id, making the board if it is new. Call it outside a transaction."""
        if self.existing_id(db) is None:
            with db.transaction():
                made = touch_board(db, self.name, "live")
            self._id = made
        return self._id or 0

    @contextmanager
    def reading(self) -> Iterator[tuple[Database, int]]:
        """One snapshot. A board that does not exist has the id 0, which holds nothing."""
        with self.link.reader as db, db.transaction(write=False):
            yield db, self.existing_id(db) or 0

    @contextmanager
    def changing(self) -> Iterator[tuple[Database, int]]:
        with self.link.writer as db, db.transaction():
            yield db, touch_board(db, self.name, "live")

    def holds(self, board: str) -> bool:
        """Whether that is this board, or shares a parent with it."""
        return board.partition("/")[0] == self.name.partition("/")[0]
