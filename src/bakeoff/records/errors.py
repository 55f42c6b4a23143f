"""What can go wrong, sorted by whose doing it is."""

import difflib
from collections.abc import Iterable


class BakeoffError(Exception):
    """An error whose message is all that the user needs: the thing, the place, the way out."""


class InputError(BakeoffError, ValueError):
    """Bad usage or bad input."""


class StoreError(BakeoffError):
    """The store could not be opened, read or written."""


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is not among those on offer."""
    names = [str(each) for each in known]
    message = f"{where}{': ' if where else ''}unknown {kind} {name!r}."
    if not names:
        return InputError(f"{message} There are none.")
    if close := difflib.get_close_matches(str(name), names[:1000], n=1):
        message += f" Did you mean {close[0]!r}?"
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return InputError(f"{message} Choose from: {', '.join(names[:10])}{more}.")
