"""Opening a store, bringing it up to date, and running transactions on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from bakeoff.records.errors import BakeoffError, StoreError, missing_extra
from bakeoff.store.driver import Driver
from bakeoff.store.locations import MEMORY as MEMORY
from bakeoff.store.locations import Address
from bakeoff.store.locations import Location as Location
from bakeoff.store.locations import store_path as store_path
from bakeoff.store.schema import MIGRATIONS, OUTLINES
from bakeoff.store.sqlite import Sqlite

PATIENCE_S, _BRIEF_S = 60.0, 0.2


class Database:
    """One connection to a store. Without `create`, a store that does not exist reads as empty.

    `query`, `insert`, `stream` and `each` are its Driver's.
    """

    def __init__(
        self,
        location: Location = None,
        *,
        create: bool = False,
        patience: float = PATIENCE_S,
        synchronous: str = "normal",
    ) -> None:
        self.path = Path(MEMORY) if location == MEMORY else store_path(location)
        self.is_in_transaction = self._is_behind = False
        self._upkeep: dict[Callable[[Database], None], None] = {}
        if isinstance(self.path, Address):
            self._use(_postgres(self.path, patience))
        else:
            is_real = location != MEMORY and (create or _may_exist(self.path))
            self._use(Sqlite(self.path if is_real else None, create, patience, synchronous))
        try:
            version = self._version()
            if not (version or create):
                self.close()
                self._use(Sqlite(None, create, patience, synchronous))
            if MIGRATIONS[version:] == [OUTLINES]:
                self._try_to_migrate(patience)
            elif version < len(MIGRATIONS):
                self._migrate()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, write: bool = True, only: str | None = None) -> Iterator[None]:
        """All of the block or none of it. An inner block joins the outer one.

        A reader sees one snapshot. A writer is alone in the store; but if it names the `only` thing
        that it changes, and otherwise just appends, it may run beside writers of other things.
        """
        if self.is_in_transaction:
            yield
            return
        self.is_in_transaction = True
        self._upkeep.clear()  # of a transaction that was undone
        try:
            self._driver.begin(write, only)
            yield
            self.query("COMMIT")
        finally:
            self.is_in_transaction = False
            self._driver.roll_back()
        while self._upkeep:
            self.afterwards(self._upkeep.popitem()[0])

    def afterwards(self, upkeep: Callable[["Database"], None]) -> None:
        """Do something that may fail without harm: now, or once this transaction is committed."""
        if self.is_in_transaction:
            self._upkeep[upkeep] = None
        else:
            with suppress(StoreError):
                upkeep(self)

    @contextmanager
    def claim(self, name: str, taken: str) -> Iterator[None]:
        """Hold a lock that dies with this process, or raise `taken` if another holds it."""
        with self._driver.claim(name) as is_ours:
            if not is_ours:
                raise StoreError(taken)
            yield

    @property
    def has_outlines(self) -> bool:
        return not self._is_behind or self._version() == len(MIGRATIONS)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # Damage can show as rows that contradict each other, and so as an error of any kind.
        is_odd = isinstance(error, Exception) and not isinstance(error, BakeoffError)
        damage = self._driver.damage() if is_odd else None
        self.close()
        if damage:
            raise damage from error

    def _use(self, driver: Driver) -> None:
        self._driver, self.tally_every = driver, driver.tally_every
        self.query, self.insert = driver.query, driver.insert
        self.stream, self.each = driver.stream, driver.each
        self.wait_for_locks, self.after_copy = driver.wait_for_locks, driver.after_copy
        self.hurry, self.close = driver.hurry, driver.close

    def _version(self) -> int:
        version = self._driver.version()
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer bakeoff (schema {version}; this one reads up "
                f"to {len(MIGRATIONS)}). Upgrade bakeoff; the store was not touched."
            )
        return version

    def _migrate(self) -> None:
        self._driver.migrating()
        with self.transaction():  # of processes that start together, the first does it all
            if steps := MIGRATIONS[self._version() :]:
                self._driver.migrate((each for step in steps for each in step), len(MIGRATIONS))

    def _try_to_migrate(self, patience: float) -> None:
        """Everything works without outlines, so a read-only or busy store is left as it is."""
        self.wait_for_locks(min(patience, _BRIEF_S))
        try:
            self._migrate()
        except StoreError:
            self._is_behind = True
        self.wait_for_locks(patience)


def _may_exist(path: Path) -> bool:
    """A store in a folder that cannot be entered must not read as an empty one."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _postgres(address: Address, patience: float) -> Driver:
    try:
        from bakeoff.store.postgres import Postgres
    except ImportError:
        raise missing_extra("A PostgreSQL store", "postgres") from None
    return Postgres(address, patience)
