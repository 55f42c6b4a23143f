"""Opening a SQLite store, bringing it up to date, and running statements on it."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeAlias

from bakeoff.records.errors import StoreError
from bakeoff.store.schema import APPLICATION_ID, MIGRATIONS

Location: TypeAlias = str | os.PathLike[str] | None

MEMORY = ":memory:"
PATIENCE_S = 60.0


def store_path(location: Location = None) -> Path:
    """The store that was asked for, else `BAKEOFF_STORE`, else the one in this folder."""
    name = os.fspath(location or os.environ.get("BAKEOFF_STORE") or ".bakeoff/bakeoff.db")
    if "://" in name:
        raise StoreError("A store is the path of a SQLite file, not a URL.")
    path = Path(name).expanduser().absolute()
    return path / "bakeoff.db" if path.is_dir() or name.endswith("/") else path


class Database:
    """One connection to a store. Without `create`, a store that does not exist reads as empty."""

    def __init__(
        self,
        location: Location = None,
        *,
        create: bool = False,
        patience: float = PATIENCE_S,
        synchronous: str = "normal",
    ) -> None:
        self.path = Path(MEMORY) if location == MEMORY else store_path(location)
        self._patience = patience
        try:
            if create:
                _make_folder(self.path.parent)
            self._connection = sqlite3.connect(
                self.path if create or self.path.exists() else ":memory:",
                timeout=patience,
                isolation_level=None,
                check_same_thread=False,
            )
        except (OSError, sqlite3.Error) as error:
            raise self._explained(error) from error
        try:
            self._migrate()
            self.query(f"PRAGMA synchronous = {synchronous}")
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def insert(self, sql: str, parameters: Sequence[Any]) -> int | None:
        """The id of the row that the statement added, or None if it added none."""
        try:
            cursor = self._connection.execute(sql, parameters)
        except sqlite3.Error as error:
            raise self._explained(error) from error
        return cursor.lastrowid if cursor.rowcount else None

    def wait_for_locks(self, seconds: float) -> None:
        self.query(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Rows one at a time, for results too large to hold."""
        try:
            cursor = self._connection.execute(sql, parameters)
            while rows := cursor.fetchmany(256):
                yield from rows
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def each(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._explained(error) from error

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All of the block or none of it, on one snapshot. An inner block joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        try:
            self.query("BEGIN IMMEDIATE" if write else "BEGIN")
            yield
            self.query("COMMIT")
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()

    def attempt(self) -> AbstractContextManager[None]:
        """For upkeep that may fail without harm, unless a transaction would fail with it."""
        return nullcontext() if self._connection.in_transaction else suppress(StoreError)

    @contextmanager
    def claim(self, name: str, taken: str) -> Iterator[None]:
        """Hold a lock that dies with this process, or raise `taken` if another holds it."""
        path = self.path.with_name(f"{self.path.name}-{name}.lock")
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise StoreError(taken) from None
            try:
                yield
            finally:
                lock.close()
                path.unlink(missing_ok=True)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _version(self) -> int:
        [(owner, version, tables)] = self.query(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and owner != APPLICATION_ID:
            raise StoreError(f"{self.path} is another program's database. Choose another --store.")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer bakeoff (schema {version}; this one reads up "
                f"to {len(MIGRATIONS)}). Upgrade bakeoff; the store was not touched."
            )
        return int(version)

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        self._use_wal()
        with self.transaction():
            for statements in MIGRATIONS[self._version() :]:
                for statement in statements:
                    self.query(statement)
            self.query(f"PRAGMA application_id = {APPLICATION_ID}")
            self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _use_wal(self) -> None:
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

    def _explained(self, error: Exception) -> StoreError:
        return StoreError(f"Cannot use the store {self.path}: {error}.")


def _make_folder(folder: Path) -> None:
    """A folder that bakeoff makes, or that has its name, keeps itself out of git."""
    is_ours = not folder.exists() or folder.name == ".bakeoff"
    folder.mkdir(parents=True, exist_ok=True)
    if is_ours and not (ignore := folder / ".gitignore").exists():
        ignore.write_text("*\n")
