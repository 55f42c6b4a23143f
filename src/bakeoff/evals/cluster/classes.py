"""What cloudpickle gets wrong about a class that travels without its module."""

import inspect
from contextlib import suppress
from types import MemberDescriptorType, new_class
from typing import Any, get_type_hints

import msgspec

_STRUCT_OPTIONS = (
    "frozen eq order array_like gc repr_omit_defaults omit_defaults forbid_unknown_fields tag "
    "tag_field weakref dict cache_hash"
)


def complete(kind: type) -> None:
    """Pydantic leaves a forward reference until first use, and then looks in the module."""
    if vars(kind).get("__pydantic_complete__") is False and hasattr(kind, "model_rebuild"):
        kind.model_rebuild(raise_errors=False)


def mended(kind: type, reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """cloudpickle's recipe: a bare class is made, and then given its attributes."""
    make, arguments, (attributes, slots), *rest = reduced
    attributes.pop("__msgspec_cache__", None)
    if own := attributes.get("__annotations__"):
        with suppress(Exception):  # a name that only a type checker sees
            hints = get_type_hints(kind, include_extras=True)
            attributes["__annotations__"] = {name: hints[name] for name in own}
    if issubclass(kind, msgspec.Struct):
        make, arguments = _bare_struct, _struct_arguments(kind)
        attributes = {
            name: value
            for name, value in attributes.items()
            if not (name.startswith("__struct_") or isinstance(value, MemberDescriptorType))
        }
    return make, arguments, (attributes, slots), *rest


def _struct_arguments(kind: Any) -> tuple[Any, ...]:
    config, own = kind.__struct_config__, inspect.get_annotations(kind)
    options = {name: getattr(config, name) for name in _STRUCT_OPTIONS.split()}
    parameters = inspect.signature(kind).parameters
    fields = [field for field in msgspec.structs.fields(kind) if field.name in own]
    options["kw_only"] = any(parameters[f.name].kind.name == "KEYWORD_ONLY" for f in fields)
    specs = [(f.name, f.encode_name, f.default, f.default_factory) for f in fields]
    generic = vars(kind).get("__orig_bases__", kind.__bases__)
    return kind.__name__, generic, specs, options, "__post_init__" in vars(kind)


def _bare_struct(
    name: str, bases: tuple[Any, ...], specs: list[Any], options: dict[str, Any], has_hook: bool
) -> type:
    """A Struct's fields and its hook are fixed as it is made. Their types are read later."""
    namespace: dict[str, Any] = {"__annotations__": {spec[0]: Any for spec in specs}}
    for field, encoded, default, factory in specs:
        namespace[field] = msgspec.field(name=encoded, default=default, default_factory=factory)  # type: ignore[call-overload]
    kind: type
    if has_hook:
        namespace["__post_init__"] = lambda self: vars(kind)["__post_init__"](self)
    kind = new_class(name, bases, options, lambda body: body.update(namespace))
    return kind
