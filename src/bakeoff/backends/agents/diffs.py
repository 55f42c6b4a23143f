"""The difference between two trees as a git patch, and back.

git is not used: it reads settings and attributes from the files that it compares, and it matches
context, which no longer matches once a key in it has been redacted.
"""

import base64
import codecs
import difflib
import hashlib
import os
import re
import string
import zlib
from collections.abc import Iterator

from bakeoff.backends.agents.trees import PLAIN, File, Tree
from bakeoff.records.secrets import redact

_NO_NEWLINE = "\n\\ No newline at end of file\n"
_CONTEXT = 3
# Matching lines takes quadratic time at worst, so a longer stretch is replaced whole.
_LONGEST_MATCHED = 3000
_LENGTHS = string.ascii_uppercase + string.ascii_lowercase
_HUNK = re.compile(r"^@@ -(\d+),(\d+) .*\n", re.M)
_Step = tuple[str, int, int, int, int]  # as difflib's opcodes


def diff_of(old: Tree, new: Tree) -> str:
    names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    return "".join(part for name in names for part in _patch(name, old.get(name), new.get(name)))


def patched(tree: Tree, diff: str) -> Tree:
    """Hunks are placed by their line numbers alone."""
    tree = dict(tree)
    for patch in re.split(r"(?m)^diff --git ", diff)[1:]:
        names = patch[: patch.index("\n")]
        name = _unquoted(names[: len(names) // 2])[2:]
        head, *hunks = _HUNK.split(patch)
        mode, data = tree.pop(name, File(PLAIN, b""))
        if "\ndeleted file mode " in head:
            continue
        if changed := re.search(r"^new (?:file )?mode (\d+)", head, re.M):
            mode = changed[1]
        if binary := re.search(r"^GIT binary patch\n.*\n((?:.+\n)+)", head, re.M):
            rows = (base64.b85decode(r[1:])[: _LENGTHS.index(r[0]) + 1] for r in binary[1].split())
            data = zlib.decompress(b"".join(rows))
        elif hunks:
            data = _edited(_lines(data.decode()), hunks).encode()
        tree[name] = File(mode, data)
    return tree


def _patch(name: str, old: File | None, new: File | None) -> Iterator[str]:
    if old and new and old.mode[:3] != new.mode[:3]:  # between a file and a link
        yield from (*_patch(name, old, None), *_patch(name, None, new))
        return
    a, b = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    yield f"diff --git {a} {b}\n"
    if old and new and old.mode != new.mode:
        yield f"old mode {old.mode}\nnew mode {new.mode}\n"
    elif only := (None if old and new else old or new):
        yield f"{'new' if new else 'deleted'} file mode {only.mode}\n"
    before, after = old.data if old else b"", new.data if new else b""
    if before == after:
        return
    if _is_text(before) and _is_text(after):
        yield f"--- {a if old else '/dev/null'}\n+++ {b if new else '/dev/null'}\n"
        yield from _hunks(_lines(before.decode()), _lines(after.decode()))
        return
    # Redacted now, since a key cannot be found once it is compressed.
    after = redact(after.decode("latin-1")).encode("latin-1")
    yield f"index {_blob_id(old and before)}..{_blob_id(new and after)}\n"
    yield f"GIT binary patch\nliteral {len(after)}\n"
    packed = zlib.compress(after)
    for start in range(0, len(packed), len(_LENGTHS)):
        row = packed[start : start + len(_LENGTHS)]
        yield f"{_LENGTHS[len(row) - 1]}{base64.b85encode(row, pad=True).decode()}\n"
    yield "\n"


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for steps in _groups(old, new):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = steps[0], steps[-1]
        spans = ((old_from, old_to - old_from), (new_from, new_to - new_from))
        yield "@@ -{} +{} @@\n".format(*(f"{at + bool(count)},{count}" for at, count in spans))
        for kind, old_from, old_to, new_from, new_to in steps:
            lines = [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += [] if kind == "equal" else ["+" + line for line in new[new_from:new_to]]
            yield from (line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


def _groups(old: list[str], new: list[str]) -> list[list[_Step]]:
    """The steps of each hunk. Only what lies between the shared start and end is matched."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    old_end, new_end = len(old) - end, len(new) - end
    groups: list[list[_Step]] = [[("replace", start, old_end, start, new_end)]]
    if max(old_end, new_end) - start <= _LONGEST_MATCHED:
        matcher = difflib.SequenceMatcher(None, old[start:old_end], new[start:new_end])
        groups = [
            [(kind, a + start, b + start, c + start, d + start) for kind, a, b, c, d in steps]
            for steps in matcher.get_grouped_opcodes(_CONTEXT)
        ]
    first, more = max(start - _CONTEXT, 0), min(end, _CONTEXT)
    groups[0].insert(0, ("equal", first, start, first, start))
    groups[-1].append(("equal", old_end, old_end + more, new_end, new_end + more))
    return groups


def _shared(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _edited(old: list[str], hunks: list[str]) -> str:
    new: list[str] = []
    at = 0
    for first, count, body in zip(hunks[::3], hunks[1::3], hunks[2::3], strict=True):
        start = int(first) - (count != "0")
        new += old[at:start]
        at, mark = start, ""
        for line in _lines(body):
            if line[0] == "+":
                new.append(line[1:])
            elif line[0] == " ":
                new.append(old[at])
            elif line[0] == "\\" and mark == "+":
                new[-1] = new[-1][:-1]
            mark = line[0]
            at += mark in " -"
    return "".join(new + old[at:])


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _is_text(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def _blob_id(data: bytes | None) -> str:
    if data is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _quoted(name: str) -> str:
    if name.isprintable() and not re.search(r'["\\]', name):
        return name
    escaped = re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%03o" % odd[0][0], os.fsencode(name))
    return f'"{escaped.decode()}"'


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(name[1:-1], "unicode_escape").encode("latin-1"))
