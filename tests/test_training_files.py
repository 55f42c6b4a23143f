"""Tables, arrays, event files and folders, sound and damaged."""

import json
import os
import random
import struct
import zipfile
from pathlib import Path

import google_crc32c
import numpy as np
import pytest
from pytest import approx

from bakeoff import InputError, training

TABLE = """algo,env,seed,step,return
ppo,Maze,1,10000,1.5
ppo,Maze,1,20000,4.5
ppo,Maze,1,30000,2.5
ppo,Maze,2,10000,2
ppo,Maze,2,20000,3
ppo,Maze,2,30000,3.5
"""


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def evaluations(folder, means=(1.0, 2.0)):
    Path(folder).mkdir(parents=True, exist_ok=True)
    steps = np.arange(1, len(means) + 1) * 100
    np.savez(f"{folder}/evaluations.npz", timesteps=steps, results=np.c_[means, means])
    return Path(folder, "evaluations.npz")


def events(folder, points, tag="eval/mean_reward", tensor=False, time=1):
    """Steps must be under 128."""

    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    def checked(data):
        crc = google_crc32c.value(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    content = b""
    for step, value in points:
        packed = struct.pack("<f", value)
        scalar = field(8, b"\x08\x01" + field(4, packed)) if tensor else b"\x15" + packed
        event = bytes([16, step]) + field(5, field(1, field(1, tag.encode()) + scalar))
        content += checked(struct.pack("<Q", len(event))) + checked(event)
    return Path(write(f"{folder}/events.out.tfevents.{time}.host", content))


def monitor(name, returns):
    rows = "".join(f"{value},10,{n}\n" for n, value in enumerate(returns))
    return Path(write(name, '#{"t_start": 0, "env_id": "Maze"}\nr,l,t\n' + rows))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ",").replace("0000;", "0 000;"),
        TABLE.replace("algo,env,seed,step,return", "Algorithm,Env ID,SEED,Global Step,Eval Return"),
        "\n".join([TABLE.split()[0], *reversed(TABLE.split()[1:]), TABLE.split()[1]]),
    ],
)
def test_a_table_however_it_is_spelled(text):
    [group] = training.report(write("runs.csv", text)).groups
    assert (group.group, group.seeds) == ("ppo::Maze", [1, 2])
    assert (group.latest_return_mean, group.best_return_max, group.best_return_mean) == (3, 4.5, 4)
    assert (group.mean_curve_peak, group.mean_curve_peak_step) == (3.75, 20_000)


def test_names_that_differ_only_in_case_are_pointed_out():
    notes = training.report(write("t.csv", TABLE + "PPO,Maze,3,10000,1")).notes
    assert "Kept apart, though they may be one name misspelled: 'PPO' and 'ppo'." in notes


def test_lower_is_better():
    text = "algo,seed,step,loss\na,1,1,5\na,1,2,1\na,1,3,3\nb,1,1,4\nb,1,2,2\nb,1,3,2.5\n"
    board = training.leaderboard(write("t.csv", text), metric="Loss", lower_is_better=True)
    ranks = [(e.group, e.best_return_max, e.rank, e.latest_rank) for e in board.entries]
    assert ranks == [("a", 1, 1, 2), ("b", 2, 2, 1)]
    assert board.verdict.variant == "b"


def test_episodes_are_not_seeds():
    rows = "".join(f"a,1,{step},{n},{step + n}\n" for step in (10, 20) for n in range(5))
    [group] = training.report(write("t.csv", "algo,seed,step,episode,return\n" + rows)).groups
    assert (group.seed_count, group.latest_return_mean, group.latest_return_low) == (1, 22, None)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("ppo,Maze,2,40000,nan", "t.csv (ppo/Maze/2): return is nan at step 40,000."),
        ("ppo,Maze,2,40000,-inf", "t.csv (ppo/Maze/2): return is -inf at step 40,000."),
        ("ppo,Maze,2,30000,9", "line 7 and line 8 give two values for one run and step"),
    ],
)
def test_one_bad_run_in_a_table_spares_the_others(row, reason):
    report = training.report(write("t.csv", TABLE + row))
    assert [run.seed for run in report.runs] == [1]
    assert reason in report.unreadable[0].reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + ",Maze,2,40000,1", "t.csv, line 8: has no algo"),
        (TABLE + "ppo,Maze,2,,1", "t.csv, line 8: has no step"),
        (TABLE + "ppo,Maze,2,40000,high", "line 8: return is 'high', which is not a number"),
        (TABLE.replace("return", "speed"), "holds no returns. Give --metric: .*speed"),
        ("", "holds no training results"),
    ],
)
def test_a_bad_table_is_an_error(text, message):
    with pytest.raises(InputError, match=message):
        training.report(write("t.csv", text))


