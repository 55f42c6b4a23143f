"""A connection that many threads share, and that is safe to have open across a fork."""

import os
import threading
import weakref
from pathlib import Path
from types import TracebackType

from bakeoff.records.errors import StoreError
from bakeoff.store.database import Database


class SharedDatabase:
    """`with shared as db:` gives one thread at a time the connection, opening it if need be."""

    def __init__(self, path: Path, patience: float, synchronous: str) -> None:
        self._path, self._synchronous = path, synchronous
        self.patience = self._applied = patience
        self._lock = threading.Lock()
        self._db: Database | None = None
        with _registering:
            _all.add(self)

    def __enter__(self) -> Database:
        if not self._lock.acquire(timeout=self.patience):
            raise StoreError(f"Cannot use the store {self._path}: it is busy.")
        try:
            if self._db is None:
                self._applied = self.patience
                self._db = Database(
                    self._path, create=True, patience=self._applied, synchronous=self._synchronous
                )
            elif self._applied != self.patience:
                self._applied = self.patience
                self._db.wait_for_locks(self._applied)
        except BaseException:
            self._lock.release()
            raise
        return self._db

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._lock.release()

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    __del__ = _disconnect


_all: weakref.WeakSet[SharedDatabase] = weakref.WeakSet()
_registering = threading.Lock()
_held: list[SharedDatabase] = []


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
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
