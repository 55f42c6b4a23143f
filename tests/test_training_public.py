"""Real runs give their published values."""

import json
import shutil

import pytest
from pytest import approx

from bakeoff import InputError, training


@pytest.fixture(scope="module")
def rl(shared):
    return shared / "data/public/rl"


@pytest.fixture(scope="module")
def expected(rl):
    every = json.loads((rl.parent / "expected.json").read_text())
    return {name.removeprefix("rl/"): facts for name, facts in every.items()}


def test_td3s_table(rl, expected):
    report = training.report(rl / "td3_10_seeds", pattern="{env}/{algo}_*_{seed}", step_size=5000)
    assert [(g.group, g.seed_count) for g in report.groups] == [
        ("TD3::HalfCheetah", 10),
        ("TD3::Hopper", 10),
    ]
    for group in report.groups:
        assert expected[f"td3_10_seeds/{group.env}"]["from_rows"] == approx(
            {
                "max_average_return": group.mean_curve_peak,
                "std": group.mean_curve_peak_std,
                "at_step": group.mean_curve_peak_step,
                "final_mean": group.latest_return_mean,
                "final_stderr": group.latest_return_stderr,
                "mean_of_each_seeds_best": group.best_return_mean,
            }
        )
        band = group.curve
        assert (band.low[-1], band.high[-1]) == approx(
            (group.latest_return_low, group.latest_return_high)
        )
    assert "curve" not in report.to_dict()["groups"][0]
    assert len(report.to_dict(curves=True)["runs"][0]["curve"]["steps"]) == 201


def test_no_seed_is_guessed(rl):
    assert {g.runs for g in training.report(rl / "td3_10_seeds").groups} == {1}
    groups = training.report(rl / "sb3_clipping", pattern="{algo}/{env}_*").groups
    assert [(g.group, g.env, g.seeds) for g in groups] == [
        (f"ppo/Acrobot-v1_{n}", "Acrobot-v1", []) for n in (1, 2, 3)
    ]


def test_atari_aggregates(rl, expected):
    board = training.leaderboard(rl / "atari100k").to_dict()
    assert [row["algo"] for row in board["overall"]] == [
        *("IRIS", "SPR", "DrQ(eps)", "SimPLe", "CURL_10_evals")
    ]
    for row in board["overall"]:
        facts = expected[f"atari100k/{row['algo']}.json"]
        assert (row["envs"], row["seeds_min"]) == (facts["games"], facts["runs"])
        assert {name: row[name] for name in facts["reference"]} == approx(facts["reference"], 1e-9)
        assert row["iqm_low"] < row["iqm"] < row["iqm_high"]
    assert (board["verdict"]["kind"], board["verdict"]["variant"]) == ("winner", "IRIS")


