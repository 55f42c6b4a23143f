"""The harness axis of the matrix, and getting its agents ready before any of them is paid."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from bakeoff.backends.agents.agent import Agent, version_of
from bakeoff.backends.agents.routes import ADAPTERS, Pair
from bakeoff.backends.sandbox.running import on_thread
from bakeoff.evals.callbacks import Callback
from bakeoff.evals.cells import Variant
from bakeoff.evals.options import DEFAULT_BACKEND
from bakeoff.records.encoding import digest
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.harness import Harness
from bakeoff.records.model import Model
from bakeoff.records.names import checked_name
from bakeoff.records.validation import listed, validated

if TYPE_CHECKING:
    from bakeoff.backends.agents.workshop import Workshop


def harnesses_of(declared: Any, asked: Any, has_backend: bool) -> dict[str, Harness | None]:
    """By label; None is the model on its own. A name that is asked for keeps its declared settings.

    A backend of the user's may know harnesses by any name.
    """
    own = _labelled(declared, {})
    chosen = own if asked is None else _labelled(asked, own)
    for harness in chosen.values():
        if not (has_backend or harness.command or harness.name in (*ADAPTERS, DEFAULT_BACKEND)):
            known = dict.fromkeys([*ADAPTERS, DEFAULT_BACKEND, *own.keys() - {harness.name}])
            raise unknown("harness", harness.name, known)
    return {
        label: None if harness.name == DEFAULT_BACKEND and not harness.command else harness
        for label, harness in chosen.items()
    }


def _labelled(given: Any, own: Mapping[str, Harness]) -> dict[str, Harness]:
    labelled: dict[str, Harness] = {}
    for each in listed([given] if isinstance(given, Harness | Mapping) else given or (), own):
        harness = own[each] if isinstance(each, str) and each in own else _as_harness(each)
        label = checked_name("harness name", harness.label or harness.name)
        if labelled.setdefault(label, harness) != harness:
            raise InputError(f"Two harnesses are called {label!r}. Give one a `label`.")
    return labelled


def _as_harness(given: Any) -> Harness:
    if isinstance(given, list | tuple):
        raise InputError(f"A command needs a name: Harness(NAME, {list(given)!r:.60}).")
    fields = asdict(given) if isinstance(given, Harness) else given
    fields = dict(fields) if isinstance(fields, Mapping) else {"name": given}
    for name in ("command", "args"):
        if isinstance(fields.get(name), list | tuple):  # of paths and numbers too
            fields[name] = list(map(str, fields[name]))
    harness = validated(fields, Harness, f"Harness {fields.get('name')!r}", "setting")
    if not all(name.isidentifier() and name.isascii() for name in harness.env):
        raise InputError(f"Harness {harness.name!r}: env holds the names of variables, not values.")
    return harness


def obstacle(harness: Harness | None, model: Model | None) -> str | None:
    if harness is None:
        return None if model else f"{DEFAULT_BACKEND} needs a model"
    return Pair(harness, model).obstacle()


def agent_variant(name: str, harness: Harness, model: Model | None, prompt: str) -> Variant:
    """It has no function until it is `started`."""
    endpoint = Pair(harness, model).endpoint()
    asked = None if model is None else endpoint.name if endpoint else model.name
    return Variant(name, None, prompt, model, asked, harness=harness, is_agent=True)


def started(variant: Variant, workshop: "Workshop", timeout: float | None) -> Variant:
    if not (variant.harness and variant.is_agent):
        return variant
    agent = Agent(Pair(variant.harness, variant.model), workshop, timeout)
    return replace(variant, function=Callback(agent, "harness", ("request",)))


async def identities(
    variants: Sequence[Variant], workshop: "Workshop"
) -> dict[str, dict[str, str]]:
    """By variant, what decides its agent's work. Each harness is asked for its version once."""
    pairs = {v.name: Pair(v.harness, v.model) for v in variants if v.harness and v.is_agent}
    harnesses = {digest(pair.harness): pair.harness for pair in pairs.values()}
    asked = [on_thread(partial(version_of, each, workshop)) for each in harnesses.values()]
    versions = dict(zip(harnesses, await asyncio.gather(*asked), strict=True))
    return {
        name: {
            "harness version": versions[digest(pair.harness)],
            "model's address": digest(endpoint.address if (endpoint := pair.endpoint()) else None),
            "sandbox": str(workshop.is_confined),  # which decides what it is permitted
        }
        for name, pair in pairs.items()
    }
