"""What a model's tokens cost. Rates are looked up once, offline, and then only multiplied."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bakeoff.backends.providers import Endpoint
from bakeoff.records.model import Reply


class Rates(NamedTuple):
    """USD per million tokens, for prompts of more than `above` tokens."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    hour_long_cache_write: float


def rates_of(endpoint: Endpoint) -> list[Rates]:
    """The model's rates, for the longest prompts first. Empty if they are unknown."""
    if price := endpoint.model.price:
        read, write = price[2:] or (price[0], price[0])
        return [Rates(-1, price[0], price[1], read, write, write)]
    return _listed(endpoint.name, endpoint.price_list) if endpoint.price_list else []


def cost_of(reply: Reply, tiers: list[Rates], hour_long_writes: int = 0) -> float | None:
    if not tiers or reply.input_tokens is None or reply.output_tokens is None:
        return None
    rates = next(tier for tier in tiers if reply.input_tokens > tier.above)
    read, written = reply.cache_read_tokens or 0, reply.cache_write_tokens or 0
    hour_long_writes = min(hour_long_writes, written)
    return (
        (reply.input_tokens - read - written) * rates.input
        + read * rates.cache_read
        + (written - hour_long_writes) * rates.cache_write
        + hour_long_writes * rates.hour_long_cache_write
        + reply.output_tokens * rates.output
    ) / 1e6


def _listed(name: str, provider: str) -> list[Rates]:
    from genai_prices import Usage, calc_price

    try:
        listed = calc_price(Usage(), name, provider_id=provider).model_price
    except LookupError:
        return []
    if listed.input_mtok is None or listed.output_mtok is None:
        return []
    write = _first(listed.cache_write_mtok, listed.input_mtok)
    prices = [
        listed.input_mtok,
        listed.output_mtok,
        _first(listed.cache_read_mtok, listed.input_mtok),
        write,
        _first(listed.cache_write_1h_mtok, write),
    ]
    starts = {tier.start for price in prices for tier in getattr(price, "tiers", ())}
    return [
        Rates(start, *map(_rate_above(start), prices))
        for start in sorted({-1, *starts}, reverse=True)
    ]


def _first(price: Any, otherwise: Any) -> Any:
    return otherwise if price is None else price


def _rate_above(start: int) -> Callable[[Any], float]:
    def rate(price: Any) -> float:
        reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(price, "base", price))

    return rate
