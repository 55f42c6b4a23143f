"""The parts of a run's outline: what is worked out from its cells when it ends, so that readers
need not. Whatever reopens the run drops them."""

import zlib
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from bakeoff.store.database import Database

T = TypeVar("T")


class Outline:
    def __init__(self, db: Database, run_id: int) -> None:
        self._db, self._run_id = db, run_id

    def keep(self, parts: Mapping[str, Any]) -> None:
        with self._db.transaction(only=f"run {self._run_id}"):
            if not self._db.has_outlines:
                return
            self.drop()
            for name, part in parts.items():
                data = msgspec.msgpack.encode(part)
                row = self._run_id, name, zlib.crc32(data), data
                self._db.query("INSERT INTO outlines VALUES (?, ?, ?, ?)", row)

    def drop(self) -> None:
        if self._db.has_outlines:
            self._db.query("DELETE FROM outlines WHERE run_id = ?", (self._run_id,))

    def part(self, name: str, kind: type[T]) -> T | None:
        """None if it is missing or damaged, since the cells can stand in for it."""
        sql = "SELECT checksum, data FROM outlines WHERE run_id = ? AND part = ?"
        rows = self._db.query(sql, (self._run_id, name)) if self._db.has_outlines else []
        for checksum, data in rows:
            if isinstance(data, bytes) and zlib.crc32(data) == checksum:
                return msgspec.msgpack.decode(data, type=kind)
        return None
