"""What `bakeoff.toml` can set."""

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta

Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Policy: TypeAlias = Literal["thompson", "wilson", "champion"]


class Weights(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The parts of the composite. They are scaled to add up to 1."""

    success: Annotated[float, Meta(ge=0, le=1e9)] = 0.6
    rating: Annotated[float, Meta(ge=0, le=1e9)] = 0.2
    tokens: Annotated[float, Meta(ge=0, le=1e9)] = 0.2

    def __post_init__(self) -> None:
        if not self.success + self.rating + self.tokens:
            raise ValueError("must not all be 0")


class TestSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How an experiment splits traffic, and what counts as better."""

    fraction: Share = 0.1
    min_samples: Annotated[int, Meta(ge=1)] = 50
    threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    window: Annotated[float, Meta(gt=0, le=1e9)] = 3600
    missing: Share = 0
    metric: Literal["success", "rating"] = "success"
    ramp: bool = False
    auto_promote: bool = False


class BoardSettings(TestSettings, frozen=True, kw_only=True):
    """The settings of one live board, with the defaults for its experiments."""

    enabled: bool = True
    weights: Weights = Weights()
    token_scale: Annotated[float, Meta(gt=0)] = 10_000
    policy: Policy | None = None
    fallback: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 60
    synchronous: Literal["normal", "full"] = "normal"
    prompts: list[dict[str, Any]] = []
