"""Copying one store to another, whole: SQLite or PostgreSQL, either way."""

from itertools import chain

from bakeoff.records.errors import InputError
from bakeoff.store.database import Database, Location
from bakeoff.store.schema import TABLES


def copy_store(source: Location, destination: Location) -> int:
    """One snapshot of the source, into a store that is new or empty. Gives the number of boards."""
    with Database(source) as old, old.transaction(write=False):
        [(boards,)] = old.query("SELECT count(*) FROM boards")
        if not boards:
            raise InputError(f"Nothing is stored in {old.path}.")
        with Database(destination, create=True) as new, new.transaction():
            if new.query("SELECT 1 FROM boards LIMIT 1"):
                raise InputError(f"{new.path} already holds boards. Copy to a new store.")
            for table in (each for each in TABLES if old.has_outlines or each != "outlines"):
                new.query(f"DELETE FROM {table}")
                rows = old.stream(f"SELECT * FROM {table}")
                if first := next(rows, None):
                    marks = ", ".join("?" * len(first))
                    new.each(f"INSERT INTO {table} VALUES ({marks})", chain([first], rows))
            new.after_copy()
    return int(boards)
