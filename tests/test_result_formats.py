"""Other tools' results give the figures that those tools give, or say why not."""

import json
import math
import statistics
from collections import defaultdict
from pathlib import Path

import pytest
from pytest import approx

import bakeoff

MADE = Path(__file__).parent / "fixtures/results"


@pytest.fixture(scope="module")
def public(shared):
    return shared / "data/public"


@pytest.fixture(scope="module")
def expected(public):
    every = json.loads((public / "expected.json").read_text())
    return lambda start: {public / k: v for k, v in every.items() if k.startswith(start)}


def rows_of(*sources, **choices):
    return {row.variant: row for row in bakeoff.show(*sources, **choices).rows}


def only_row(*sources, **choices):
    [row] = bakeoff.show(*sources, **choices).rows
    return row


def notes_of(*sources, **choices):
    return "\n".join(bakeoff.show(*sources, **choices).notes)


def tokens(row):
    return (row.input_tokens or 0) + (row.output_tokens or 0)


def cells_of(cli, *args):
    return json.loads(cli("cases", *args, "--format", "json").stdout)["cells"]


def standard_errors(cells):
    scores = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        scores[cell["variant"]][cell["case"]].append(cell["score"])
    return {
        variant: statistics.stdev(map(statistics.mean, cases.values())) / math.sqrt(len(cases))
        for variant, cases in scores.items()
    }


