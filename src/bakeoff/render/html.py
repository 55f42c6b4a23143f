"""Writing a layout as HTML that takes its colours from the page or notebook around it."""

from collections.abc import Iterator
from html import escape

from bakeoff.render.blocks import Block, Layout, Line, Quote, Whisker
from bakeoff.render.text import printable

_STYLE = """<style>
.bakeoff { font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
.bakeoff p { margin: .45em 0; }
.bakeoff table { border-collapse: collapse; margin: 1em 0; font-size: inherit; }
.bakeoff table tr, .bakeoff table tbody tr:nth-child(odd) { background: none; }
.bakeoff th, .bakeoff td { padding: .35em .75em; border-bottom: 1px solid #8883; }
.bakeoff th { font-weight: 600; border-bottom-color: #8889; }
.bakeoff table .name { text-align: left; }
.bakeoff table .number { text-align: right; white-space: nowrap; }
.bakeoff pre { margin: 0 0 .6em; padding: .5em .75em; background: #8881; white-space: pre-wrap; }
.bakeoff .title { font-size: 1.1em; margin-top: 1em; }
.bakeoff .title, .bakeoff .first, .bakeoff p.good, .bakeoff p.unsure, .bakeoff p.bad {
  font-weight: 600; }
.bakeoff .good { color: #1f9254; }
.bakeoff .unsure { color: #b57600; }
.bakeoff .bad { color: #dc4040; }
.bakeoff .quiet { opacity: .7; }
.bakeoff .whisker { position: relative; width: 150px; height: 10px; }
.bakeoff .whisker * { position: absolute; background: #3b82f6; border-radius: 5px; }
.bakeoff .whisker i { top: 4px; height: 2px; }
.bakeoff .whisker b { width: 10px; height: 10px; margin-left: -5px; }
</style>
"""
_HEAD = """<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>bakeoff</title>
<body style="margin: 2em">
"""


def write(layout: Layout, whole_page: bool) -> Iterator[str]:
    # The two classes keep a notebook from typesetting "$1 ... $2" as mathematics.
    yield _HEAD + _STYLE if whole_page else _STYLE
    yield '<div class="bakeoff tex2jax_ignore mathjax_ignore">'
    for group in layout:
        yield from map(_block, group if isinstance(group, list) else [group])
    yield "</div>\n"


def _text(text: str) -> str:
    return escape(printable(text))


def _block(block: Block) -> str:
    if isinstance(block, Line):
        return f'<p class="{block.tone}">{_text(block.text)}</p>\n'
    if isinstance(block, Quote):
        body = f"<pre>{_text(block.text)}</pre>" if block.text else ""
        return f'<p class="{block.tone}">{_text(block.label)}</p>{body}\n'
    head = "".join(f'<th class="{c.kind}">{_text(c.head)}</th>' for c in block.columns)
    rows = [
        f'<tr class="{"first" if place == block.highlight else ""}">'
        + "".join(
            f'<td class="{c.kind} {c.tone}">{_cell(c.cells[place])}</td>' for c in block.columns
        )
        + "</tr>\n"
        for place in range(len(block.columns[0].cells))
    ]
    return f"<table><thead><tr>{head}</tr></thead><tbody>\n{''.join(rows)}</tbody></table>\n"


def _cell(cell: str | Whisker) -> str:
    if isinstance(cell, str):
        return _text(cell)
    return (
        f'<div class="whisker"><i style="left:{cell.low:.1%};width:{cell.high - cell.low:.1%}"></i>'
        f'<b style="left:{cell.middle:.1%}"></b></div>'
    )
