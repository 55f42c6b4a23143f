"""Folders, names, choices, damage and limits, on result files that are written or altered here."""

import gzip
import json
import random
import re
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

import bakeoff

MADE = Path(__file__).parent / "fixtures/results"


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def log(values=("C", "I"), *, model="m", task="t", scorer="s", more=(), **spec):
    samples = [
        {"id": n, "epoch": 1, "scores": {scorer: {"value": value}}, **dict(more)}
        for n, value in enumerate(values)
    ]
    spec = {"task": task, "model": model, **spec}
    return {"version": 2, "status": "success", "eval": spec, "samples": samples}


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return Path(path)


def declare_sizes(path, size):
    """Makes the archive's directory claim that each member unpacks to `size` bytes."""
    first, *entries = path.read_bytes().split(b"PK\x01\x02")
    entries = [entry[:20] + struct.pack("<I", size) + entry[24:] for entry in entries]
    path.write_bytes(b"PK\x01\x02".join([first, *entries]))


def scores(*sources, **choices):
    return {row.variant: row.score for row in bakeoff.show(*sources, **choices).rows}


def refusal(*sources, **choices):
    with pytest.raises(bakeoff.InputError) as raised:
        bakeoff.show(*sources, **choices)
    assert "\n" not in str(raised.value)
    return str(raised.value)


class TestFinding:
    @pytest.mark.parametrize(
        ("name", "encode"),
        [
            ("no_suffix.txt", str.encode),
            ("marked.json", lambda text: text.encode("utf-8-sig")),
            ("wide.json", lambda text: text.encode("utf-16")),
            ("padded.json", lambda text: f"\r\n\r\n{text}".encode()),
            ("packed.json.gz", lambda text: gzip.compress(text.encode())),
        ],
    )
    @pytest.mark.parametrize("source", ["promptfoo/judged.json", "inspect/errors/*.json"])
    def test_the_content_tells_the_format(self, source, name, encode):
        [original] = MADE.glob(source)
        text = json.dumps(json.loads(original.read_text()), sort_keys=True, indent=1)
        Path(name).write_bytes(encode(text))
        assert scores(name) == scores(original)

    def test_an_archive_by_another_name(self):
        [original] = MADE.glob("inspect/scorers/*.eval")
        assert scores(shutil.copy(original, "log.zip")) == scores(original)

    def test_other_files_beside_logs_are_named_and_passed_over(self):
        write("logs/deep/a.json", log())
        write("logs/cases.csv", "question,answer\n1,2\n")
        write("logs/.cache/b.json", log(model="hidden"))
        Path("logs/deep/loop").symlink_to("..")
        standings = bakeoff.show("logs")
        assert [row.variant for row in standings.rows] == ["m"]
        assert standings.notes == ["Passed over 1 other file, read only if named: cases.csv."]

    def test_tools_and_tables_stand_side_by_side(self):
        write("a.json", log())
        write("b.csv", "variant,case,score\nours,t/0,1\nours,t/1,1\n")
        write("c.run.json", {"submitted_ids": ["t/0", "t/1"], "resolved_ids": []})
        assert scores("a.json", "b.csv", "c.run.json") == {"ours": 1, "m": 0.5, "c": 0}

    def test_tables_of_one_name_are_told_apart_by_folder(self):
        for folder, score in (("before", 0), ("after", 1)):
            write(f"runs/{folder}/results.csv", f"variant,case,score\nm,a,{score}\nm,b,{score}\n")
        assert scores("runs") == {"after/m": 1, "before/m": 0}

    def test_what_is_not_results(self):
        write("notes/readme.txt", "Nothing here.")
        assert refusal("notes").startswith("notes: holds no tables, and no results of Inspect")
        assert refusal("absent.eval").startswith("absent.eval: cannot be read")
        write("live.jsonl", {"variant_id": "a", "success": True})
        assert "Give it on its own" in refusal("live.jsonl", write("a.json", log()))

    def test_what_harbors_agents_wrote_is_not_read(self):
        write("job/result.json", {"n_total_trials": 3, "stats": {}, "finished_at": "2026-01-01"})
        trial = {"task_name": "a", "trial_name": "a__x", "agent_info": {"name": "oracle"}}
        for n, reward in enumerate((1, 0)):
            verdict = {"verifier_result": {"rewards": {"style": 0.25, "reward": reward}}}
            write(f"job/a__{n}/result.json", trial | verdict)
            write(f"job/a__{n}/agent/trajectory.json", "{ cut short")
        broken = {"exception_info": {"exception_type": "VerifierTimeoutError"}}
        write("job/a__2/result.json", trial | broken)
        [row] = bakeoff.show("job").rows
        assert (row.variant, row.cases, row.score, row.unmeasured) == ("oracle", 1, 0.5, 1)
        assert scores("job", metric="style") == {"oracle": 0.25}


