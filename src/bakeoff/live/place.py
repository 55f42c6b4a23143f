"""Where a live board is: its name, settings, clock, and connections to the store."""

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from weakref import WeakKeyDictionary

from bakeoff.records.settings import BoardSettings
from bakeoff.store.boards import board_named, roles_of, touch_board
from bakeoff.store.database import Database
from bakeoff.store.locations import Address
from bakeoff.store.shared import SharedDatabase, StoreFile

_ROUTING_PATIENCE_S = 1.0
_SET_UP_PATIENCE_S = 5.0


class Link:
    """What a board shares with its roles. Routing, reading and set-up have connections of their
    own, so that none waits behind a `record` that is waiting for the store."""

    def __init__(
        self,
        path: Path | Address,
        settings: BoardSettings,
        clock: Callable[[], float] | None,
        seed: int | None,
    ) -> None:
        self.path, file = path, StoreFile(path, settings.synchronous)
        self.writer = SharedDatabase(file, settings.timeout)
        self.reader = SharedDatabase(file, settings.timeout)
        self.router = SharedDatabase(
            file, min(settings.timeout, _ROUTING_PATIENCE_S), is_hurried=True
        )
        self._set_up = SharedDatabase(file, min(settings.timeout, _SET_UP_PATIENCE_S))
        self.now = clock or (lambda: time.time())
        # Not the bare seed, or a simulation's own Random(seed) would draw the very same numbers.
        self._chance = random.Random(None if seed is None else f"routing {seed}")
        self._pid = os.getpid()

    @property
    def chance(self) -> random.Random:
        if self._pid != os.getpid():  # forked workers must not all draw the same numbers
            self._chance, self._pid = random.Random(), os.getpid()
        return self._chance

    def hurried(self) -> "Link":
        """The same store, for an app's start-up, which should not wait long for it."""
        link = copy(self)
        link.reader = link.writer = self._set_up
        return link


class Place:
    def __init__(self, name: str, settings: BoardSettings, link: Link) -> None:
        self.name, self.settings, self.link = name, settings, link
        self.family, _, role = name.partition("/")
        self.role = role or None
        # By connection, since a new one may be to a file that has taken the store's place.
        self._ids: WeakKeyDictionary[Database, int] = WeakKeyDictionary()

    def existing_id(self, db: Database) -> int:
        """A board that does not exist has the id 0, which holds nothing."""
        found = self._ids.get(db, 0)
        if not found and (board := board_named(db, self.name)) and board.kind == "live":
            found = board.id
            db.afterwards(lambda db: self._ids.__setitem__(db, found))  # it may yet be undone
        return found

    def id(self, db: Database) -> int:
        """The board's id, making the board if it is new."""
        if found := self.existing_id(db):
            return found
        with db.transaction():
            return touch_board(db, self.name, "live")

    @contextmanager
    def reading(self) -> Iterator[tuple[Database, int]]:
        """One snapshot, and the board's id."""
        with self.link.reader as db, db.transaction(write=False):
            yield db, self.existing_id(db)

    @contextmanager
    def changing(self) -> Iterator[tuple[Database, int]]:
        with self.link.writer as db, db.transaction():
            yield db, touch_board(db, self.name, "live")

    def ids_nearest_first(self, db: Database) -> Iterator[int]:
        """This board's id, then those of the roles of its family."""
        yield self.existing_id(db)
        yield from (role.id for role in roles_of(db, self.family).values())

    def holds(self, board: str) -> bool:
        """Whether that is this board, or shares a parent with it."""
        return board.partition("/")[0] == self.family
