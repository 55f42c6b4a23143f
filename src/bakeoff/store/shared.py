"""A connection that many threads share, and that is safe to have open across a fork."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from types import TracebackType

from bakeoff.records.errors import StoreError
from bakeoff.store.database import Database
from bakeoff.store.locations import Address

_PATIENCE_WHEN_DOWN_S, _GRACE_S = 0.02, 1
# Looking for the file on every call would slow a busy `record` by a tenth.
_LOOK_EVERY_S = 0.002


class _Held(threading.local):
    db: Database | None = None


class StoreFile:
    """The file behind some connections. It is made once: after that, its absence is a fault."""

    def __init__(self, path: Path | Address, synchronous: str) -> None:
        self.path, self._synchronous = path, synchronous
        self._was_opened = False
        self.held = _Held()

    def inode(self) -> int | None:
        if isinstance(self.path, Address):
            return 0
        try:
            return self.path.stat().st_ino
        except OSError:
            return None

    def open(self, patience: float) -> Database:
        if self._was_opened and self.inode() is None:
            raise StoreError(f"Cannot use the store {self.path}: it has been moved or removed.")
        db = Database(self.path, create=True, patience=patience, synchronous=self._synchronous)
        self._was_opened = True
        return db


class SharedDatabase:
    """`with shared as db:` gives one thread at a time the connection, opening it if need be.

    While its user says that the store `is_down`, callers hardly wait for it, so no queue builds up.
    """

    def __init__(self, file: StoreFile, patience: float, is_hurried: bool = False) -> None:
        self._file, self._is_hurried = file, is_hurried
        self._patience = self._applied = patience
        self.is_down = False
        self._lock = threading.Lock()
        self._db: Database | None = None
        self._inode: int | None = None
        self._looked_at = 0.0
        with _registering:
            _all.add(self)

    def __enter__(self) -> Database:
        if db := self._file.held.db:
            return db
        if _pid != os.getpid():
            _drop_inherited()
        patience = _PATIENCE_WHEN_DOWN_S if self.is_down else self._patience
        if not (self._lock.acquire(False) or self._lock.acquire(timeout=patience)):
            raise StoreError(f"Cannot use the store {self._file.path}: it is busy.")
        try:
            if self._db is None or self._is_orphaned():
                self._disconnect()
                self._db, self._applied = self._file.open(patience), patience
                self._inode = self._file.inode()
                if self._is_hurried:
                    self._db.hurry(self._patience + _GRACE_S)
            elif self._applied != patience:
                self._applied = patience
                self._db.wait_for_locks(patience)
        except BaseException:
            self._lock.release()
            raise
        return self._db

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not self._file.held.db:
            self._lock.release()

    @contextmanager
    def standing_in(self) -> Iterator[Database]:
        """Meanwhile, this thread gets this connection whichever of the file's it asks for."""
        with self as db:
            self._file.held.db = db
            try:
                yield db
            finally:
                self._file.held.db = None

    def _is_orphaned(self) -> bool:
        """SQLite would go on accepting writes to a deleted file, where nobody can read them."""
        if (now := monotonic()) - self._looked_at < _LOOK_EVERY_S:
            return False
        self._looked_at = now
        return self._inode != self._file.inode()

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    __del__ = _disconnect


_all: weakref.WeakSet[SharedDatabase] = weakref.WeakSet()
_registering = threading.Lock()
_held: list[SharedDatabase] = []
_pid = os.getpid()


def _before_fork() -> None:
    # A child inherits SQLite's belief that it holds the parent's file locks, even on connections
    # that it opens itself, and would then lose writes. So nothing is open at the moment of a fork.
    _registering.acquire()
    for shared in list(_all):
        shared._lock.acquire()
        _held.append(shared)
        shared._disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    if _registering.locked():
        _registering.release()


def _drop_inherited() -> None:
    """A server that forks from C runs no hooks, so its workers close what they were handed."""
    global _pid
    with _registering:
        if _pid != os.getpid():
            for shared in list(_all):
                shared._disconnect()
            _pid = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
