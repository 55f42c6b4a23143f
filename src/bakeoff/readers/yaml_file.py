"""YAML, read so that no text changes on the way in."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.readers.files import MAX_DEPTH, read_text, too_deep
from bakeoff.readers.items import items_of
from bakeoff.records.errors import InputError
from bakeoff.records.fields import Fields

MAX_ALIASED_VALUES = 1_000_000

_CHARACTERS_PER_VALUE = 100
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?(e[-+][0-9]+)?")
_HARMLESS_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map"))}


def read_yaml(path: Path) -> Any:
    """The file's one document as JSON-like values, or None if the file is empty."""
    import yaml

    text = read_text(path)
    try:
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return _Builder(path, events).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}: invalid YAML ({error.problem}). "
            "Indent with spaces, and put text that holds punctuation in quotes."
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.partition(chr(error.character))[0].count("\n") + 1
        raise InputError(
            f"{path}, line {line}: YAML forbids this control character. "
            f'Write it as "\\u{error.character:04x}", in double quotes.'
        ) from None


def read_yaml_rows(path: Path) -> Iterator[tuple[str, Fields]]:
    return items_of(read_yaml(path), path)


def _plain_value(text: str) -> Any:
    if _JSON_SCALAR.fullmatch(text) and json.dumps(value := json.loads(text)) == text:
        return value
    return text


class _Node(NamedTuple):
    """A value, with the size and height that it has once aliases are written out."""

    value: Any
    size: int
    height: int


class _Builder:
    """Builds from parser events, because PyYAML's own composer recurses without a limit."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path = path
        self.events = events
        self.anchors: dict[str, _Node] = {}
        self.aliased = 0

    def document(self) -> Any:
        value = None
        for event in self.events:
            if _kind(event) != "DocumentStart":
                continue
            following = self.node(next(self.events), 0).value
            if following == "":
                continue
            if value is not None:
                raise self.refuse(event, "a second document starts. Keep one in each file.")
            value = following
        return value

    def node(self, event: Any, depth: int) -> _Node:
        kind = _kind(event)
        if kind == "Alias":
            return self.alias(event, depth)
        if event.tag not in _HARMLESS_TAGS:
            raise self.refuse(event, f"tag {event.tag!r} is not read. Remove it, or quote it.")
        if kind == "Scalar":
            is_plain = not event.style and event.tag is None
            value = _plain_value(event.value) if is_plain else event.value
            node = _Node(value, 1 + len(event.value) // _CHARACTERS_PER_VALUE, 0)
        else:
            node = self.collection(event, depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def alias(self, event: Any, depth: int) -> _Node:
        node = self.anchors.get(event.anchor)
        if node is None:
            raise self.refuse(event, f"*{event.anchor} names no earlier anchor. Quote it if text.")
        self.aliased += node.size
        if self.aliased > MAX_ALIASED_VALUES:
            raise self.refuse(
                event, f"aliases repeat more than {MAX_ALIASED_VALUES:,} values. Use fewer."
            )
        if depth + node.height > MAX_DEPTH:
            raise too_deep(self.where(event))
        return node

    def collection(self, start: Any, depth: int) -> _Node:
        if depth > MAX_DEPTH:
            raise too_deep(self.where(start))
        events, nodes = [], []
        while _kind(event := next(self.events)) not in ("SequenceEnd", "MappingEnd"):
            events.append(event)
            nodes.append(self.node(event, depth))
        values = [node.value for node in nodes]
        return _Node(
            self.mapping(events, values) if _kind(start) == "MappingStart" else values,
            1 + sum(node.size for node in nodes),
            1 + max((node.height for node in nodes), default=0),
        )

    def mapping(self, events: list[Any], values: list[Any]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event, key, value in zip(events[::2], values[::2], values[1::2], strict=True):
            if isinstance(key, dict | list):
                raise self.refuse(event, "a key must be text. Quote text that starts with {{.")
            name = key if isinstance(key, str) else json.dumps(key)
            if name in own:
                raise self.refuse(event, f"key {name!r} appears twice. Remove or rename one.")
            if name == "<<" and not getattr(event, "style", None):
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise self.refuse(event, "<< merges only mappings. Give it an *alias.")
                    merged = other | merged
            else:
                own[name] = value
        return merged | own

    def where(self, event: Any) -> str:
        return f"{self.path}, line {event.start_mark.line + 1}"

    def refuse(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self.where(event)}: {problem}")


def _kind(event: Any) -> str:
    """An event's class by name, so that PyYAML is imported only when a file is read."""
    return type(event).__name__.removesuffix("Event")
