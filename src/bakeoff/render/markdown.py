"""Writing a layout as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from bakeoff.render.blocks import Block, Layout, Line, Quote
from bakeoff.render.text import markdown, printable


def write(layout: Layout) -> Iterator[str]:
    gap = ""
    for group in layout:
        for block in group if isinstance(group, list) else [group]:
            yield f"{gap}{_block(block)}\n"
            gap = "\n"


def _block(block: Block) -> str:
    if isinstance(block, Line):
        text = markdown(block.text)
        if block.tone == "title":
            return f"### {text}"
        return text if block.tone in ("plain", "quiet") else f"**{text}**"
    if isinstance(block, Quote):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        body = f"\n\n{fence}text\n{printable(block.text)}\n{fence}" if block.text else ""
        return f"**{markdown(block.label)}**{body}"
    columns = [each for each in block.columns if each.kind != "picture"]
    lines = [
        _row(markdown(each.head) for each in columns),
        _row("--:" if each.kind == "number" else ":--" for each in columns),
    ]
    for cells in zip(*(each.cells for each in columns), strict=True):
        lines.append(_row(markdown(str(cell)) for cell in cells))
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
