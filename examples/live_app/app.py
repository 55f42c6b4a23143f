"""An editor's autocomplete, which tries a new way to suggest names on a share of its requests.

The traffic is a replay of the standard library being typed in. After the first letter of a name,
the app suggests the rest. It succeeds if that is the name that the author went on to write.

    python examples/live_app/app.py
    bakeoff show autocomplete
    bakeoff experiment history autocomplete
"""

import keyword
import sysconfig
import tokenize
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import bakeoff

# Each is given the names so far that start with what was typed, the latest used last.
SUGGESTERS = {"alphabetical": min, "most-recent": lambda names: names[-1]}


def requests() -> Iterator[tuple[list[str], str]]:
    """The names that could be meant, and the one that was."""
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        seen: dict[str, None] = {}
        with path.open("rb") as file:
            for kind, name, *_ in tokenize.tokenize(file.readline):
                if kind == tokenize.NAME and len(name) > 3 and not keyword.iskeyword(name):
                    if names := [each for each in seen if each.startswith(name[0])]:
                        yield names, name
                    seen.pop(name, None)
                    seen[name] = None


def main() -> None:
    board = bakeoff.Board("autocomplete")
    # Safe at every start-up: once this experiment exists, the call changes nothing.
    board.start_experiment(control="alphabetical", challenger="most-recent", ramp=True)

    for served, (names, meant) in enumerate(islice(requests(), 5000), 1):
        assignment = board.route()
        with board.track(assignment) as call:
            call.success = SUGGESTERS[assignment.variant](names) == meant

        status = board.experiment()
        if status.verdict != "collecting":
            break
        if served % 50 == 0:
            print(f"{served:>4}  {status.text}")

    print(f"\n{status}")
    if status.verdict == "promote" and not status.ended:
        print(board.promote().text)
    print(f"The champion is {board.champion()}.")


if __name__ == "__main__":
    main()
