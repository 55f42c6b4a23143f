"""Expanding an eval to its variants: prompts x models, then functions."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from bakeoff.backends.providers import Endpoint, endpoint_of
from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.cells import Variant
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.options import Selection
from bakeoff.evals.prompts import Prompt
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.model import Model
from bakeoff.records.names import checked_name
from bakeoff.records.validation import listed, selected, validated

DEFAULT_BACKEND = "api"


class Matrix(NamedTuple):
    """`endpoints` holds, by variant name, those that the default backend has yet to connect."""

    variants: list[Variant]
    prompts: dict[str, Prompt]
    endpoints: dict[str, Endpoint]

    async def connected(self, stack: AsyncExitStack) -> list[Variant]:
        if not self.endpoints:
            return self.variants
        from bakeoff.backends.api import ModelApi, open_session

        session = await stack.enter_async_context(open_session())
        apis = {
            name: Callback(ModelApi(endpoint, session), "backend", ("request",))
            for name, endpoint in self.endpoints.items()
        }
        return [replace(v, function=apis.get(v.name, v.function)) for v in self.variants]


async def expand(declared: Declaration, selection: Selection, ctx: Context) -> Matrix:
    backend = _backend(declared, selection)
    models: Mapping[str, Model | None] = await _models(declared, selection, ctx)
    sources = declared.prompt_sources()
    names = selected("prompt", selection.prompts, filter(None, sources)) or list(sources)
    if models and not sources:
        raise InputError(f"Eval {declared.name!r} has models but no `prompt` to send them.")
    if sources and not models:
        if backend is None:
            raise InputError(f"Eval {declared.name!r} has a prompt but no `models` to send it to.")
        models = {"": None}
    variants, endpoints = [], {}
    for label, model in models.items():
        endpoint = endpoint_of(model) if model and backend is None else None
        for prompt in names:
            name = checked_name(
                "variant name", ":".join(filter(None, (label, prompt))) or "dispatch"
            )
            asked = endpoint.name if endpoint else model.name if model else None
            account = endpoint and f"{endpoint.address} {endpoint.key_variable}"
            variants.append(Variant(name, backend, prompt, model, asked, account))
            if endpoint:
                endpoints[name] = endpoint
    variants += [Variant.of(name, function) for name, function in declared.variants.items()]
    for name, count in Counter(variant.name for variant in variants).items():
        if count > 1:
            raise InputError(f"Two variants are called {name!r}. Give one another name or label.")
    chosen = set(selected("variant", selection.variants, (v.name for v in variants)))
    if not chosen:
        raise InputError(
            f"Eval {declared.name!r} has nothing to test: give `models` or `variants`."
        )
    variants = [variant for variant in variants if variant.name in chosen]
    used = {variant.prompt for variant in variants}
    return Matrix(
        variants,
        {name: Prompt(name, sources[name], declared.system) for name in names if name in used},
        {name: endpoint for name, endpoint in endpoints.items() if name in chosen},
    )


def _backend(declared: Declaration, selection: Selection) -> Callback | None:
    """The user's own way to make calls, or None for the default."""
    name = selection.backend or DEFAULT_BACKEND
    if name != DEFAULT_BACKEND and name not in declared.backends:
        raise unknown("backend", name, [DEFAULT_BACKEND, *declared.backends])
    if declared.dispatch is not None:
        if name in declared.backends:
            raise InputError(f"`dispatch` replaces every backend, so {name!r} cannot be chosen.")
        return declared.hook("dispatch")
    if name in declared.backends:
        return Callback(declared.backends[name], f"Backend {name!r}", ("request",))
    return None


async def _models(declared: Declaration, selection: Selection, ctx: Context) -> dict[str, Model]:
    """The models by label. A name on the command line keeps the settings declared for it."""
    given = _listed_models(declared.models)
    if selection.models is not None:
        own = _labelled([as_model(model) for model in given])
        by_label = dict(zip(own, given, strict=False))
        wanted = _listed_models(selection.models, own)
        given = [
            by_label.get(model, model) if isinstance(model, str) else model for model in wanted
        ]
    models, resolver = [], declared.hook("resolve_model")
    for model in given:
        if resolver and isinstance(model, str):
            resolved = as_model(await resolver.call(None, (model,), ctx) or model)
            models.append(replace(resolved, label=resolved.label or model))
        else:
            models.append(as_model(model))
    return _labelled(models)


def _listed_models(models: Any, labels: Iterable[str] = ()) -> list[Any]:
    every = listed([models] if isinstance(models, Model | Mapping) else models or (), labels)
    return [model for place, model in enumerate(every) if model not in every[:place]]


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
    return model


def _labelled(models: Sequence[Model]) -> dict[str, Model]:
    """Models of one name are told apart by the settings in which they differ."""
    labelled = {}
    for model in models:
        label = model.label or model.name
        twins = [other for other in models if (other.label or other.name) == label]
        differing = [
            f"{name}={msgspec.json.encode(getattr(model, name)).decode()}"
            for name in ("temperature", "max_tokens", "params")
            if any(getattr(twin, name) != getattr(model, name) for twin in twins)
        ]
        label += f"({' '.join(differing)})" if differing else ""
        if label in labelled:
            raise InputError(f"Two models are called {label!r}. Give one a `label`.")
        labelled[label] = model
    return labelled