class TestNames:
    def test_a_lone_model_pairs_with_its_baseline_wherever_they_are(self):
        write("main/2026-01-01_t.json", log(["C"] * 40, task_args={"shots": 0}))
        write("branch/x/2026-02-02_t.json", log(["I"] * 40, task_args={"shots": 5}))
        [check] = bakeoff.gate("branch", "main").rows
        assert (check.variant, check.finding, check.pairs) == ("m", "regressed", 40)

    def test_a_setting_that_differs_but_never_a_key(self):
        for shots in (0, 5):
            write(f"logs/{shots}.json", log(task_args={"api_key": f"k{shots}", "shots": shots}))
        assert set(scores("logs")) == {"m@shots=0", "m@shots=5"}

    def test_settings_together(self):
        for a, b in ((0, 0), (0, 1), (1, 0)):
            write(f"logs/{a}{b}.json", log(task_args={"a": a, "b": b}))
        assert set(scores("logs")) == {"m@a=0+b=0", "m@a=0+b=1", "m@a=1+b=0"}

    def test_a_folder_holds_a_run_of_several_tasks(self):
        for folder, value in (("old", "I"), ("new", "C")):
            for task in "ab":
                write(f"{folder}/logs/{task}.json", log([value], task=task))
        write("other.json", log(["P"], model="n", task="a"))
        assert scores("old", "new", "other.json") == {"m@new": 1, "n": 0.5, "m@old": 0}

    def test_else_the_time(self):
        for day, task, value in ((1, "a", "I"), (2, "b", "I"), (3, "b", "C"), (4, "a", "C")):
            at = f"2026-01-0{day}T09:00:00+00:00"
            write(f"logs/{at[:10]}.json", log([value], task=task, created=at))
        assert scores("logs") == {"m@2026-01-03T09:00:00": 1, "m@2026-01-01T09:00:00": 0}

    def test_promptfoo_suites_are_tasks_and_equal_providers_are_numbered(self):
        for suite in ("french", "german"):
            row = {"provider": {"id": "p"}, "testIdx": 0, "vars": {"in": suite}, "success": True}
            rows = (row | {"promptIdx": n, "score": n} for n in (1, 0))
            write(f"out/{suite}.jsonl", "\n".join(map(json.dumps, rows)))
        standings = bakeoff.show("out")
        assert [(r.variant, r.score, r.cases) for r in standings.rows] == [
            ("p#2", 1, 2),
            ("p", 0, 2),
        ]


class TestScores:
    def test_values_of_every_kind(self):
        values = ["C", "P", "I", "N", True, "yes", "0.5", 0, float("nan"), "maybe", [1]]
        [row] = bakeoff.show(write("a.json", log(values))).rows
        assert (row.score, row.cases, row.unmeasured) == (0.5, 8, 3)

    def test_a_failure_is_not_the_best_of_negative_rewards(self):
        content = log([-5, -7])
        content["samples"].append({"id": 2, "error": {"message": "KeyError('x')"}})
        [row] = bakeoff.show(write("a.json", content)).rows
        assert (row.score, row.unmeasured) == (-6, 1)

    def test_words_in_a_request_do_not_make_an_outage(self):
        message = repr(RuntimeError('\nRequest:\n{\n "text": "rate limit"\n}\n\nBadRequestError()'))
        content = log(more={"scores": None, "error": {"message": message}})
        assert bakeoff.show(write("a.json", content)).rows[0].failed == 2

    def test_keys_in_errors_are_hidden(self, monkeypatch):
        monkeypatch.setenv("SOME_API_KEY", "sk-made-up-for-a-test")
        content = log(more={"scores": None, "error": {"message": "sent sk-made-up-for-a-test"}})
        assert bakeoff.show(write("a.json", content)).notes[-1].endswith("sent [redacted]")

    @pytest.mark.parametrize("fresh", [10, 100])
    def test_cached_tokens_are_part_of_the_input(self, fresh):
        used = {"input_tokens": fresh, "input_tokens_cache_read": 90, "output_tokens": 5}
        more = {"model_usage": {"m": used | {"total_tokens": 105, "total_cost": 0.5}}}
        [row] = bakeoff.show(write("a.json", log(["C"], more=more))).rows
        assert (row.input_tokens, row.cache_read_tokens, row.output_tokens) == (100, 90, 5)
        assert row.cost_usd == 0.5

    def test_an_unknown_reducer_is_named(self):
        standings = bakeoff.show(write("a.json", log(config={"epochs_reducer": ["vote"]})))
        assert standings.notes == ["The reducer vote is unknown, so epochs are averaged."]

    def test_a_log_that_is_still_being_written(self):
        content = log(["C"], dataset={"sample_ids": [0, 1]})
        start = {"_journal/start.json": {"eval": content["eval"]}}
        path = archive("a.eval", start | {"samples/0_epoch_1.json": content["samples"][0]})
        [row] = bakeoff.show(path).rows
        assert (row.score, row.unmeasured) == (1, 1)

    def test_lm_eval_metrics_that_fall_or_are_not_means(self):
        row = {"doc_id": 0, "filtered_resps": ["x"], "ter": 0.5, "perplexity": -3, "f1": [0, 1]}
        write("org__m/samples_a_b_2026-01-01T00-00-00.1.jsonl", row)
        assert scores("org__m") == {"org/m": 0.5}
        results = {"results": {}, "versions": {}, "higher_is_better": {"a_b": {"ter": False}}}
        alone = write("results_2026-01-01T00-00-00.1.json", results)
        assert "--log_samples" in refusal(alone)
        shutil.move(alone, "org__m")
        standings = bakeoff.show("org__m")
        assert standings.rows[0].score == -0.5
        assert "negated" in standings.notes[0]
        assert standings.notes[1].endswith("not on offer: perplexity, f1.")


