"""The variants of a live board, and a request's assignment to one."""

from typing import Any

import msgspec

from bakeoff.records.model import Message


class LiveVariant(msgspec.Struct, frozen=True, kw_only=True):
    """A variant with its system prompt, which is the role's default where it `inherits`.

    One that came from an eval also has its `model_settings`, and its `messages` as templates. A
    variant that has outcomes but was never `registered` has only its id. A default is `pinned` if
    it was asked for, and did not just come first.
    """

    id: str
    name: str = ""
    role: str | None = None
    prompt: str = ""
    inherits: bool = False
    default: bool = False
    pinned: bool = False
    model: str | None = None
    model_settings: dict[str, Any] | None = None
    messages: list[Message] | None = None
    registered: bool = True


class Assignment(msgspec.Struct, frozen=True):
    """The variant that one request should use, and the probability with which it was chosen.

    `reason` is experiment, thompson, wilson, champion, disabled, or fallback (the store failed).
    """

    id: str
    variant: str
    prompt: str
    probability: float
    reason: str
    key: str | None = None
    model: str | None = None
    model_settings: dict[str, Any] | None = None
    messages: list[Message] | None = None
