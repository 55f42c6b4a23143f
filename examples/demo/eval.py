"""Which "did you mean" algorithm best recovers a mistyped module name?

Each case is the name of a standard-library module with two or three random typing errors.
"""

import difflib
import random
import string
import sys

import bakeoff

NAMES = sorted(name for name in sys.stdlib_module_names if name.isalpha() and len(name) > 3)


def mistyped(name: str, errors: int, chance: random.Random) -> str:
    for _ in range(errors):
        at, letter = chance.randrange(len(name)), chance.choice(string.ascii_lowercase)
        before, here, after = name[:at], name[at], name[at + 1 :]
        slips = [after, letter + after, here + letter + after, after[:1] + here + after[1:]]
        name = before + chance.choice(slips)
    return name


def same_start(case: dict[str, str]) -> str:
    def shared(name: str) -> int:
        pairs = list(zip(name, case["typed"], strict=False))
        return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))

    return max(NAMES, key=shared)


def shared_bigrams(case: dict[str, str]) -> str:
    def bigrams(word: str) -> set[tuple[str, str]]:
        return set(zip(f"^{word}", f"{word}$", strict=True))

    typed = bigrams(case["typed"])
    return max(NAMES, key=lambda name: len(typed & bigrams(name)) / len(typed | bigrams(name)))


def matching_blocks(case: dict[str, str]) -> str:
    return difflib.get_close_matches(case["typed"], NAMES, n=1, cutoff=0)[0]


def edit_distance(case: dict[str, str]) -> str:
    def distance(name: str) -> int:
        costs = list(range(len(name) + 1))
        for row, typed in enumerate(case["typed"], 1):
            above, costs = costs, [row]
            for at, meant in enumerate(name):
                costs.append(min(above[at + 1] + 1, costs[at] + 1, above[at] + (typed != meant)))
        return costs[-1]

    return min(NAMES, key=distance)


chance = random.Random(1)
typos = bakeoff.Eval(
    "typos",
    cases=[
        {"typed": mistyped(name, errors, chance), "meant": name, "errors": errors}
        for errors in (2, 3)
        for name in NAMES
    ],
    variants={
        "same-start": same_start,
        "shared-bigrams": shared_bigrams,
        "difflib": matching_blocks,
        "edit-distance": edit_distance,
    },
    score=bakeoff.scorers.exact("meant"),
    concurrency=1,  # these functions compete for one processor, which would blur their latencies
)
