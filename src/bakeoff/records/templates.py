"""Filling `{{field}}` from a case. What is filled in is never read as a template itself."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bakeoff.records.encoding import as_text
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.fields import Fields

_Filler = Callable[[dict[str, Any]], Any]


class _WholeCase(Fields):
    """`case` in a template. On its own, it stands for a column called "case" if there is one."""


def _shown(value: Any) -> Any:
    if isinstance(value, _WholeCase):
        value = value.get("case", value)
    return value if isinstance(value, jinja2.Undefined) else as_text(value)


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # `case.items` and `case.values` mean the columns, where Jinja would pick dict's methods.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


_environment = _Environment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=_shown
)
_environment.globals.clear()


class Template:
    """Text, or lists and mappings with text in them, to be filled from each case.

    With `keep_types`, text that is one `{{field}}` and nothing else becomes the field's own value.
    """

    def __init__(self, source: Any, where: str, keep_types: bool = False) -> None:
        self._where, self._keep_types = where, keep_types
        self._names: set[str] = set()
        self._single_braces: list[str] = []
        self._fill = self._compiled(source)

    def render(self, fields: Mapping[str, Any], flags: dict[str, Any], case_id: str = "") -> Any:
        values = {name: fields[name] for name in self._names if name in fields}
        if len(values) < len(self._names) or "case" in values:
            values = {"flags": flags, "range": range} | values | {"case": _WholeCase(fields)}
        for name in () if self._names else self._single_braces:
            if name in fields:
                raise InputError(f"{self._where} has {{{name}}}; a field is {{{{{name}}}}}.")
        try:
            return self._fill(values)
        except Exception as error:
            where = f"{self._where}, case {case_id!r}" if case_id else self._where
            missing = re.search(r"^'(.*)' is undefined|_WholeCase .*attribute '(.*)'$", str(error))
            if missing:
                raise unknown("field", missing[1] or missing[2], fields, where) from None
            raise InputError(f"{where}: {error}.") from None

    def _compiled(self, source: Any) -> _Filler:
        if isinstance(source, Mapping):
            parts = [(key, self._compiled(item)) for key, item in source.items()]
            return lambda values: {key: fill(values) for key, fill in parts}
        if isinstance(source, list):
            items = [self._compiled(item) for item in source]
            return lambda values: [fill(values) for fill in items]
        if not isinstance(source, str) or "{" not in source:
            return lambda _: source
        try:
            tree = _environment.parse(source)
            self._names |= jinja2.meta.find_undeclared_variables(tree)
            template = _environment.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{self._where}, line {error.lineno}: {error.message}") from None
        self._single_braces += re.findall(r"\{(\w+)\}", source)
        lone = re.fullmatch(r"\{\{\s*(\w+)\s*\}\}", source) if self._keep_types else None

        def fill(values: dict[str, Any]) -> Any:
            if lone and lone[1] in values:
                return values[lone[1]]
            return "".join(template.root_render_func(template.new_context(values, shared=True)))

        return fill
