"""A stand-in for a coding agent, so that the example runs with no key. It knows a few edits."""

import sys
from pathlib import Path

# A file, a text in it, its replacement, and whether a hasty agent thinks of it.
EDITS = [
    ("slugs.py", 'title.lower().replace(" ", "-")', '"-".join(words(title.lower()))', True),
    ("slugs.py", "def ", 'import re\n\nwords = re.compile("[a-z0-9]+").findall\n\n\ndef ', True),
    ("averages.py", "values.sort()", "values = sorted(values)", True),
    (
        "averages.py",
        "values[len(values) // 2]",
        "(values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2",
        False,
    ),
    ("paging.py", "items // size", "-(-items // size)", True),
    ("paging.py", "number * size : (number + 1)", "(number - 1) * size : number", False),
]

sys.stdin.read()  # the task, which a real agent would heed
for name, old, new, is_obvious in EDITS:
    file = Path(name)
    if file.exists() and (is_obvious or "--hasty" not in sys.argv):
        file.write_text(file.read_text().replace(old, new))
        print(f"Edited {name}.")
