"""What boards and variants may be called."""

from bakeoff.records.errors import InputError

GENERIC = "generic"
_LONGEST = 200


def checked_name(kind: str, name: object, forbidden: str = "") -> str:
    """The name, if it can be typed on a command line and stand in a table."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A {kind} must be a non-empty string, not {name!r}.")
    if len(name) > _LONGEST or not name.isprintable():
        raise InputError(
            f"The {kind} {name[:60]!r} must be at most {_LONGEST} printable characters on one line."
        )
    for mark in forbidden:
        if mark in name:
            raise InputError(f"The {kind} {name!r} cannot contain {mark!r}.")
    return name


def role_board_name(name: object) -> str:
    """A board's name, or `board/role`. The empty role is the generic one."""
    board, is_role, role = checked_name("board name", name).partition("/")
    checked_board_name(board)
    return f"{board}/{checked_name('role', role or GENERIC, forbidden='@/')}" if is_role else board


def checked_board_name(name: object) -> str:
    """`@` picks a run and `/` a role, so a board's own name holds neither."""
    return checked_name("board name", name, forbidden="@/")