class TestChoices:
    @pytest.mark.parametrize(
        ("choice", "words"),
        [
            ({"metric": "include"}, "unknown metric 'include'. Did you mean 'includes'?"),
            ({"task": "other"}, "unknown task 'other'. Choose from: sums."),
            ({"filter": "none"}, "unknown filter 'none'. There are none."),
        ],
    )
    def test_what_is_not_on_offer(self, choice, words):
        assert words in refusal(MADE / "inspect/scorers", **choice)

    def test_runs_with_different_scorers_are_not_compared(self):
        write("logs/a.json", log(model="a", scorer="exact"))
        write("logs/b.json", log(model="b", scorer="judge"))
        assert "no metric in common. Choose one with --metric: exact, judge." in refusal("logs")
        standings = bakeoff.show("logs", metric="judge")
        assert [row.variant for row in standings.rows] == ["b"]
        assert "Left out 1 of 2 runs of t, with no metric judge." in standings.notes

    def test_scales_are_not_averaged(self):
        write("logs/a.json", log(task="a", scorer="exact"))
        write("logs/b.json", log([30, 50], task="b", scorer="bleu"))
        assert "different scales: a by exact, b by bleu" in refusal("logs")
        assert scores("logs", task="b") == {"m": 40}


class TestDamage:
    @pytest.mark.parametrize(
        "source",
        [
            "inspect/scorers/*",
            "inspect/errors/*",
            "promptfoo/judged.json",
            "lm_eval/wordy/samples*",
        ],
    )
    def test_a_file_cut_short_is_named_even_in_a_folder(self, source):
        [original] = MADE.glob(source)
        write("logs/whole.json", log())
        for length in (0, 30, original.stat().st_size - 30):
            Path("logs", original.name).write_bytes(original.read_bytes()[:length])
            assert original.name in refusal("logs")

    def test_a_changed_byte_never_changes_a_score_silently(self):
        [original] = MADE.glob("inspect/scorers/*")
        data, chance = original.read_bytes(), random.Random(0)
        refused = 0
        for place in chance.sample(range(len(data)), 100) + list(
            range(len(data) - 700, len(data), 3)
        ):
            Path("a.eval").write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
            try:
                standings = bakeoff.show("a.eval")
                is_said = re.search("rows of sums are here|unmeasured", str(standings.notes))
                assert standings.rows[0].score == 0.25 or is_said
            except bakeoff.InputError as error:
                refused += str(error).startswith("a.eval")
        assert refused > 20

    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (log(more={"id": None}), "got null at $.id"),
            (log(more={"id": 1}), "two rows for case 't/1'"),
            (log(more={"total_time": -1}), "at $.total_time"),
            (log(model=None), "at $.eval.model"),
            (log() | {"samples": True}, "got bool"),
            (log(["good", "bad"]), "no scores that are numbers"),
            ({"resolved_ids": ["a"], "submitted_ids": ["b"]}, "'a' is resolved, but was not"),
            ({"evalId": "e", "results": {"results": [{"score": 1}]}}, "field success"),
            ({"n_total_trials": 1, "stats": {}}, "no trial folders"),
        ],
    )
    def test_the_wrong_shape(self, content, cause):
        message = refusal(write("result.json", content))
        assert "result.json: " in message
        assert cause in message

    def test_the_command_prints_one_line(self, cli):
        write("a.eval", "not an archive")
        [line] = cli("show", "a.eval", code=2).stderr.splitlines()
        assert "a.eval: is not a whole zip archive" in line


class TestLimits:
    def test_file_size(self):
        with write("a.json", json.dumps(log())).open("r+b") as file:
            file.truncate(257 * 2**20)
        assert refusal("a.json").startswith("a.json: holds more than 256 MiB")

    @pytest.mark.parametrize(
        ("size", "words"),
        [(2**29, "more than 256 MiB"), (2**28, "more than 8 GiB"), (10, "fails its checksum")],
    )
    def test_unpacked_size(self, size, words):
        members = {"header.json": log()} | {f"samples/{n}.json": {"id": n} for n in range(40)}
        declare_sizes(archive("a.eval", members), size)
        assert words in refusal("a.eval")

    @pytest.mark.parametrize("depth", [101, 100_000])
    def test_nesting(self, depth):
        def deep(content):
            return json.dumps(content).replace('"DEEP"', "[" * depth + "]" * depth)

        write("a.json", deep(log(task_args={"x": "DEEP"})))
        write("b.json", deep({"resolved_ids": [], "submitted_ids": ["a"], "x": "DEEP"}))
        archive("c.eval", {"header.json": deep(log(task_args={"x": "DEEP"}))})
        for name in ("a.json", "b.json", "c.eval"):
            assert "more than 100 levels" in refusal(name)