class TestInspect:
    def test_every_scored_log_is_reproduced(self, expected):
        logs = {p: e for p, e in expected("inspect/").items() if e["rows"] and e["scorers"]}
        assert len(logs) == 10
        for path, entry in logs.items():
            [(scorer, figures)] = entry["scorers"].items()
            standings = bakeoff.show(path)
            [row] = standings.rows
            assert (row.variant, standings.metric) == (entry["model"], scorer)
            assert (row.outcomes, row.cases) == (entry["rows"], entry["cases"])
            assert row.score == approx(figures["from_rows"]["mean"])
            assert tokens(row) == entry["total_tokens"]["reported"]
            assert row.cost_usd is None
            assert not any("the tool reports" in note for note in standings.notes)

    def test_epochs_are_reps_of_a_case(self, cli, public, expected):
        logs = expected("inspect/three").values()
        cells = cells_of(cli, public / "inspect/three_models_5_epochs")
        assert standard_errors(cells) == approx(
            {log["model"]: log["scorers"]["match"]["reported"]["stderr"] for log in logs}
        )
        assert [(cell["case"], cell["rep"]) for cell in cells[:2]] == [
            ("popularity/1", 0),
            ("popularity/1", 1),
        ]

    def test_rewards_have_no_bounds_and_folders_tell_steps_apart(self, public):
        standings = bakeoff.show(public / "inspect/zstd", public / "inspect/zstd/000_val")
        model = "trl-vllm/google/gemma-3-270m-it"
        assert not standings.bounded
        assert [(row.variant, row.score) for row in standings.rows] == [
            (f"{model}@000_val", -190.25),
            (f"{model}@002_val", -208.75),
            (f"{model}@005_val", -225.75),
        ]

    def test_logs_that_share_an_id_are_both_read(self, public):
        assert len(rows_of(public / "inspect/vitals_letter_grades")) == 2

    @pytest.mark.parametrize(
        ("pattern", "cause"), [("*no-samples.json", "no samples"), ("2025-02*", "never scored")]
    )
    def test_a_log_with_nothing_to_rank(self, public, pattern, cause):
        [path] = (public / "inspect/edge").glob(pattern)
        with pytest.raises(bakeoff.InputError, match=f"{path.name}: .*{cause}"):
            bakeoff.show(path)
        assert f"Left out {path.name}" in notes_of(path.parent)

    def test_a_cancelled_run_says_so(self, public):
        assert "did not finish (status: cancelled)" in notes_of(public / "inspect/edge")

    def test_errors_are_sorted_by_whose_doing_they_were(self, cli):
        cells = cells_of(cli, MADE / "inspect/errors")
        assert [(cell["status"], cell.get("score"), cell.get("error")) for cell in cells] == [
            ("ok", 1, None),
            ("failed", 0, "BadRequestError('Error code: 400 - The prompt is too long.')"),
            ("unmeasured", None, "Error code: 401 - Incorrect API key provided."),
            ("failed", 0, "KeyError('plan')"),
            ("unmeasured", None, "ValueError('the judge gave no grade')"),
            ("ok", 1, None),
        ]
        assert "the tool reports 1 on sums; the rows give 0.5" in notes_of(MADE / "inspect/errors")

    def test_what_a_stopped_run_never_reached_is_unmeasured(self):
        row = only_row(MADE / "inspect/stopped")
        assert (row.outcomes, row.failed, row.unmeasured) == (6, 1, 4)
        assert bakeoff.gate(MADE / "inspect/stopped", min_score=0.1).verdict == "incomplete"

    @pytest.mark.parametrize(
        ("folder", "metric", "score"),
        [
            ("scorers", "match", 0.25),
            ("scorers", "includes", 0.75),
            ("scorers", "style.short", 0.25),
            ("scorers", "style.length", 7),
            ("reducers", "match", 6 / 12),
            ("reducers", "match:max", 0.75),
            ("reducers", "match:median", 0.5),
            ("reducers", "match:mode", 0.5),
            ("reducers", "match:at_least_2", 0.5),
            ("reducers", "match:pass_at_2", (1 + 1 + 2 / 3) / 4),
            ("reducers", "match:pass_k_2", (1 + 1 / 3) / 4),
        ],
    )
    def test_scorers_and_reducers_agree_with_the_header(self, folder, metric, score):
        standings = bakeoff.show(MADE / "inspect" / folder, metric=metric)
        assert standings.rows[0].score == approx(score)
        assert tokens(standings.rows[0]) == (168 if folder == "reducers" else 56)
        assert standings.bounded == (score <= 1)
        [note] = standings.notes
        assert note.startswith(f"Metric: {metric}. --metric also offers")

    def test_the_first_scorer_and_reducer_are_the_default(self):
        assert bakeoff.show(MADE / "inspect/scorers").metric == "match"
        assert bakeoff.show(MADE / "inspect/reducers").metric == "match:max"

    def test_solvers_tell_runs_apart(self):
        assert set(rows_of(MADE / "inspect/solvers")) == {
            "openai-api/mock/steady@generate",
            "openai-api/mock/steady@system_message+generate",
        }

    def test_a_models_tasks_are_one_variant(self):
        standings = bakeoff.show(MADE / "inspect/tasks", by="task")
        assert [(row.variant, row.cases) for row in standings.rows] == [
            ("openai-api/mock/steady", 8)
        ]
        assert {each.value for each in standings.breakdown} == {"sums", "more_sums"}
        assert "--task chooses: more_sums, sums" in standings.notes[0]
        assert only_row(MADE / "inspect/tasks", task="sums").cases == 4


