"""A store in a SQLite file, in WAL mode."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from bakeoff.records.errors import StoreError
from bakeoff.store.locations import MEMORY, make_folder

# "bake" in ASCII, in the file's header: tells a store from any other SQLite file.
_APPLICATION_ID = 0x62616B65
# SQLite's message about a damaged schema quotes it, and so may not be text.
_FAULTS = (sqlite3.Error, UnicodeDecodeError)
_SEARCH_FOR_S = 2
_SALVAGE = "Restore a backup, or salvage it with sqlite3's .recover."
_WAYS_OUT = {
    "is full": "Free some space and try again; what was stored before is safe.",
    "I/O error": "Check the disk and its free space; what was stored before is safe.",
    "readonly": "Make it and its folder writable, or choose another --store.",
    "locked": "Another process has been writing to it for a long time.",
    "unable to open": "Make it and its folder writable, or choose another --store.",
    "malformed": _SALVAGE,
    "decode": _SALVAGE,
}


class Sqlite:
    """With no `path`, the store is in memory."""

    tally_every = 64

    def __init__(self, path: Path | None, create: bool, patience: float, synchronous: str) -> None:
        self._path, self._patience = path, patience
        try:
            if path and create:
                make_folder(path.parent)
            self._connection = sqlite3.connect(
                _uri(path) if path else MEMORY,
                timeout=patience,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        except (OSError, sqlite3.Error) as error:
            raise self._explained(error) from error
        try:
            self.query(f"PRAGMA synchronous = {synchronous}")
        except StoreError:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except _FAULTS as error:
            raise self._explained(error) from error

    def insert(self, sql: str, parameters: Sequence[Any]) -> int | None:
        try:
            cursor = self._connection.execute(sql, parameters)
        except _FAULTS as error:
            raise self._explained(error) from error
        return cursor.lastrowid if cursor.rowcount else None

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        try:
            cursor = self._connection.execute(sql, parameters)
            while rows := cursor.fetchmany(256):
                yield from rows
        except _FAULTS as error:
            raise self._explained(error) from error

    def each(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except _FAULTS as error:
            raise self._explained(error) from error

    def begin(self, write: bool, only: str | None) -> None:
        self.query("BEGIN IMMEDIATE" if write else "BEGIN")

    def roll_back(self) -> None:
        with suppress(sqlite3.Error):
            self._connection.rollback()

    def wait_for_locks(self, seconds: float) -> None:
        self.query(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def hurry(self, seconds: float) -> None:
        """There is no server."""

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        """SQLite's own lock on a file beside the store, which works on every system."""
        path = Path(f"{os.path.realpath(self._path or MEMORY)}-{name}.lock")
        try:
            lock = sqlite3.connect(path, timeout=0, isolation_level=None)
        except sqlite3.Error as error:
            raise self._explained(error) from error
        with closing(lock):
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                if "locked" not in str(error):
                    raise self._explained(error) from error
                yield False
                return
            try:
                yield True
            finally:
                lock.close()
                with suppress(OSError):
                    path.unlink()

    def version(self) -> int:
        [(owner, version, tables)] = self.query(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and owner != _APPLICATION_ID:
            raise StoreError(f"{self._path} is another program's database. Choose another --store.")
        return int(version)

    def migrating(self) -> None:
        # SQLite does not wait for a lock here, so processes that start together must take turns.
        deadline = time.monotonic() + self._patience
        while True:
            try:
                self.query("PRAGMA journal_mode = WAL")
                return
            except StoreError as error:
                if "locked" not in str(error.__cause__) or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def migrate(self, statements: Iterable[str], version: int) -> None:
        for statement in statements:
            self.query(statement)
        self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.query(f"PRAGMA user_version = {version}")

    def after_copy(self) -> None:
        """SQLite already numbers a new row after the highest."""

    def damage(self) -> StoreError | None:
        deadline = time.monotonic() + _SEARCH_FOR_S
        try:
            self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            is_whole = self._connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
        except (sqlite3.Error, UnicodeError) as error:
            is_whole = "malformed" not in str(error)
        return None if is_whole else self._explained(ValueError("the file is malformed"))

    def close(self) -> None:
        self._connection.close()

    def _explained(self, error: Exception) -> StoreError:
        advice = next((f" {way}" for sign, way in _WAYS_OUT.items() if sign in str(error)), "")
        return StoreError(f"Cannot use the store {self._path}: {error}.{advice}")


def _uri(path: Path) -> str:
    # Reading in WAL mode makes files beside the store. Where they cannot be made, or would be
    # read-only and so block later writers, and no writer has left any, it is read as it stands.
    path = Path(os.path.realpath(path))
    is_sealed = path.exists() and not all(os.access(each, os.W_OK) for each in (path, path.parent))
    return path.as_uri() + (
        "?immutable=1" if is_sealed and not Path(f"{path}-wal").exists() else ""
    )
