"""What can go wrong, sorted by whose doing it is."""

import difflib
from collections.abc import Iterable

from bakeoff.records.model import Reply
from bakeoff.records.numbers import some


class BakeoffError(Exception):
    """An error whose message is all that the user needs: the thing, the place, the way out."""


class InputError(BakeoffError, ValueError):
    """Bad usage or bad input."""


class StoreError(BakeoffError):
    """The store could not be opened, read or written."""


class ConnectionLost(StoreError):
    """The store went away during a statement, which may or may not have taken effect."""


def placed(where: str, problem: str) -> str:
    return f"{where}: {problem}" if where else problem


def suggestion(name: object, known: list[str]) -> str:
    """A sentence after a space, or nothing."""
    close = difflib.get_close_matches(str(name), known[:1000], n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is not among those on offer."""
    names = [str(each) for each in known]
    message = placed(where, f"unknown {kind} {name!r}.")
    if not names:
        return InputError(f"{message} There are none.")
    return InputError(f"{message}{suggestion(name, names)} Choose from: {some(names, 10)}.")


class Outage(Exception):
    """A call went wrong through no fault of the variant, so its cell is unmeasured, not wrong.

    A function, a backend or a dispatch may raise it. `retry` says whether calling again soon could
    help, and `retry_after` how many seconds to wait first. `patience` is how many cells in a row
    may end this way before the variant is stopped; with `whole_provider`, every variant on the same
    account stops with it. `spent` is whatever the failed call reported using.
    """

    def __init__(
        self,
        message: str,
        *,
        retry: bool = True,
        retry_after: float | None = None,
        rate_limited: bool = False,
        patience: int = 50,
        whole_provider: bool = False,
        spent: Reply | None = None,
    ) -> None:
        super().__init__(message)
        self.retry = retry
        self.retry_after = retry_after
        self.rate_limited = rate_limited
        self.patience = patience
        self.whole_provider = whole_provider
        self.spent = spent


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(f"{what} needs the extra `{extra}`. In a clone: pip install '.[{extra}]'")