class TestPromptfoo:
    @pytest.mark.parametrize("name", ["bbq_two_providers_v3", "four_prompts_two_providers_v2"])
    def test_every_column_is_reproduced(self, expected, name):
        [(path, entry)] = expected(f"promptfoo/{name}").items()
        rows = rows_of(path)
        assert len(rows) == len(entry["variants"])
        for column in entry["variants"]:
            prompt = " ".join(column["prompt_label_start"].split())[:20]
            start = column["provider"] + (f":{prompt}" if entry["version"] == 2 else "")
            [row] = (row for variant, row in rows.items() if variant.startswith(start))
            totals = column["reported"]
            assert row.score * row.outcomes == approx(totals["score"])
            assert row.successes == totals["testPassCount"]
            assert (row.failures, row.failed, row.unmeasured) == (totals["testFailCount"], 0, 0)
            assert row.cost_usd == (approx(totals["cost"]) if totals["cost"] else None)
            assert tokens(row) == totals["total_tokens"]
            if entry["version"] == 2 and column["from_rows"]["cached_rows"]:
                assert row.latency_ms_mean is None
            else:
                assert row.latency_ms_mean * row.outcomes == approx(totals["totalLatencyMs"])

    def test_the_pass_rate_is_on_offer(self, public):
        rows = rows_of(public / "promptfoo/bbq_two_providers_v3.json", metric="success")
        assert rows["openai:gpt-5-nano"].score == 0.5

    def test_version_2_may_be_nested(self, public):
        flat = public / "promptfoo/four_prompts_two_providers_v2.json"
        nested = {"results": json.loads(flat.read_text()), "config": {}, "shareableUrl": None}
        Path("nested.json").write_text(json.dumps(nested))
        assert rows_of("nested.json") == rows_of(flat)

    def test_totals_without_rows_are_refused(self, public):
        with pytest.raises(bakeoff.InputError, match="totals but no rows"):
            bakeoff.show(public / "promptfoo/summary_without_rows.json")

    @pytest.mark.parametrize("name", ["repeats.json", "repeats.jsonl"])
    def test_repeats_are_reps_and_errors_are_not_assertions(self, name):
        flaky, broken = bakeoff.show(MADE / "promptfoo" / name).rows
        assert (flaky.cases, flaky.outcomes, flaky.successes, flaky.failed) == (3, 7, 5, 0)
        assert flaky.score == approx((1 + 2.5 / 3 + 0.5) / 3)
        assert (broken.successes, broken.failed, broken.unmeasured) == (3, 3, 1)
        assert flaky.cost_usd is None

    def test_tests_with_equal_variables_and_a_broken_grader(self):
        row = rows_of(MADE / "promptfoo/judged.json")["openai:chat:steady:brief"]
        assert (row.cases, row.score, row.unmeasured) == (2, 0.5, 1)

    def test_a_named_score_counts_the_tests_that_have_it(self):
        row = rows_of(MADE / "promptfoo/judged.json", metric="right")["openai:chat:steady:plain"]
        assert (row.cases, row.score) == (1, 1)

    def test_cases_pair_when_a_test_is_removed(self, public):
        before = public / "promptfoo/bbq_two_providers_v3.json"
        log = json.loads(before.read_text())
        rows = [row | {"testIdx": row["testIdx"] - 1} for row in log["results"]["results"]]
        log["results"]["results"] = [row for row in rows if row["testIdx"] >= 0]
        Path("fewer.json").write_text(json.dumps(log))
        checks = bakeoff.gate(before, "fewer.json").rows
        assert [(check.pairs, check.difference, check.worse) for check in checks] == [
            (23, 0, [])
        ] * 2
        assert "only 23 of the run's 24 rows" in notes_of("fewer.json")
        assert "openai:gpt-5-nano@fewer" in rows_of(before, "fewer.json")


class TestLmEval:
    def test_every_metric_is_reproduced(self, expected):
        checked = 0
        for path, entry in expected("lm_eval/").items():
            for key, figures in entry["metrics"].items():
                metric, name = key.split(",")
                if figures["from_rows"] is None:
                    with pytest.raises(bakeoff.InputError, match="unknown filter"):
                        bakeoff.show(path, filter=name)
                    continue
                standings = bakeoff.show(path, metric=metric, filter=name, task=entry["task"])
                [row] = standings.rows
                assert (row.variant, row.cases) == (entry["model"], entry["rows"])
                assert row.score == approx(figures["from_rows"]["mean"])
                assert standings.bounded == (metric in ("bleu_acc", "exact_match"))
                notes = " ".join(standings.notes)
                assert ("only 3 of the run's 100 rows" in notes) != entry["rows_complete"]
                assert ("the tool reports" in notes) != entry["rows_complete"]
                checked += 1
        assert checked == 8

    def test_the_default_is_the_first_metric_with_bounds(self, cli, public, expected):
        cells = cells_of(cli, public / "lm_eval/truthfulqa_en")
        assert standard_errors(cells) == approx(
            {
                entry["model"]: entry["metrics"]["bleu_acc,none"]["reported"]["stderr"]
                for entry in expected("lm_eval/truthfulqa_en").values()
            }
        )

    def test_filters_are_not_reps(self):
        for name, scores in (("strict-match", (0.25, 0)), ("flexible-extract", (0.75, 1))):
            rows = rows_of(MADE / "lm_eval", filter=name, task="two_filter-sums")
            assert (rows["wordy"].score, rows["steady"].score) == scores
            assert rows["wordy"].outcomes == 4
        note = "Filter: strict-match. --filter also offers flexible-extract."
        assert notes_of(MADE / "lm_eval") == note

    def test_a_results_file_brings_the_samples_of_its_time(self, public):
        path = public / "lm_eval/gsm8k_trimmed/results_2025-09-09T13-31-53.431753.json"
        assert only_row(path).variant == "gemma3:12b-u1"


