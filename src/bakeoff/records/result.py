"""What every result can do: become JSON, and show itself."""

from typing import Any

import msgspec


class Shown(msgspec.Struct):
    """A result that prints as a table in a terminal and in a notebook."""

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data

    def render(self, format: str = "table") -> str:
        """This result as a table, or as markdown, json, csv or html."""
        from bakeoff.render.formats import render

        return "".join(render(self, format))

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("notebook")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.render())
