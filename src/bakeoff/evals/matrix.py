"""Expanding an eval to its variants: harnesses x models x prompts, then functions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from bakeoff.backends.providers import Endpoint
from bakeoff.evals.callbacks import Callback, Context
from bakeoff.evals.cells import Variant
from bakeoff.evals.declaration import Declaration
from bakeoff.evals.models import as_model, model_variant
from bakeoff.evals.options import DEFAULT_BACKEND, Selection
from bakeoff.evals.prompts import Prompt
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.harness import Harness
from bakeoff.records.model import Model
from bakeoff.records.names import checked_name
from bakeoff.records.service import Service
from bakeoff.records.validation import listed, selected


class Matrix(NamedTuple):
    """`endpoints` and `services` hold, by variant name, those that have yet to be connected.

    `left_out` has a sentence for each pair of a harness and a model that cannot work.
    """

    variants: list[Variant]
    prompts: dict[str, Prompt]
    endpoints: dict[str, Endpoint]
    services: dict[str, Service]
    left_out: list[str]


async def expand(declared: Declaration, selection: Selection, ctx: Context) -> Matrix:
    backend = backend_of(declared, selection)
    models: Mapping[str, Model | None] = await _models(declared, selection, ctx)
    sources = declared.prompt_sources()
    names = selected("prompt", selection.prompts, filter(None, sources)) or list(sources)
    harnesses = _harnesses(declared, selection, backend)
    if (models or harnesses) and not sources:
        axis = "models" if models else "harnesses"
        raise InputError(f"Eval {declared.name!r} has {axis} but no `prompt` to send them.")
    if sources and not models:
        if backend is None and not harnesses:
            raise InputError(f"Eval {declared.name!r} has a prompt but no `models` to send it to.")
        models = {"": None}
    variants: list[Variant] = []
    endpoints: dict[str, Endpoint] = {}
    left_out = []
    for (tool, harness), (label, model) in product(
        (harnesses or {"": None}).items(), models.items()
    ):
        if harnesses and backend is None:
            from bakeoff.evals.harnesses import agent_variant, obstacle

            if reason := obstacle(harness, model):
                left_out.append(f"Left out {_name(tool, label)}: {reason}.")
                continue
        for prompt in names:
            name = _name(tool, label, prompt)
            if harness and backend is None:
                variants.append(agent_variant(name, harness, model, prompt))
            else:
                variant = model_variant(name, model, prompt, backend, endpoints)
                variants.append(replace(variant, harness=harness))
    services = {name: each for name, each in declared.variants.items() if isinstance(each, Service)}
    variants += [
        Variant(name, None) if isinstance(each, Service) else Variant.of(name, each)
        for name, each in declared.variants.items()
    ]
    for name, count in Counter(variant.name for variant in variants).items():
        if count > 1:
            raise InputError(f"Two variants are called {name!r}. Give one another name or label.")
    chosen = set(selected("variant", selection.variants, (v.name for v in variants)))
    if not chosen:
        problem = f"Eval {declared.name!r} has nothing to test: give `models` or `variants`."
        raise InputError(" ".join([*left_out, problem]))
    variants = [variant for variant in variants if variant.name in chosen]
    used = {variant.prompt for variant in variants}
    return Matrix(
        variants,
        {name: Prompt(name, sources[name], declared.system) for name in names if name in used},
        {name: endpoint for name, endpoint in endpoints.items() if name in chosen},
        {name: service for name, service in services.items() if name in chosen},
        left_out,
    )


def _name(*parts: str) -> str:
    return checked_name("variant name", ":".join(filter(None, parts)) or "dispatch")


def _harnesses(
    declared: Declaration, selection: Selection, backend: Callback | None
) -> Mapping[str, Harness | None]:
    if not (declared.harnesses or selection.harnesses):
        return {}
    from bakeoff.evals.harnesses import harnesses_of

    return harnesses_of(declared.harnesses, selection.harnesses, backend is not None)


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