class TestHarbor:
    def test_every_job_is_reproduced(self, expected):
        jobs = expected("harbor/")
        assert len(jobs) == 6
        for folder, entry in jobs.items():
            row, trials = only_row(folder), entry["trials"].values()
            assert row.variant == f"{entry['agent']}:{entry['model']}"
            assert row.cases == entry["reported"]["n_trials"]
            assert row.score == (approx(entry["reported"]["mean"]) if row.cases else None)
            assert row.unmeasured == sum(trial["reward"] is None for trial in trials)
            assert row.failed == sum(t["reward"] == 0 and bool(t["exception"]) for t in trials)
            assert row.cost_usd is None
            assert ("unfinished" in notes_of(folder)) != entry["reported"]["finished"]

    def test_input_includes_the_cache(self, public):
        row = only_row(public / "harbor/codecanvas")
        assert (row.input_tokens, row.cache_read_tokens) == (4_928_137, 4_926_418)
        assert row.latency_ms_mean == approx(407_258, abs=1)

    def test_jobs_pair_by_task_and_never_pool(self, public):
        jobs = public / "harbor/pydantic_deep"
        standings = bakeoff.show(jobs / "2026-04-10__12-06-56", jobs / "2026-04-10__12-18-48")
        assert (standings.cases, [row.score for row in standings.rows]) == (2, [1, 0])
        assert len(rows_of(jobs)) == 5


class TestSweBench:
    def test_every_report_is_reproduced(self, expected):
        reports = {p: e for p, e in expected("swebench/").items() if "reported" in e}
        assert len(reports) == 3
        for path, entry in reports.items():
            row, counts = only_row(path), entry["reported"]
            assert row.variant == path.name.split(".")[0]
            assert row.score == approx(entry["resolved_over_submitted"])
            assert row.failed == counts["error_instances"] + counts["empty_patch_instances"]
            assert f"resolved is {entry['resolved_over_total']:.1%}" in notes_of(path)

    def test_two_runs_tie_on_different_cases(self, public):
        baseline, other = sorted((public / "swebench").glob("claude*"))
        [check] = bakeoff.gate(other, baseline).rows
        assert (check.pairs, check.difference, len(check.worse)) == (40, 0, 3)
        assert set(rows_of(baseline, other)) == {
            f"claude-haiku-4-5-20251001@validation-{run}-eval" for run in ("baseline", "polydev")
        }

    @pytest.mark.parametrize(
        ("name", "model"),
        [
            ("gpt-4.1.nightly.json", "gpt-4.1"),
            ("openai__gpt-4.1.20260301.json", "openai/gpt-4.1"),
            ("glm-4.5-air.run-v1.2.json", "glm-4.5-air"),
            ("report.json", "report"),
        ],
    )
    def test_dots_in_names_and_absent_keys(self, name, model):
        Path(name).write_text(json.dumps({"resolved_ids": ["a"], "unresolved_ids": ["b"]}))
        row = only_row(name)
        assert (row.variant, row.score) == (model, 0.5)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("inspect/solvers", ["[system] Be brief.", "What is 0+7?", "target: 7", "ms: 7"]),
        ("promptfoo/repeats.json", ["What is 1+7?", 'Expected output "9"', "prompt is too long"]),
        ("lm_eval", ["What is 1+7?", "It is 8", "filtered to [invalid]"]),
    ],
)
def test_cases_shows_prompts_outputs_and_errors(cli, source, words):
    printed = cli("cases", MADE / source).stdout
    assert [word for word in words if word not in printed] == []
