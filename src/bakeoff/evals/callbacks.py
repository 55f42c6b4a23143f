"""Calling users' functions: sync or async, with the arguments that each declares."""

import inspect
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import msgspec

from bakeoff.evals.threads import Threads
from bakeoff.records.errors import InputError
from bakeoff.scorers import BuiltIn

_PLAIN = (str, bool, float, int, dict, list, type(None))


class Context(msgspec.Struct, frozen=True):
    """What a callback gets by declaring `ctx`.

    `state` is what `setup` returned. In a cell, `seed` differs for every case, rep and shot, and is
    the same for every variant; elsewhere it is the run's seed.
    """

    flags: dict[str, Any] = {}
    state: Any = None
    seed: int = 0
    variant: str | None = None
    case_id: str | None = None
    rep: int = 0
    shot: int = 0


class Callback:
    """A function, offered the arguments `usual` if it takes them and `extra` if it needs them."""

    def __init__(
        self, function: Any, role: str, usual: tuple[str, ...], extra: tuple[str, ...] = ()
    ) -> None:
        offered = ", ".join(usual + extra)
        if not callable(function):
            raise InputError(f"{role} must be a function of ({offered}), not {function!r:.60}.")
        self.function: Callable[..., Any] = function
        self.is_built_in = isinstance(function, BuiltIn)
        self.is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
            type(function).__call__
        )
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # some built-ins, such as int, have no signature
            parameters = [inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)]
        names = [parameter.name for parameter in parameters]
        self.wants_ctx = "ctx" in names
        positional = [
            p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.name != "ctx"
        ]
        needed = sum(p.default is p.empty or p.name in extra for p in positional)
        by_name = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty}
        if needed > len(usual + extra) or by_name - {"ctx"}:
            given = ", ".join([*usual, *extra, "ctx"])
            raise InputError(f"{role} takes ({', '.join(names)}), but is given only ({given}).")
        takes_any = any(p.kind is p.VAR_POSITIONAL for p in parameters)
        self._count = max(needed, len(usual) if takes_any else min(len(usual), len(positional)))
        ctx_at = names.index("ctx") if self.wants_ctx else self._count
        self._ctx_at = ctx_at if ctx_at < self._count and not takes_any else None

    async def call(
        self,
        threads: Threads | None,
        args: tuple[Any, ...],
        ctx: Context | None,
        waits: list[float] | None = None,
    ) -> Any:
        """A blocking function runs on one of the `threads`, or on this one if there are none.

        The seconds lost in handing it over and back are added to `waits`.
        """
        function, args = self.function, args[: self._count]
        if self._ctx_at is not None:
            args = (*args[: self._ctx_at], ctx, *args[self._ctx_at :])
        elif self.wants_ctx:
            function = partial(function, ctx=ctx)
        if self.is_async or self.is_built_in or threads is None:
            result = function(*args)
        else:
            start = perf_counter()
            result, error, seconds = await threads.submit(function, args)
            if waits is not None:
                waits.append(perf_counter() - start - seconds)
            if error:
                raise error
        if self.is_async or (type(result) not in _PLAIN and inspect.isawaitable(result)):
            return await result
        return result