def test_a_long_table_tells_an_empty_cell_from_nan():
    rows = [f"a,{seed},{step},{step + seed / 4}" for seed in (1, 2) for step in range(300)]
    text = "\n".join(["algo,seed,step,return", *rows, "a,1,300,", "a,2,300,NaN"])
    report = training.report(write("t.csv", text))
    assert [(run.seed, run.latest_return) for run in report.runs] == [(1, 299.25)]
    assert [each.run_id for each in report.unreadable] == ["t.csv#a/2"]


def test_a_table_that_names_a_metric_on_each_row_mixes_none():
    file = write("t.csv", "step,tag,value\n1,rollout/ep_rew_mean,5\n2,loss,99\n3,loss,7\n")
    [run] = training.report(file).runs
    assert (run.best_return, run.latest_step, run.return_kind) == (5, 1, "training")
    assert training.report(file, metric="loss").runs[0].curve.values == [99, 7]


def test_json_columns_are_a_curve_and_not_games():
    [run] = training.report(write("ppo.json", '{"steps": [10, 20], "returns": [5, 3]}')).runs
    assert (run.env, run.best_return, run.latest_return, run.latest_step) == (None, 5, 3, 20)
    with pytest.raises(InputError, match="lists differ in length"):
        training.report(write("ppo.json", '{"steps": [10, 20], "returns": [5]}'))


def test_scores_may_be_written_as_text():
    [group] = training.report(write("SPR.json", '{"Pong": ["1.5", "-3.5"]}')).groups
    assert (group.group, group.latest_return_mean) == ("SPR::Pong", -1)


@pytest.mark.parametrize("changes", [{}, {",": ";", ".": ","}, {",": "\t"}, {"\n": "\r"}])
def test_a_monitor_file_however_it_was_saved(changes):
    rows = "\nr,l,t\n1.5,10,0.25\n2.5,20,0.75\n".translate(str.maketrans(changes))
    [run] = training.report(write("monitor.csv", '#{"t_start": 1.5, "env_id": "M"}' + rows)).runs
    assert (run.env, run.latest_step, run.latest_return) == ("M", 30, 2)


def test_a_bad_monitor_row_is_named_by_its_line():
    with pytest.raises(InputError, match="line 4: has no r"):
        training.report(monitor("monitor.csv", [1, ""]))


def test_a_wandb_history_keeps_its_curves_and_states():
    text = "name,state,config.seed,_step,return\na,killed,3,1,5\na,killed,3,2,4\n"
    [run] = training.report(write("t.csv", text)).runs
    assert (run.state, run.seed, run.curve.values) == ("killed", 3, [5, 4])


@pytest.mark.parametrize("order", [1, -1])
def test_a_wandb_chart(order):
    lines = [f"{run} - {m}" for run in ("ppo_1", "ppo_2") for m in ("_step", "eval/mean_reward")]
    header = ["global_step", *(line + end for line in lines for end in ("", "__MIN", "__MAX"))]
    rows = [(10, 0, 1, 0, 2), (20, 1, 5, "", ""), (30, 2, 3, 1, 4)]
    cells = [header, *([step, *(v for v in rest for _ in range(3))] for step, *rest in rows)]
    file = write("export.csv", "\n".join(",".join(f'"{c}"' for c in row[::order]) for row in cells))
    assert [group.group for group in training.report(file).groups] == ["ppo_1", "ppo_2"]
    [group] = training.report(file, pattern="{algo}_{seed}").groups
    assert (group.source, group.seeds, group.best_return_max) == ("wandb", [1, 2], 5)
    assert (group.curve.steps, group.curve.mean) == ([10, 30], [1.5, 3.5])


