"""How to read result files that could be read in more than one way."""

import msgspec


class Choices(msgspec.Struct, frozen=True, kw_only=True):
    """`metric`, `task` and `filter` choose among what a file offers; the rest name its columns."""

    metric: str | None = None
    task: str | None = None
    filter: str | None = None
    variant_column: str | None = None
    case_column: str | None = None
    score_column: str | None = None
