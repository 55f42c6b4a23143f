"""Numbers in cells."""

import math
import random

import pytest

from bakeoff import InputError
from bakeoff.readers.values import numbers


def column(*cells, whole=False):
    return numbers(cells, [f"line {n + 2}" for n in range(len(cells))], "t.csv", "score", whole)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["TRUE", "fail", " Pass ", False, "no"], [1, 0, 1, 0, 0]),
        (["85%", "12,5 %"], [0.85, 0.125]),
        (["1,234", "0,5", 2.5], [1.234, 0.5, 2.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234", "2.345,6"], [1234, 2345.6]),
        (["1.234", "2"], [1.234, 2]),
        (["−1\u202f234,5", "1,5E-3"], [-1234.5, 0.0015]),
        (["", "N/A", None, "-", "-inf"], [None, None, None, None, -math.inf]),
    ],
)
def test_a_column_has_one_spelling(cells, expected):
    assert column(*cells) == expected


def test_counts_may_group_thousands():
    assert column("10,000", "1e6", "5.0", whole=True) == [10_000, 1_000_000, 5]


@pytest.mark.parametrize(
    ("cells", "whole", "message"),
    [
        (["7", "1,234"], False, "line 3: score is '1,234', which may have decimals or thousands"),
        (["987", "1.234"], False, "line 3: .* decimals or thousands"),
        (["10.000"], True, "line 2: .* decimals or thousands"),
        (["0,5", "0.5"], False, "line 3: .* with a decimal comma"),
        (["1", "1_000"], False, "line 3: .* not a number"),
        ([[1]], False, "line 2: .* not a number"),
        (["2.5"], True, "not a whole number"),
        (["nan"], True, "not a whole number"),
    ],
)
def test_doubt_gets_a_message(cells, whole, message):
    with pytest.raises(InputError, match=message):
        column(*cells, whole=whole)


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_any_locale_reads_back(marks):
    rng = random.Random(0)
    values = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), 2) for _ in range(300)]
    assert column(*(f"{v:,.2f}".translate(str.maketrans(",.", marks)) for v in values)) == values
