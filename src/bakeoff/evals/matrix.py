"""Expanding an eval to its variants: prompts x models, then functions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from bakeoff.backends.providers import Endpoint
from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.cells import Variant
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.models import as_model, model_variant
from bakeoff.evals.options import Selection
from bakeoff.evals.prompts import Prompt
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.model import Model
from bakeoff.records.names import checked_name
from bakeoff.records.validation import listed, selected

DEFAULT_BACKEND = "api"


class Matrix(NamedTuple):
    """`endpoints` holds, by variant name, those that the default backend has yet to connect."""

    variants: list[Variant]
    prompts: dict[str, Prompt]
    endpoints: dict[str, Endpoint]


async def expand(declared: Declaration, selection: Selection, ctx: Context) -> Matrix:
    backend = backend_of(declared, selection)
    models: Mapping[str, Model | None] = await _models(declared, selection, ctx)
    sources = declared.prompt_sources()
    names = selected("prompt", selection.prompts, filter(None, sources)) or list(sources)
    if models and not sources:
        raise InputError(f"Eval {declared.name!r} has models but no `prompt` to send them.")
    if sources and not models:
        if backend is None:
            raise InputError(f"Eval {declared.name!r} has a prompt but no `models` to send it to.")
        models = {"": None}
    variants: list[Variant] = []
    endpoints: dict[str, Endpoint] = {}
    for label, model in models.items():
        for prompt in names:
            name = checked_name(
                "variant name", ":".join(filter(None, (label, prompt))) or "dispatch"
            )
            variants.append(model_variant(name, model, prompt, backend, endpoints))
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


def backend_of(declared: Declaration, selection: Selection) -> Callback | None:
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