def test_a_restart_replaces_what_it_repeats_and_tensors_are_read():
    events("run", [(10, 1), (20, 9), (30, 9)])
    events("run", [(20, 2), (25, 3)], tensor=True, time=2)
    [run] = training.report("run").runs
    assert (run.curve.steps, run.curve.values) == ([10, 20, 25], [1, 2, 3])


def test_single_episodes_in_tensorboard_are_averaged():
    events("run", [(1, 90), (1, 0), (2, 0)], "charts/episodic_return")
    [run] = training.report("run").runs
    assert (run.best_return, run.latest_return, run.return_kind) == (30, 30, "training")


def test_the_best_model_beside_evaluations_is_the_checkpoint():
    evaluations("logs/a")
    evaluations("logs/b")
    write("logs/a/best_model.zip", "")
    runs = training.report("logs").runs
    assert [run.best_checkpoint for run in runs] == [str(Path("logs/a/best_model.zip")), None]


def test_a_run_with_only_a_checkpoint_keeps_its_best():
    write("a/metadata.json", '{"algo": "a", "seed": 1, "best_checkpoint": {"metric_value": 7}}')
    evaluations("b")
    group = training.report(".").groups[0]
    assert (group.best_return_max, group.latest_return_mean) == (7, None)


@pytest.mark.parametrize(
    ("folders", "ranks"),
    [
        (
            ["a/Hopper-v4_1", "b/Hopper-v4_1", "a/Ant-v4_1"],
            [("Ant-v4", 1), ("Hopper-v4", 1), ("Hopper-v4", 2)],
        ),
        (["DrQ-v2/run1", "sac/run1", "sac/run2"], [(None, 1), (None, 2), (None, 3)]),
        (["a/walk", "b/walk", "a/swim"], [(None, None)] * 3),
        (["a_walk_1", "b_walk_1", "a_swim_1"], [(None, None)] * 3),
    ],
)
def test_paths_that_name_environments_are_not_ranked_across_them(folders, ranks):
    for score, folder in enumerate(folders):
        evaluations(folder, [0, score])
    board = training.leaderboard(".")
    assert [(entry.env, entry.rank) for entry in board.entries] == ranks
    assert ("--pattern" in board.verdicts[0].text) == (ranks[0][1] is None)


def test_one_table_for_each_environment_is_not_averaged():
    write("hopper.csv", "algo,seed,return\nppo,1,3000\nsac,1,2000\n")
    write("pong.csv", "algo,seed,return\nppo,1,10\nsac,1,20\n")
    firsts = [(e.group, e.latest_return_mean) for e in training.leaderboard(".", top_k=1).entries]
    assert firsts == [("ppo::hopper", 3000), ("sac::pong", 20)]


def test_the_order_of_sources_within_a_run():
    logs = [
        evaluations("run/eval"),
        events("run/tb", [(1, 3)], time=2),
        monitor("run/0.monitor.csv", [4]),
    ]
    events("run/tb", [(1, 5)], "rollout/ep_rew_mean")
    write("run/metadata.json", '{"algo": "ppo", "seed": 3}')
    found = []
    for log in [*logs, None]:
        [run] = training.report("run").runs
        found.append((run.seed, run.source, run.return_kind, run.latest_return))
        if log:
            log.unlink()
    assert found == [
        (3, "evaluations.npz", "evaluation", 2),
        (3, "tensorboard", "evaluation", 3),
        (3, "monitor", "training", 4),
        (3, "tensorboard", "training", 5),
    ]


