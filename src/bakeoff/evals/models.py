"""From a model as it was declared to a variant that can be called."""

import math
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

from msgspec.structs import asdict, replace

from bakeoff.backends.providers import Endpoint, endpoint_of
from bakeoff.evals.callbacks import Callback
from bakeoff.evals.cells import Variant
from bakeoff.records.errors import InputError
from bakeoff.records.model import Model
from bakeoff.records.names import checked_name
from bakeoff.records.secrets import protect_url
from bakeoff.records.validation import validated


def as_model(given: Any) -> Model:
    """A checked Model from a name, a mapping or a Model."""
    if isinstance(given, Model):
        given = asdict(given)
    fields = given if isinstance(given, Mapping) else {"name": given}
    where = f"Model {fields.get('name')!r}"
    model = validated(fields, Model, where, "setting")
    checked_name("model name", model.name)
    price = model.price
    if price is not None and not (len(price) in (2, 4) and all(0 <= p < math.inf for p in price)):
        raise InputError(f"{where}: price must be (input, output), in USD per million tokens.")
    if model.max_tokens is not None and model.max_tokens < 1:
        raise InputError(f"{where}: max_tokens must be at least 1.")
    if model.api_key_env is not None and not model.api_key_env.isidentifier():
        raise InputError(f"{where}: api_key_env is the name of a variable, not the key itself.")
    if (model.params or {}).get("stream"):
        raise InputError(f"{where}: replies are read whole, so `stream` cannot be set.")
    with suppress(ValueError):  # the default backend refuses a URL that cannot be read
        protect_url(model.base_url or "")
    return model


def model_variant(
    name: str,
    model: Model | None,
    prompt: str,
    backend: Callback | None,
    endpoints: dict[str, Endpoint],
) -> Variant:
    """Without a `backend` of the user's, its endpoint is added to those to be `connected`."""
    if backend or model is None:
        return Variant(name, backend, prompt, model, model.name if model else None)
    endpoint = endpoints[name] = endpoint_of(model)
    account = f"{endpoint.address} {endpoint.key_variable}"
    return Variant(name, None, prompt, model, endpoint.name, account)


async def connected(
    variants: list[Variant], endpoints: Mapping[str, Endpoint], stack: AsyncExitStack
) -> list[Variant]:
    if not endpoints:
        return variants
    from bakeoff.backends.api import ModelApi, open_session

    session = await stack.enter_async_context(open_session())
    apis = {
        name: Callback(ModelApi(endpoint, session), "backend", ("request",))
        for name, endpoint in endpoints.items()
    }
    return [replace(v, function=apis.get(v.name, v.function)) for v in variants]
