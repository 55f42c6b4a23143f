"""The most that each call can cost, which a budget must know."""

import math
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from bakeoff.backends.ceilings import tariff_of
from bakeoff.backends.providers import Endpoint
from bakeoff.evals.cells import Variant
from bakeoff.records.errors import InputError
from bakeoff.records.model import Message

MaxCharge = float | Mapping[str, float] | None


def declared_charge(variant: Variant, max_charge: MaxCharge) -> float | None:
    """By the variant's name or its model's, if `max_charge` is a mapping."""
    most: object = max_charge
    if isinstance(max_charge, Mapping):
        most = max_charge.get(
            variant.name, max_charge.get(variant.model.name if variant.model else "")
        )
    if most is not None and not (isinstance(most, int | float) and 0 <= most < math.inf):
        raise InputError(f"max_charge is the most that one call costs, in USD, not {most!r}.")
    return most


def with_ceilings(
    variants: Sequence[Variant], endpoints: Mapping[str, Endpoint], max_charge: MaxCharge
) -> list[Variant]:
    """A function that declares no charge is taken to be free, unless it then reports a cost."""

    def ceiling(variant: Variant) -> Callable[[list[Message]], float] | None:
        most, endpoint = declared_charge(variant, max_charge), endpoints.get(variant.name)
        if endpoint:
            tariff = tariff_of(endpoint)
            if most is None or not tariff.tiers:
                return tariff.ceiling
            return lambda messages: tariff.most_cost(messages) or most
        if most is None and variant.prompt is not None:
            raise InputError(
                f"A budget needs the most that a call to {variant.name} can cost, and bakeoff does "
                "not make those calls. Give the eval a `max_charge`, in USD a call."
            )
        return None if most is None else lambda _: most

    return [replace(variant, ceiling=ceiling(variant)) for variant in variants]