def test_a_lucky_episode_is_no_peak_and_named_monitors_are_separate_runs():
    monitor("logs/ppo_1.monitor.csv", [500] + [0] * 99 + [1] * 100)
    monitor("logs/ppo_2.monitor.csv", [2, 4])
    runs = training.report("logs", pattern="{algo}_{seed}").runs
    assert [(r.seed, r.best_return, r.latest_return) for r in runs] == [(1, 5, 1), (2, 3, 3)]


def test_runs_are_found_at_any_depth_and_once():
    evaluations("logs/a/b/c/d/run")
    evaluations("elsewhere/run")
    write("logs/metadata.json", '{"about": "a sweep"}')
    write("logs/a/config.json", '{"layers": [64, 64]}')
    Path("logs/latest").symlink_to("a/b/c/d/run")
    Path("logs/up").symlink_to("..")
    Path("logs/linked").symlink_to("../elsewhere")
    assert [run.run_id for run in training.report("logs", "logs/a").runs] == [
        "a/b/c/d/run",
        "linked/run",
    ]


def test_a_pattern_reaches_above_the_folder_and_says_when_it_does_not_fit():
    evaluations("ppo/Maze_1")
    evaluations("ppo/scratch")
    report = training.report("ppo", pattern="{algo}/{env}_{seed}/evaluations.npz")
    assert [(run.algo, run.seed) for run in report.runs] == [("ppo", 1), (None, None)]
    assert "The pattern does not fit: scratch." in report.notes
    with pytest.raises(InputError, match=r"fits no run\. One is at Maze_1"):
        training.report("ppo", pattern="{algo}--{seed}")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_nothing_is_unpickled():
    np.save("curve.npy", np.array([Trap()]))
    np.savez("evaluations.npz", timesteps=[1], results=np.array([Trap()]))
    for file in ("curve.npy", "evaluations.npz"):
        with pytest.raises(InputError, match="pickled objects, which are never loaded"):
            training.report(file)
    assert not Path("unpickled").exists()


def test_limits(monkeypatch):
    with Path("huge.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="more than 5,000,000 values"):
        training.report("huge.npy")
    np.save("square.npy", np.ones((3, 4)))
    with pytest.raises(InputError, match="could be seeds, steps or episodes"):
        training.report("square.npy")
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in ("timesteps.npy", "results.npy"):
            archive.writestr(name, bytes(129 * 2**20))
    with pytest.raises(InputError, match="more than 256 MiB"):
        training.report("bomb.npz")
    evaluations("deep" + "/d" * 101)
    write("nested/metadata.json", '{"latest_metrics": {"a": ' + "[" * 5000 + "]" * 5000 + "}}")
    for folder in ("deep", "nested"):
        with pytest.raises(InputError, match="more than 100 levels"):
            training.report(folder)


def test_damage_is_never_a_crash_and_checksummed_files_are_never_misread():
    rng = random.Random(0)
    evaluations("runs/sound")
    np.save("runs/curve.npy", [1.0, 2.0])
    metadata = {"algo": "a", "seed": 1, "latest_metrics": {"eval_return_mean": 2, "global_step": 5}}
    checksummed = [evaluations("runs/npz"), events("runs/tb", [(1, 1), (2, 2)])]
    others = [
        Path("runs/curve.npy"),
        monitor("runs/m/monitor.csv", [1, 3]),
        Path(write("runs/meta/metadata.json", json.dumps(metadata))),
        Path(write("runs/scores.json", '{"Pong": [1, 2.5], "Maze": [3]}')),
        Path(write("runs/table.csv", TABLE)),
    ]
    for file in checksummed + others:
        sound, refused = file.read_bytes(), 0
        for _ in range(40):
            at = rng.randrange(len(sound))
            tail = sound[at + 1 :] if file in checksummed or rng.random() < 0.7 else b""
            file.write_bytes(sound[:at] + bytes([rng.randrange(256)]) + tail)
            board = training.leaderboard(file, "runs/sound")
            refused += len(board.unreadable)
            if file in checksummed:
                latest = [entry.latest_return_mean for entry in board.entries]
                assert latest == approx([2] * (2 - len(board.unreadable)))
        assert refused