def test_scores_are_never_normalised_twice(rl):
    [run, *_] = training.report(rl / "atari100k", metric="HNS").runs
    assert (run.latest_return, run.latest_normalized) == (None, 0.0538268671)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_output(rl, cli):
    files = [rl / "atari100k" / name for name in ("IRIS.json", "SimPLe.json")]
    words = ["training", "leaderboard", *files, "--reference", rl / "atari100k", "--format", "json"]
    first, again, other = (cli(*words, "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("folder", ["sb3_clipping", "sb3_training", "sb3_old_shape"])
def test_evaluations_come_first(rl, expected, folder):
    runs = training.report(rl / folder).runs
    assert len(runs) == sum(name.startswith(folder) for name in expected)
    for run in runs:
        facts = expected.get(f"{folder}/{run.run_id}") or expected[f"{folder}/evaluations.npz"]
        wanted = [facts["npz"][k] for k in ("final_step", "final_mean", "best_mean", "best_step")]
        assert [run.latest_step, run.latest_return, run.best_return, run.best_step] == approx(
            wanted
        )
        assert (run.source, run.return_kind) == ("evaluations.npz", "evaluation")


def test_best_and_latest_rank_differently_and_ties_share(rl):
    board = training.leaderboard(rl / "sb3_clipping")
    assert [(e.rank, e.latest_rank) for e in board.entries] == [(1, 2), (2, 3), (2, 1)]
    assert (board.verdict.kind, board.verdict.variant) == ("leader", "ppo/Acrobot-v1_3")


def test_tensorboard_comes_next(rl, expected):
    shutil.copytree(rl / "sb3_clipping", "logs", ignore=shutil.ignore_patterns("*.npz"))
    runs = training.report("logs", pattern="{algo}/{env}_{seed}").runs
    assert [run.seed for run in runs] == [1, 2, 3]
    for run in runs:
        assert expected[f"sb3_clipping/ppo/Acrobot-v1_{run.seed}"]["tensorboard"] == {
            "tag": run.metric,
            "points": len(run.curve.steps),
            "last_step": run.latest_step,
            "last_value": run.latest_return,
        }
    runs = training.report(rl / "sb3_clipping", metric="rollout/ep_rew_mean").runs
    assert [(run.source, run.return_kind) for run in runs] == [("tensorboard", "training")] * 3


def test_monitor_workers_are_one_run_and_never_ranked_against_evaluations(rl, expected):
    def ignore(folder, names):
        return ["evaluations.npz"] if "dqn" not in str(folder) else []

    shutil.copytree(rl / "sb3_training", "logs", ignore=ignore)
    entries = training.leaderboard("logs", pattern="{algo}/{env}_{seed}").entries
    assert [(e.algo, e.return_kind, e.rank) for e in entries] == [
        ("dqn", "evaluation", 1),
        ("ppo", "training", 1),
        ("a2c", "training", 2),
    ]
    for [run] in (entry.members for entry in entries[1:]):
        facts = expected[f"sb3_training/{run.run_id}"]["monitor"]
        assert (run.episodes, run.latest_step) == (facts["episodes"], facts["steps"])


def test_monitors_of_finished_agents(rl, expected):
    options = {"pattern": "{algo}-{env}", "episodes": "evaluation"}
    report = training.report(rl / "zoo_benchmark_monitor", **options)
    assert [(g.seed_count, g.latest_return_low) for g in report.groups] == [(1, None)] * 12
    for run in report.runs:
        facts = expected[f"zoo_benchmark_monitor/{run.run_id}/0.monitor.csv"]
        assert (run.algo, run.env) == (facts["algorithm"], facts["environment"])
        assert facts["reported"] == approx(
            {
                "mean_reward": run.latest_return,
                "std_reward": run.episode_return_std,
                "episodes": run.episodes,
            },
            abs=5e-4,
        )


def test_curves_are_compared_at_a_step_that_all_reached(rl, expected):
    board = training.leaderboard(rl / "curves_3_seeds", pattern="{algo}/{env}")
    assert [verdict.step for verdict in board.verdicts] == [3_900_000] * 2
    assert len(board.entries) == 8
    for entry in board.entries:
        facts = expected[f"curves_3_seeds/{entry.algo}/{entry.env}.csv"]
        assert (entry.curve.steps[-1], entry.curve.mean[-1], entry.latest_return_stderr) == approx(
            (facts["last_common_step"], facts["mean_at_that_step"], facts["stderr_over_seeds"])
        )


def test_a_wandb_runs_table(rl, expected):
    facts = expected["wandb/runs_table.csv"]
    board = training.leaderboard(rl / "wandb", metric=facts["metric"])
    runs = [run for entry in board.entries for run in entry.members]
    assert (len(board.entries), {run.seed for run in runs}) == (16, {42})
    assert (runs[0].group, runs[0].latest_return) == (facts["best_run"], facts["best_value"])
    assert sum(run.state == "killed" for run in runs) == 4
    assert board.verdict.text == "No verdict: 4 runs did not finish."
    with pytest.raises(InputError, match="Give --metric: Episode_Reward/"):
        training.report(rl / "wandb")
