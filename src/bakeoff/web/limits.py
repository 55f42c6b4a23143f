"""How much one request may ask for, and how much the server keeps open."""

import re
from itertools import accumulate

BODY_BYTES = 1024 * 1024
NESTING = 32
BATCH = 1000
FLAGS = 16
OPEN_BOARDS = 64

# The closing quote is optional, so that a string that never ends is still read only once.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def is_too_deep(body: bytes) -> bool:
    """Whether JSON nests beyond the limit. It is asked before a parser can run out of stack."""
    if body.count(b"[") + body.count(b"{") <= NESTING:
        return False
    brackets = _STRING.sub(b"", body).translate(None, _NOT_BRACKETS)
    return any(depth > NESTING for depth in accumulate(1 if b in b"[{" else -1 for b in brackets))
