"""The statistics of seeds against SciPy, and verdicts in seeded simulations."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bakeoff import training
from bakeoff.stats.aggregates import aggregates, bootstrap, probability_of_improvement
from bakeoff.stats.seeds import difference, over_seeds, t_quantile


def board_of(rows, **options):
    lines = "".join(",".join(map(str, row)) + "\n" for row in rows)
    Path("runs.csv").write_text("algo,env,seed,step,return\n" + lines)
    return training.leaderboard("runs.csv", **options)


def rows_of(algo, curves, env="Maze", every=1):
    return [
        (algo, env, seed, (step + 1) * every, float(value))
        for seed, curve in enumerate(curves)
        for step, value in enumerate(curve)
    ]


def plainly(envs):
    pooled, means = np.concatenate(envs), [np.mean(each) for each in envs]
    gap = 1 - np.minimum(pooled, 1).mean()
    return [stats.trim_mean(pooled, 0.25), np.mean(means), np.median(means), gap]


def test_t_quantiles():
    freedoms = [*range(1, 40), *np.geomspace(1, 1e5, 60)]
    assert [t_quantile(each) for each in freedoms] == approx(stats.t.ppf(0.975, freedoms), 1e-8)


def test_differences_are_welchs():
    rng = np.random.default_rng(0)
    for _ in range(30):
        a, b = (rng.normal(0, rng.uniform(0.1, 9), rng.integers(2, 12)) for _ in "ab")
        gap = difference(over_seeds(a[:, None].tolist()), over_seeds(b[:, None].tolist()))
        wanted = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
        assert (gap.mean - gap.margin, gap.mean + gap.margin) == approx(tuple(wanted))


def test_repeating_every_seed_narrows_nothing():
    assert over_seeds([[1, 1], [2, 2], [6, 6]]) == approx(over_seeds([[1], [2], [6]]))


def test_aggregates_and_improvement():
    rng = np.random.default_rng(1)
    for _ in range(60):
        a, b = rng.lognormal(size=(2, rng.integers(1, 9), rng.integers(1, 14))).round(1)
        assert aggregates(a) == approx(plainly(a))
        wins = [
            stats.mannwhitneyu(*pair, method="asymptotic").statistic
            for pair in zip(a, b, strict=True)
        ]
        assert probability_of_improvement(a, b) == approx(np.mean(wins) / a.shape[1] ** 2)


def test_more_seeds_give_an_environment_no_more_weight():
    assert aggregates([[0, 1], [2, 5] * 5]) == approx(aggregates([[0, 1], [2, 5]]))


@pytest.mark.parametrize("shape", [(2, 6), (7, 3), (12, 20), (3, 150)])
def test_the_bootstrap_matches_resampling_each_environment_afresh(shape):
    rng = np.random.default_rng(2)
    envs = np.sort(rng.lognormal(size=shape))
    draws = np.stack([rng.choice(each, (4000, shape[1])) for each in envs], axis=1)
    pooled, means = draws.reshape(4000, -1), draws.mean(2)
    iqm, gap = stats.trim_mean(pooled, 0.25, axis=1), 1 - np.minimum(pooled, 1).mean(1)
    wanted = [iqm, means.mean(1), np.median(means, 1), gap]
    for ours, theirs in zip(bootstrap(envs, 4000), wanted, strict=True):
        assert stats.ks_2samp(ours.round(9), theirs.round(9)).statistic < 0.05


def test_the_bootstrap_of_uneven_seeds_spreads_as_theory_says():
    rng = np.random.default_rng(5)
    envs = [rng.normal(size=seeds) for seeds in (300, 40, 5, 300)]
    error = np.sqrt(sum(each.var() / len(each) for each in envs)) / len(envs)
    means = bootstrap(envs, 30_000)[1]
    assert (len(means), means.std()) == (30_000, approx(error, 0.03))


@pytest.mark.slow
def test_more_checkpoints_of_flat_noise_rank_higher_but_do_not_win():
    rng, rows = np.random.default_rng(3), []
    for env in range(100):
        rows += rows_of("often", rng.normal(size=(5, 100)), env)
        rows += rows_of("seldom", rng.normal(size=(5, 10)), env, every=10)
    board = board_of(rows)
    assert sum(entry.algo == "often" and entry.rank == 1 for entry in board.entries) > 80
    assert sum(verdict.variant == "often" for verdict in board.verdicts) <= 6


def test_training_for_longer_does_not_win():
    noise = np.array([[0], [0.1], [0.2]])
    board = board_of(
        rows_of("long", np.arange(10) + noise) + rows_of("short", np.arange(5) * 1.5 + noise)
    )
    assert [(entry.algo, entry.latest_rank) for entry in board.entries] == [
        ("long", 1),
        ("short", 2),
    ]
    assert (board.verdict.kind, board.verdict.variant, board.verdict.step) == (
        "winner",
        "short::Maze",
        5,
    )
    head, _, long, short = str(board).split("\n\n")[2].splitlines()
    assert "At 5" in head and "4.100" in long and "6.100" in short


def test_a_run_that_cuts_the_comparison_short_is_named():
    board = board_of(rows_of("a", [range(10), range(2)]) + rows_of("b", [range(10)] * 2))
    assert "The verdict is from early in training, as far as this run got: runs.csv#a/Maze/1." in (
        board.notes
    )


@pytest.mark.parametrize(("step", "kind"), [(1_003_520, "winner"), (2_000_000, "incomplete")])
def test_final_scores_may_be_a_rollout_apart(step, kind):
    rows = rows_of("a", [[9], [9.1]], every=step) + rows_of("b", [[1], [1.1]], every=1_000_000)
    assert board_of(rows).verdict.kind == kind


def test_curves_on_different_grids_are_compared_late_and_not_where_they_cross():
    rows = [("a", "Maze", 1, step, step) for step in range(0, 100, 13)]
    rows += [("b", "Maze", 1, step, step) for step in range(0, 100, 17)]
    verdict = board_of(rows).verdict
    assert (verdict.step, verdict.means) == (85, {"a::Maze": 78, "b::Maze": 85})


def test_a_diverged_seed_stops_a_win():
    rows = rows_of("a", [[9], [9.1], ["nan"]]) + rows_of("b", [[1], [1.1], [1.2]])
    assert board_of(rows).verdict.kind == "incomplete"
    assert board_of([row for row in rows if row[2] < 2]).verdict.kind == "winner"


@pytest.mark.parametrize(("steps", "kind"), [(101_000, "winner"), (200_000, "incomplete")])
def test_runs_without_curves_must_have_stopped_together(steps, kind):
    for algo, step, score in (("a", steps, 9), ("b", 100_000, 1)):
        for seed in range(3):
            metrics = {"global_step": step, "eval_return_mean": score + seed / 10}
            Path(f"{algo}{seed}").mkdir()
            metadata = {"algo": algo, "seed": seed, "latest_metrics": metrics}
            Path(f"{algo}{seed}/metadata.json").write_text(json.dumps(metadata))
    assert training.leaderboard(".").verdict.kind == kind


def test_overall_uses_the_environments_that_all_share():
    rows = [row for a in "abc" for e in "wxyz" for row in rows_of(a, [[9 if e == "z" else 1]], e)]
    rows = [row for row in rows if row[:2] != ("c", "z")]
    board = board_of(rows, reference=dict.fromkeys("wxyz", (0, 2)))
    assert [(row.envs, row.mean, row.iqm_low) for row in board.overall] == [(3, 0.5, None)] * 3
    assert any(
        note.startswith("Left out of overall") and note.endswith(": z.") for note in board.notes
    )


@pytest.mark.slow
@pytest.mark.parametrize(("seeds", "envs"), [(3, 2), (10, 4)])
def test_equal_algorithms_seldom_win_overall(seeds, envs):
    rng, wins = np.random.default_rng(4), 0
    reference = dict.fromkeys(map(str, range(envs)), (0, 1))
    for _ in range(150):
        rows = [
            r for a in "ab" for e in reference for r in rows_of(a, rng.normal(size=(seeds, 1)), e)
        ]
        wins += board_of(rows, reference=reference, resamples=300).verdict.kind == "winner"
    assert wins <= 12
