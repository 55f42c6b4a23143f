"""Standings and the commands that read them, in every format."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bakeoff

LONG = "openrouter/meta-llama/llama-3.3-70b-instruct-with-a-long-name:stepwise"
HOSTILE = "\x1b[2J<script>[bold]x[/] | `y` *z*"
ROW_KEYS = {
    *("rank", "rank_low", "rank_high", "variant", "score", "score_low", "score_high", "cases"),
    *("outcomes", "failed", "unmeasured", "success_rate", "wilson", "composite", "rating"),
    *("cost_usd", "input_tokens", "output_tokens"),
    *("latency_ms_mean", "latency_ms_p50", "latency_ms_p90"),
}


def solver(below, cost):
    async def solve(case, ctx):
        if case["n"] == 39:
            raise ValueError(HOSTILE)
        right = case["n"] < below or (case["n"] == below and ctx.rep == 0)
        return bakeoff.Reply("yes" if right else "=HYPERLINK(1)", 100, 10, cost)

    return solve


def grade(output, case):
    return bakeoff.Score(output == "yes", {"brief": len(output) < 5, "<b>": 0.5}, "seen")


def quiz(**variants):
    cases = [{"id": n, "n": n, "tags": ["all", "odd" if n % 2 else "even"]} for n in range(40)]
    return bakeoff.Eval("quiz", cases, variants=variants, score=grade)


@pytest.fixture
def standings():
    variants = {"good": solver(36, 0.01), "cheap": solver(20, 0.001), LONG: solver(18, 0.02)}
    return quiz(**variants).run(reps=2, quiet=True)


def test_show_prints_what_the_run_returned(standings, cli):
    shown = json.loads(cli("show", "--format", "json").stdout)
    assert shown == standings.to_dict()
    assert (shown["board"], shown["rank_by"], shown["verdict"]["kind"]) == (
        "quiz",
        "score",
        "winner",
    )
    assert set(shown["rows"][0]) >= ROW_KEYS


def test_a_row_adds_up_its_cells(standings):
    row = standings.rows[0]
    assert (row.cases, row.outcomes, row.successes, row.failed, row.unmeasured) == (
        40,
        80,
        73,
        2,
        0,
    )
    assert (row.score, row.pass_at_k, row.pass_hat_k) == (73 / 80, 37 / 40, 36 / 40)
    assert (row.input_tokens, row.output_tokens) == (7800, 780)
    assert (row.cost_usd, row.cost_is_lower_bound) == (pytest.approx(0.78), True)
    assert row.dimensions == {"brief": 73 / 80, "<b>": 0.5 * 39 / 40}
    assert [each.frontier for each in standings.rows] == [True, True, False]


def wide(**columns):
    rows = zip(*columns.values(), strict=True)
    lines = (",".join(map(str, [f"c{n}", *row])) for n, row in enumerate(rows))
    Path("wide.csv").write_text("\n".join([",".join(["case", *columns]), *lines]))
    return bakeoff.show("wide.csv")


@pytest.mark.parametrize(("cases", "kind"), [(2, "tie"), (5, "tie"), (6, "winner")])
def test_an_unvarying_lead_with_no_bounds_takes_the_sign_test(cases, kind):
    assert wide(a=range(3, 3 + cases), b=range(2, 2 + cases)).verdict.kind == kind


def test_the_size_of_scores_does_not_change_the_verdict():
    a, b = [3, 9, 2, 8, 4, 7] * 5, [8, 3, 7, 2, 9, 3] * 5
    raised = wide(a=[10**10 + x for x in a], b=[10**10 + x for x in b]).verdict
    assert (raised.kind, raised.cases_needed) == ("tie", wide(a=a, b=b).verdict.cases_needed)


def test_a_tie_for_first_is_the_verdict():
    best, close = [1, 0] * 200, [0, 1] * 199 + [0, 0]
    assert "a and b are level" in wide(a=best, b=best[::-1], c=close).verdict.text


def test_the_pass_rate_is_shown_where_it_is_not_the_score():
    assert "Pass" not in wide(a=[1, 0], b=[0, 0]).render()
    assert "Pass" in wide(a=[1, 0.5], b=[0, 0]).render()


def test_latency_percentiles_are_values_that_occurred():
    outcomes = [bakeoff.Outcome("a", str(n), "ok", 1.0, latency_ms=n) for n in range(1, 11)]
    [row] = bakeoff.rank(outcomes).rows
    assert (row.latency_ms_mean, row.latency_ms_p50, row.latency_ms_p90) == (5.5, 5, 9)
    assert (row.cost_usd, row.input_tokens, row.frontier) == (None, None, None)


def test_the_table_fits_80_columns_and_cuts_no_number(standings, cli):
    table = cli("show", "--by", "tags").stdout
    assert max(map(len, table.splitlines())) <= 80
    for figure in ("91.2%", "92.5%", "90.0%", "≥$0.780", "7,800", "pass^2", "◆", "odd"):
        assert figure in table


@pytest.mark.parametrize(("length", "tables"), [(28, 2), (34, 3)])
def test_a_wide_table_leaves_no_column_on_its_own(length, tables):
    def solve(cost):
        return lambda case: bakeoff.Reply("yes", 1000, 100, cost)

    standings = quiz(**{"a" * length: solve(0.01), "b": solve(0.02)}).run(quiet=True)
    for row in standings.rows:
        row.dimensions.clear()
        row.latency_ms_p50 = row.latency_ms_p90 = 12.5
    heads = [line for line in standings.render().splitlines() if "Variant" in line]
    assert len(heads) == tables and heads[-1].split()[-2:] == ["p50", "p90"]


def test_a_long_name_wraps_between_its_parts():
    assert "  openrouter/meta-llama/ " in quiz(**{LONG[:48]: solver(9, 0)}).run().render()


def test_a_reader_that_hangs_up_is_not_a_failed_gate(standings):
    ours, theirs = os.pipe()
    os.close(ours)
    command = [sys.executable, "-m", "bakeoff", "cases"]
    done = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE)
    os.close(theirs)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_gate_gives_a_shared_reason_once(standings):
    assert "good, cheap, " in bakeoff.gate("quiz", baseline="quiz@1").render("markdown")


def test_a_note_is_said_once_beside_csv(cli):
    Path("runs.csv").write_text("algo,env,return\nppo,Hopper,1\nsac,Hopper,2\n")
    said = cli("training", "report", "runs.csv", "--format", "csv").stderr
    assert said.count("No seed is recorded") == 1


@pytest.mark.parametrize(
    "command", [["show"], ["cases", "--cases", "39"], ["compare", "good", "cheap"]]
)
def test_users_text_stays_text(standings, cli, command):
    table, markdown, html = (
        cli(*command, "--format", f).stdout for f in ("table", "markdown", "html")
    )
    assert "\x1b" not in table + markdown + html
    assert "[bold]x[/]" in table
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "```text\nValueError" in markdown or r"\<script\>\[bold\]x\[/\] \|" in markdown


def test_a_notebook_gets_a_table(standings):
    assert standings._repr_html_().count("<table>") == 3
    assert standings.verdict.text in standings._repr_html_()


def test_csv_holds_every_figure_and_no_formula(standings, cli):
    rows = list(csv.DictReader(io.StringIO(cli("show", "--format", "csv").stdout)))
    assert [float(row["score"]) for row in rows] == [row.score for row in standings.rows]
    assert float(rows[0]["dimension_brief"]) == 73 / 80
    cli("cases", "--output", "cells.csv")
    cells = list(csv.DictReader(io.StringIO(Path("cells.csv").read_text())))
    assert len(cells) == 240
    assert {cell["output"] for cell in cells} == {"yes", "'=HYPERLINK(1)", ""}


def test_by_breaks_scores_down(standings):
    parts = {(s.value, s.variant): s for s in bakeoff.show(by="Tags").breakdown}
    assert parts["all", "good"].score == standings.rows[0].score
    assert (parts["odd", "cheap"].cases, parts["odd", "cheap"].score) == (20, 0.5)


def test_compare_is_a_minus_b(standings, cli):
    result = json.loads(cli("compare", "cheap", "good", "--format", "json").stdout)
    assert (result["a"], result["b"], result["pairs"]) == ("cheap", "good", 40)
    assert result["difference_low"] < result["difference"] == -0.4 < result["difference_high"] < 0
    assert (result["a_better"], result["b_better"], result["verdict"]["variant"]) == (0, 17, "good")


def test_cases_can_be_narrowed(standings, cli):
    def cells(*flags):
        return json.loads(cli("cases", *flags, "--format", "json").stdout)["cells"]

    assert {c["case"] for c in cells("--disagree", "cheap", LONG)} == {"18", "19", "20"}
    failures = cells("--failures", "--variants", "good")
    assert [c["case"] for c in failures] == ["36", "37", "37", "38", "38", "39", "39"]
    assert HOSTILE in failures[-1]["error"]
    assert failures[0]["notes"] == "seen"


def test_runs_never_pool(standings, cli):
    quiz(good=solver(10, 0.01)).run(limit=30, quiet=True)
    assert [row.outcomes for row in bakeoff.show("quiz").rows] == [30]
    assert bakeoff.show("quiz@previous") == bakeoff.show("quiz@1") == standings
    across = bakeoff.compare("quiz@1/good", "quiz@2/good", "quiz@1", "quiz@2")
    assert (across.pairs, across.difference) == (30, pytest.approx(19 / 30))
    assert "30 of 40 that all share" in across.notes[0]
    runs = json.loads(cli("runs", "--format", "json").stdout)["runs"]
    assert [(run["run"], run["cells"]) for run in runs] == [(2, 30), (1, 240)]
    assert "quiz" in cli("boards").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show quz", "Did you mean 'quiz'?"),
        ("show quiz@7", "unknown run '7'"),
        ("show --by tag", "Did you mean 'tags'?"),
        ("compare good god", "unknown variant 'god'"),
        ("compare good good", "two different variants"),
        ("cases --cases 77", "unknown case '77'"),
        ("show --output nowhere/x.md", "no folder nowhere"),
    ],
)
def test_bad_names_are_refused_by_name(standings, cli, command, message):
    done = cli(*command.split(), code=2)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
