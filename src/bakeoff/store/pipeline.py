"""A PostgreSQL connection that sends several statements in one round trip.

It drives libpq's pipeline mode through psycopg's `pq` layer, because a cursor, pipelined or not,
costs more in Python than most of the store's statements do on the server.
"""

import selectors
from collections.abc import Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult


class _Statement(NamedTuple):
    sql: bytes
    types: tuple[int, ...]
    values: Sequence[Any]
    formats: Any
    is_repeated: bool


class Pipeline:
    """Its methods raise psycopg's errors."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._connection = psycopg.connect(autocommit=True, **settings)
        self._wire, self._types = self._connection.pgconn, Transformer(self._connection)
        self._wire.enter_pipeline_mode()
        self._socket = getattr(selectors, "PollSelector", selectors.SelectSelector)()
        self._descriptor = self._socket.register(self._wire.socket, selectors.EVENT_READ).fd
        self._queued: list[_Statement] = []
        self._prepared: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._names = 0
        self.longest_silence: float | None = None

    @property
    def is_broken(self) -> bool:
        return self._wire.status != ConnStatus.OK

    def has_hung_up(self) -> bool:
        """A server speaks to an idle connection only to end it."""
        return self.is_broken or bool(self._socket.select(0))

    def add(self, sql: bytes, parameters: Sequence[Any] = (), is_repeated: bool = True) -> None:
        if not parameters:
            self._queued.append(_Statement(sql, (), [], None, is_repeated))
            return
        types = self._types
        values = types.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
        self._queued.append(_Statement(sql, types.types or (), values, types.formats, is_repeated))

    def abandon(self) -> bool:
        """Forget what has not been sent. Whether the server is in a transaction."""
        self._queued = []
        return not self.is_broken and self._wire.transaction_status != TransactionStatus.IDLE

    def send(self) -> list[Any]:
        """Run what has been added. Gives the last statement's rows, or raises the first error."""
        statements, self._queued = self._queued, []
        try:
            prepared = self._write(statements)
            results = self._read()
        except BaseException:  # half an exchange, as after Ctrl-C, would garble every later one
            self.close()
            raise
        for place, key in prepared:
            if results[place].status != ExecStatus.COMMAND_OK:
                del self._prepared[key]
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise _error_in(result)
        last = results[-1]
        if last.command_status == b"ROLLBACK" and statements[-1].sql == b"COMMIT":
            raise psycopg.OperationalError("an earlier error undid the transaction")
        if not last.ntuples:
            return []
        self._types.set_pgresult(last)
        return self._types.load_rows(0, last.ntuples, tuple)

    def close(self) -> None:
        self._socket.close()
        self._connection.close()

    def _write(self, statements: list[_Statement]) -> list[tuple[int, Any]]:
        """Says which of the results will be those of newly prepared statements."""
        wire = self._wire
        prepared: list[tuple[int, Any]] = []
        for place, (sql, types, values, formats, is_repeated) in enumerate(statements):
            if not is_repeated:
                wire.send_query_params(sql, values, types, formats)
                continue
            if (key := (sql, types)) not in self._prepared:
                self._names += 1
                self._prepared[key] = b"s%d" % self._names
                wire.send_prepare(self._prepared[key], sql, types)
                prepared.append((place + len(prepared), key))
            wire.send_query_prepared(self._prepared[key], values, formats)
        wire.pipeline_sync()
        while wire.flush():  # the server may itself be waiting for its answers to be read
            self._socket.modify(self._descriptor, selectors.EVENT_READ | selectors.EVENT_WRITE)
            self._wait()
            self._socket.modify(self._descriptor, selectors.EVENT_READ)
            wire.consume_input()
        return prepared

    def _wait(self) -> None:
        if not self._socket.select(self.longest_silence):
            raise psycopg.OperationalError("the server does not answer")

    def _read(self) -> list[PGresult]:
        wire = self._wire
        results: list[PGresult] = []
        while True:
            while wire.is_busy():
                self._wait()
                wire.consume_input()
            if (result := wire.get_result()) is None:  # between statements, or after the last word
                if self.is_broken:
                    raise psycopg.OperationalError("the server closed the connection")
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return results
            else:
                results.append(result)


def _error_in(result: PGresult) -> psycopg.Error:
    state = result.error_field(DiagnosticField.SQLSTATE) or b""
    is_about_a_value = state.startswith((b"22", b"54"))
    kind = psycopg.DataError if is_about_a_value else psycopg.DatabaseError
    return kind(result.get_error_message())
