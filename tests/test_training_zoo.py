"""Folders of metadata.json, against a reference program's output and its known flaws."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from pytest import approx
from scipy import stats

from bakeoff import InputError, training

NAMES = {"return": "eval_return_mean", "normalized": "eval_human_normalized_score"}
WRONG_BEST = ("bc", "trpo")


@pytest.fixture(scope="module")
def zoo(shared):
    return shared / "data/synthetic/zoo"


def expected(zoo, name):
    return json.loads((zoo / name).read_text())


def groups_of(zoo, **options):
    return {group.group: group for group in training.report(zoo / "runs", **options).groups}


def test_every_run_agrees(zoo):
    runs = training.report(zoo / "runs", manifest=zoo / "manifest.yaml").to_dict()["runs"]
    theirs = expected(zoo, "report.json")["runs"]
    assert [run["run_id"] for run in runs] == [run["run_id"] for run in theirs]
    fields = {"algo": "algo", "env": "env_id", "seed": "seed", "preset": "preset_name"}
    fields |= {"protocol": "protocol_name", "best_checkpoint": "best_checkpoint_path"}
    for run, other in zip(runs, theirs, strict=True):
        wanted = {ours: other[name] for ours, name in fields.items()}
        for measure, name in NAMES.items():
            for part in ("latest", "best", "best_minus_latest"):
                is_wrong = part != "latest" and run["algo"] in WRONG_BEST
                wanted[f"{part}_{measure}"] = None if is_wrong else other[f"{part}_{name}"]
        assert {name: run[name] for name in wanted} == approx(wanted)
        assert bool(run["drift"]) == (other["manifest_alignment_status"] != "aligned")


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("leaderboard.json", {}),
        ("leaderboard_preset_baseline.json", {"group_by": "preset", "baseline": "dqn_maze"}),
    ],
)
def test_every_group_agrees(zoo, file, options):
    board = training.leaderboard(zoo / "runs", manifest=zoo / "manifest.yaml", **options).to_dict()
    ours = {(g["algo"], g["env"], g["preset"], g["protocol"]): g for g in board["entries"]}
    theirs = expected(zoo, file)["entries"]
    assert len({group["group"] for group in ours.values()}) == len(theirs)
    for other in theirs:
        group = ours[other["algo"], other["env_id"], other["preset_name"], other["protocol_name"]]
        wanted = {"runs": other["runs"], "drifted_runs": other["manifest_alignment_drifted_runs"]}
        wanted["seed_count"] = other["seed_count"] - (group["preset"] in ("dqn_rally", "td3_swing"))
        for measure, name in NAMES.items():
            for part in ("mean", "median", "min", "max", "std", "iqr"):
                wanted[f"latest_{measure}_{part}"] = other[f"latest_{name}_{part}"]
            ratio = f"best_over_latest_{name.removesuffix('_mean')}_ratio"
            for field, their_field in (
                (f"best_{measure}_max", f"best_{name}_max"),
                (f"best_minus_latest_{measure}_gap", f"best_minus_latest_{name}_gap"),
                (f"best_over_latest_{measure}_ratio", ratio),
            ):
                wanted[field] = None if group["algo"] in WRONG_BEST else other[their_field]
            for part in ("delta", "ratio") if options else ():
                value = other[f"{part}_vs_baseline_latest_{name}_mean"]
                is_comparable = measure == "normalized" or group["env"] == "Toy/Maze-v0"
                wanted[f"{part}_vs_baseline_{measure}"] = value if is_comparable else None
        wanted["latest_normalized_rank"] = other[f"rank_latest_{NAMES['normalized']}"]
        assert {name: group[name] for name in wanted} == approx(wanted)


def test_a_loss_or_a_minimum_is_best_only_when_it_is_what_is_ranked(zoo):
    by_loss = groups_of(zoo, metric="loss", lower_is_better=True)
    assert by_loss["bc::Rally-v2"].best_return_max == 0.3896
    assert by_loss["dqn::Rally-v2"].best_return_max is None
    assert by_loss["bc::Rally-v2"].latest_normalized_mean is None
    assert groups_of(zoo, lower_is_better=True)["trpo::Swing-v1"].best_return_max == -1037.8


def test_seeds_are_distinct_and_evaluated_and_intervals_are_students(zoo):
    groups = groups_of(zoo)
    repeated, maze = groups["dqn::Rally-v2"], groups["dqn::Toy/Maze-v0"]
    assert (repeated.runs, repeated.seeds, repeated.latest_return_low) == (2, [7], None)
    assert (groups["td3::Swing-v1"].runs, groups["td3::Swing-v1"].seeds) == (3, [1, 2])
    interval = stats.ttest_1samp([22.43, 32.43, 34.07, 27.33], 0).confidence_interval()
    assert (maze.latest_return_low, maze.latest_return_high) == approx(tuple(interval))
    assert maze.best_return_mean == approx((25.98 + 34.07 + 31.72) / 3)


def test_a_negative_baseline_keeps_the_better_first(zoo):
    options = {"group_by": "preset", "baseline": "td3_swing", "rank_by": "ratio-vs-baseline"}
    board = training.leaderboard(zoo / "runs", **options)
    ranked = [(entry.rank, entry.group) for entry in board.entries if entry.rank]
    assert ranked == [(1, "td3_swing"), (2, "sac_swing"), (3, "trpo_swing")]
    assert board.baseline.top_movers == []
    assert [move.group for move in board.baseline.top_regressions] == ["trpo_swing", "sac_swing"]


def test_every_ranking_orders_the_groups_as_the_reference_does(zoo):
    queries = expected(zoo, "queries.json")["queries"][:18]
    assert len({query["leaderboard_metric"] for query in queries}) == 18
    for query in queries:
        rank_by = query["leaderboard_metric"]
        options = {"rank_by": rank_by, "group_by": "preset", "baseline": "dqn_maze"}
        entries = training.leaderboard(zoo / "runs", **options).entries
        if rank_by.endswith("return"):
            entries = [entry for entry in entries if entry.env == "Toy/Maze-v0"]
        ranked = [entry for entry in entries if entry.rank and entry.preset != "dqn_rally"]
        ours = [(entry.preset, entry.protocol) for entry in ranked]
        theirs = [(name, protocol) for name, protocol, _ in query["groups"]]
        assert len(ours) > 2
        if rank_by.startswith("confidence"):  # Student's t is far wider than 1.96 for two seeds.
            assert (ours[0][0], theirs[0][0]) == ("ppo_maze", "a2c_maze")
            continue
        assert ours == [each for each in theirs if each in ours], rank_by


def test_returns_are_ranked_within_each_environment_and_sorting_keeps_ranks(zoo):
    plain = training.leaderboard(zoo / "runs")
    firsts = [entry.group for entry in plain.entries if entry.rank == 1]
    assert firsts == ["dqn::Rally-v2", "td3::Swing-v1", "dqn::Toy/Maze-v0"]
    assert [entry.group for entry in training.leaderboard(zoo / "runs", top_k=1).entries] == firsts
    entries = training.leaderboard(zoo / "runs", sort_by="seed_count", descending=True).entries
    assert {e.group: e.rank for e in entries} == {e.group: e.rank for e in plain.entries}
    assert [entry.seed_count for entry in entries] == [5, 4, 3, 3, 2, 2, 1, 1, 1]
    assert [entry.algo for entry in entries[-3:]] == ["dqn", "ppo", "trpo"]


def test_filters_and_sorting_of_a_report(zoo):
    report = training.report(zoo / "runs", sort_by="best_return", descending=True, top_k=2)
    assert [run.best_return for run in report.runs] == [34.07, 33.26]
    assert [group.algo for group in report.groups] == ["dqn", "ppo"]
    assert list(groups_of(zoo, algo="ppo,td3", min_seeds=3)) == ["ppo::Toy/Maze-v0"]
    assert list(groups_of(zoo, algo=["dqn"], env="Rally-v2")) == ["dqn::Rally-v2"]


@pytest.mark.parametrize(
    ("flags", "reasons"),
    [
        (["--fail-on-drift"], ["unknown-preset", "protocol-mismatch"]),
        (["--fail-on-drift", "error"], ["unknown-preset"]),
        (["--fail-on-drift", "protocol-mismatch"], ["protocol-mismatch"]),
        (["--fail-on-drift", "error", "--env", "Toy/Maze-v0"], []),
    ],
)
def test_drift_fails_by_severity_or_type(zoo, cli, flags, reasons):
    words = ["training", "leaderboard", zoo / "runs", "--manifest", zoo / "manifest.yaml"]
    done = cli(*words, *flags, "--format", "json", code=1 if reasons else 0)
    assert json.loads(done.stdout)["drift"]["fail_reasons"] == reasons


def test_a_manifest_normalises_only_a_single_environment(zoo):
    Path("runs.csv").write_text("algo,env,seed,return\nppo,Maze,1,30.5\nppo,Maze,2,1.7\n")
    report = training.report("runs.csv", manifest=zoo / "manifest.yaml")
    assert [run.latest_normalized for run in report.runs] == [100, 0]
    swing = groups_of(zoo, manifest=zoo / "manifest.yaml", env="Swing-v1")["sac::Swing-v1"]
    assert swing.latest_normalized_mean is None


def test_a_reference_table_overrides_and_all_share_one_scale(zoo):
    Path("scores.csv").write_text("Game,Random,Human\nswing-v1,-1000,0\n")
    report = training.report(zoo / "runs", reference="scores.csv")
    groups = {group.group: group for group in report.groups}
    assert report.normalized_scale == 1
    assert groups["trpo::Swing-v1"].latest_normalized_mean == approx(0.07734)
    assert groups["ppo::Rally-v2"].latest_normalized_mean == approx(0.453)


def test_corrupt_runs_are_named_and_the_rest_reported(zoo, cli):
    shutil.copytree(zoo / "runs", "runs", copy_function=shutil.copyfile)
    first, second, third = sorted(Path("runs").glob("a2c*/metadata.json"))
    first.write_text(first.read_text()[:200])
    second.write_text(second.read_text().replace("10.79", "NaN"))
    third.write_text("\ufeff" + third.read_text(), "utf-8")
    done = cli("training", "report", "runs", "--format", "json", code=3)
    report = json.loads(done.stdout)
    assert len(report["runs"]) == 22
    assert [each["run_id"] for each in report["unreadable"]] == [
        first.parent.name,
        second.parent.name,
    ]
    assert "2 unreadable runs" in done.stderr
    assert f"{second}: eval_return_mean is nan." in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sort_by": "latest_retrun"}, "unknown sort key 'latest_retrun'. Did you mean"),
        ({"sort_by": "run_id"}, "only runs have it"),
        ({"rank_by": "luck"}, "unknown ranking 'luck'"),
        ({"rank_by": "delta-vs-baseline"}, "needs --baseline"),
        ({"baseline": "absent"}, "unknown baseline"),
        ({"baseline": "a2c_maze", "group_by": "preset"}, "could be 'a2c_maze .synthetic_v1.' or"),
        ({"algo": "pp0"}, "unknown algo 'pp0'"),
        ({"algo": "ppo", "env": "Swing-v1"}, "unknown env 'Swing-v1'"),
        ({"algo": "sac", "rank_by": "best-normalized"}, "No run has a normalised score"),
        ({"metric": "los"}, "unknown metric 'los'. Did you mean 'loss'"),
        ({"min_seeds": 9}, "leaves no group; the most is 5"),
        ({"top_k": -1}, "top_k must be"),
        ({"fail_on_drift": True}, "needs --manifest"),
        ({"manifest": "absent.yaml"}, "absent.yaml: cannot be read"),
        ({"pattern": "{sed}"}, "unknown part 'sed'"),
    ],
)
def test_bad_options_are_errors(zoo, options, message):
    with pytest.raises(InputError, match=message):
        training.leaderboard(zoo / "runs", **options)


def test_a_missing_folder_is_one_line(cli):
    done = cli("training", "report", "absent", code=2)
    assert done.stderr == "Error: absent: there is no such folder or file.\n"


@pytest.mark.parametrize("make", [training.report, training.leaderboard])
def test_every_format_shows_the_groups(zoo, make):
    result = make(zoo / "runs", baseline="dqn", manifest=zoo / "manifest.yaml")
    for format in ("table", "markdown", "html"):
        assert "34.07" in result.render(format)
    assert max(map(len, str(result).splitlines())) <= 80
    rows = list(csv.DictReader(io.StringIO(result.render("csv"))))
    assert sum(row["best_return_max"] == "34.07" for row in rows) == 1
    assert len(rows) == (9 + 24 if make is training.report else 9)
