"""What differs between SQLite and PostgreSQL. Everything above this is written once, in SQL that
both accept, with `?` for parameters."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from bakeoff.records.errors import StoreError


class Driver(Protocol):
    """One connection. Every method raises StoreError, never the library's own errors."""

    tally_every: int

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def insert(self, sql: str, parameters: Sequence[Any]) -> int | None:
        """The id of the row that the statement added, or None if it added none."""

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Rows one at a time, for results too large to hold."""

    def each(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        """In a transaction, these may wait to be sent with the next statement, or the commit."""

    def begin(self, write: bool, only: str | None) -> None:
        """See Database.transaction."""

    def roll_back(self) -> None:
        """End any transaction. It never raises."""

    def wait_for_locks(self, seconds: float) -> None: ...

    def hurry(self, seconds: float) -> None:
        """From now on, give up on a server that is silent for this long."""

    def claim(self, name: str) -> AbstractContextManager[bool]:
        """Try for a lock that dies with this process."""

    def version(self) -> int:
        """Of the schema; 0 if there is none yet."""

    def migrating(self) -> None:
        """Get ready for a first or later migration, outside any transaction."""

    def migrate(self, statements: Iterable[str], version: int) -> None:
        """Run statements written for SQLite, and note the version that they lead to."""

    def after_copy(self) -> None:
        """Rows have been added with their ids given, so new ids must start past them."""

    def damage(self) -> StoreError | None:
        """What a brief search finds, if the database does not check itself as it reads."""

    def close(self) -> None: ...
