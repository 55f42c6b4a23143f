"""Intervals, ranks and verdicts, against references and in seeded simulations."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bakeoff
from bakeoff.stats.intervals import differences, scores
from bakeoff.stats.ranks import contest

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def standings_of(**columns):
    """None is an unmeasured cell."""
    return bakeoff.rank(
        bakeoff.Outcome(name, str(case), "unmeasured" if score is None else "ok", score)
        for name, column in columns.items()
        for case, score in enumerate(column)
    )


def passes(k, n):
    return [1.0] * k + [0.0] * (n - k)


@pytest.mark.parametrize(("k", "n"), [(17, 20), (850, 1000), (5, 5), (0, 7)])
def test_binary_scores_get_the_agresti_coull_interval(k, n):
    [row] = standings_of(a=passes(k, n)).rows
    centre = (k + 2) / (n + 4)
    half = 1.96 * math.sqrt(centre * (1 - centre) / (n + 4))
    assert row.score == k / n
    assert row.score_low == pytest.approx(max(centre - half, 0))
    assert row.score_high == pytest.approx(min(centre + half, 1))


def test_five_out_of_five_proves_little():
    assert standings_of(a=passes(5, 5)).rows[0].score_low < 0.6


def test_paired_binary_scores_get_the_bonett_price_interval():
    a, b = np.array([[1] * 12 + [0] * 4 + [1] * 24]), np.array([[0] * 12 + [1] * 4 + [1] * 24])
    p, q = 13 / 42, 5 / 42
    half = 1.96 * math.sqrt((p + q - (p - q) ** 2) / 42)
    low, high = differences(a, b).interval()
    assert (low.item(), high.item()) == pytest.approx((p - q - half, p - q + half))


@pytest.mark.parametrize("n", [10, 30, 100, 500])
@pytest.mark.parametrize("mean", [0.03, 0.3, 0.5, 0.85, 0.97])
@pytest.mark.parametrize("kind", ["binary", "graded", "reps"])
def test_score_intervals_cover_at_least_93_percent(n, mean, kind):
    rng = np.random.default_rng(n)
    ease = rng.beta(2 * mean, 2 * (1 - mean), (4000, n))
    drawn = {"graded": ease, "binary": rng.binomial(1, ease), "reps": rng.binomial(3, ease) / 3}
    low, high = scores(drawn[kind]).interval()
    assert ((low <= mean) & (mean <= high)).mean() >= 0.93


@pytest.mark.parametrize("n", [10, 30, 200])
@pytest.mark.parametrize(("wins", "losses"), [(0.02, 0.0), (0.1, 0.1), (0.3, 0.1), (0.6, 0.05)])
def test_difference_intervals_cover_at_least_93_percent(n, wins, losses):
    rng = np.random.default_rng(n)
    gaps = rng.choice([1.0, -1.0, 0.0], (4000, n), p=[wins, losses, 1 - wins - losses])
    low, high = differences(gaps, np.zeros((1, n))).interval()
    assert ((low <= wins - losses) & (wins - losses <= high)).mean() >= 0.93


def test_ten_equal_variants_rarely_get_a_winner():
    rng = np.random.default_rng(0)
    runs = (rng.binomial(1, rng.beta(2, 1, 100), (10, 100)).astype(float) for _ in range(1000))
    assert np.mean([contest(run, run).winner is not None for run in runs]) <= 0.05


def test_rank_intervals_hold_together_on_real_agents(shared):
    with (shared / "data/matrices/swebench_verified.csv").open() as file:
        table = {}
        for line in csv.DictReader(file):
            table.setdefault(line["variant"], {})[line["case"]] = float(line["score"])
    cases = sorted(next(iter(table.values())))
    matrix = np.array([[agent.get(case, 0) for case in cases] for agent in table.values()])
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        agents = matrix[rng.choice(len(matrix), 8, replace=False)]
        means = agents.mean(1)
        truth = 1 + (means[None] > means[:, None]).sum(1)
        sample = agents[:, rng.integers(len(cases), size=150)]
        result = contest(sample, sample)
        held.append(((result.rank_low <= truth) & (truth <= result.rank_high)).all())
    assert np.mean(held) >= 0.93


def test_a_winner_holds_rank_one_alone():
    result = standings_of(a=passes(90, 100), b=passes(83, 100), c=passes(82, 100))
    assert (result.verdict.kind, result.verdict.variant) == ("winner", "a")
    assert [(row.rank_low, row.rank_high) for row in result.rows] == [(1, 1), (2, 3), (2, 3)]


def test_the_cases_a_tie_asks_for_usually_settle_it():
    a, b = passes(14, 20) * 5, ([0.0] * 2 + passes(12, 17) + [1.0]) * 5
    verdict = standings_of(a=a, b=b).verdict
    assert (verdict.kind, verdict.variant) == ("tie", None)
    assert f"{verdict.cases_needed:,} more cases" in verdict.text
    rng, both = np.random.default_rng(0), np.array([a, b])
    larger = (both[:, rng.integers(100, size=100 + verdict.cases_needed)] for _ in range(300))
    assert 0.7 <= np.mean([contest(run, run).winner == 0 for run in larger]) <= 0.95


def test_equal_scores_share_a_rank():
    result = standings_of(a=passes(3, 5), b=passes(3, 5), c=passes(1, 5))
    assert [row.rank for row in result.rows] == [1, 1, 3]
    assert "level" in result.verdict.text


@pytest.mark.parametrize(
    ("rival", "kind"),
    [
        (passes(20, 97) + [None] * 3, "winner"),
        (passes(10, 50) + [None] * 50, "incomplete"),
        ([None] * 100, "incomplete"),
        ([*passes(60, 99), None], "tie"),
    ],
)
def test_unmeasured_cells_block_only_a_verdict_that_they_could_change(rival, kind):
    result = standings_of(a=passes(60, 100), b=rival)
    assert result.verdict.kind == kind
    assert not result.complete


@seeded
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_a_winner_survives_any_values_of_the_unmeasured_cells(seed, k):
    rng = np.random.default_rng(seed)
    full = rng.binomial(1, rng.uniform(size=(k, 1)), (k, 60)).astype(float)
    hidden = np.where(rng.uniform(size=full.shape) < 0.05, None, full)
    partial = standings_of(**{f"v{i}": row for i, row in enumerate(hidden.tolist())})
    whole = standings_of(**{f"v{i}": row for i, row in enumerate(full.tolist())})
    assert partial.verdict.kind == "incomplete" or partial.verdict.variant == whole.verdict.variant


@seeded
@given(st.lists(st.lists(st.floats(0, 1), min_size=6, max_size=6), min_size=1, max_size=5))
def test_every_estimate_lies_in_its_interval(columns):
    for row in standings_of(**{f"v{i}": column for i, column in enumerate(columns)}).rows:
        assert 0 <= row.score_low <= row.score <= row.score_high <= 1
        assert 1 <= row.rank_low <= row.rank <= row.rank_high <= len(columns)


def test_reps_do_not_count_as_cases():
    once = [
        bakeoff.Outcome("a", str(case), "ok", score) for case, score in enumerate(passes(7, 10))
    ]
    [single], [repeated] = bakeoff.rank(once).rows, bakeoff.rank(once * 20).rows
    assert (repeated.cases, repeated.outcomes) == (10, 200)
    assert (repeated.score_low, repeated.score_high) == (single.score_low, single.score_high)
