"""The gate: its findings, exit codes and reports, and how often it is wrong."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import bakeoff
from bakeoff.ranking.gates import gate_sheets
from bakeoff.records.gate import Rules
from bakeoff.records.sheet import Entry, Sheet


def table(name, **variants):
    """A list of scores for each variant, with None for unmeasured."""
    rows = (
        f"{variant},c{case},{'' if score is None else score}\n"
        for variant, scores in variants.items()
        for case, score in enumerate(scores)
    )
    Path(name).write_text("variant,case,score\n" + "".join(rows))
    return name


def gate(new, old, **rules):
    return bakeoff.gate(table("new.csv", **new), table("old.csv", **old), **rules)


def wrong(count, of=400):
    return [0] * count + [1] * (of - count)


@pytest.mark.parametrize(
    ("new", "rules", "verdict", "code"),
    [
        (wrong(0), {}, "passed", 0),
        (wrong(2), {}, "passed", 0),
        (wrong(6), {}, "inconclusive", 0),
        (wrong(6), {"strict": True}, "inconclusive", 1),
        (wrong(8), {}, "inconclusive", 0),
        (wrong(9), {}, "regressed", 1),
        (wrong(9), {"margin": 0.05}, "passed", 0),
        ([None, *wrong(0, 399)], {}, "incomplete", 3),
        ([None] * 400, {}, "incomplete", 3),
        (wrong(0, 399), {}, "incomplete", 3),
        ([None, *wrong(99, 300)], {}, "regressed", 1),
        ([0, 0, *[None] * 398], {}, "incomplete", 3),
        (wrong(0, 500), {}, "passed", 0),
    ],
)
def test_findings(new, rules, verdict, code):
    report = gate({"a": new}, {"a": wrong(0)}, **rules)
    assert (report.verdict, report.exit_code, bool(report)) == (verdict, code, code == 0)


def test_the_level_is_shared_among_the_variants():
    others = dict.fromkeys("bcdef", wrong(0))
    alone = gate({"a": wrong(7)}, {"a": wrong(0)}, margin=0).rows[0]
    among = gate({"a": wrong(7), **others}, {"a": wrong(0), **others}, margin=0).rows[0]
    assert (alone.finding, among.finding) == ("regressed", "inconclusive")
    widths = [row.difference_high - row.difference_low for row in (alone, among)]
    assert widths[1] / widths[0] == pytest.approx(2.6383 / 1.96, rel=1e-3)


def test_comparing_nothing_never_passes():
    assert gate({"b": wrong(0)}, {"a": wrong(0)}).exit_code == 3
    added = gate({"a": wrong(0), "b": wrong(400)}, {"a": wrong(0)})
    assert (added.verdict, [row.finding for row in added.rows]) == ("passed", ["passed", "new"])
    assert "1 cell unmeasured in the baseline" in gate({"a": [1, 1]}, {"a": [1, None]}).text
    Path("other.csv").write_text("variant,case,score\na,elsewhere,1\n")
    assert "no case was measured in both" in bakeoff.gate("other.csv", "old.csv").text


def test_tables_with_no_variant_column_are_paired():
    for name, score in (("new.csv", 0), ("old.csv", 1)):
        Path(name).write_text("case,score\n" + "".join(f"{n},{score}\n" for n in range(20)))
    assert bakeoff.gate("new.csv", "old.csv").verdict == "regressed"


def test_scores_with_no_bounds():
    old = {"a": [10 + n for n in range(20)]}
    assert gate({"a": [7 + n + n % 2 for n in range(20)]}, old, margin=1).verdict == "regressed"
    assert gate(old, old).verdict == "passed"
    assert gate({"a": [5]}, {"a": [50]}).verdict == "inconclusive"
    assert "one scale" in gate(old, {"a": wrong(0, 20)}).notes[-1]


@pytest.mark.parametrize(
    ("last", "limit", "verdict"),
    [
        ("0,1,300", {"min_score": 0.5, "max_cost_usd": 2, "max_latency_ms": 300}, "passed"),
        ("0,1,300", {"min_score": 0.6}, "regressed"),
        ("0,1,300", {"max_score": 0.4}, "regressed"),
        ("0,1,300", {"max_cost_usd": 1.5}, "regressed"),
        ("0,1,300", {"min_cost_usd": 3}, "regressed"),
        ("0,1,300", {"max_latency_ms": 250}, "regressed"),
        ("0,1,300", {"min_latency_ms": 400}, "regressed"),
        ("0,,300", {"max_cost_usd": 5}, "incomplete"),
        ("0,,300", {"min_cost_usd": 1.5}, "incomplete"),
        ("0,,300", {"max_cost_usd": 0.5}, "regressed"),
        (",1,300", {"max_score": 0.6}, "incomplete"),
    ],
)
def test_limits(last, limit, verdict):
    Path("r.csv").write_text(f"variant,case,score,cost,latency_ms\na,x,1,1,100\na,y,{last}\n")
    assert bakeoff.gate("r.csv", **limit).verdict == verdict


def test_a_limit_on_what_is_unknown_is_incomplete():
    assert "latency is unknown" in bakeoff.gate(table("r.csv", a=[1]), max_latency_ms=9).text


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "needs a --baseline"),
        ({"min_score": 80}, "--min-score 80 does not fit"),
        ({"baseline": "r.csv", "margin": 2}, "--margin 2 does not fit"),
        ({"baseline": "r.csv", "margin": float("nan")}, "margin must be"),
        ({"min_score": 0.9, "max_score": 0.1}, "nothing could pass"),
        ({"max_cost_usd": -1}, "negative"),
    ],
)
def test_senseless_rules_are_refused(rules, message):
    with pytest.raises(bakeoff.InputError, match=message):
        bakeoff.gate(table("r.csv", a=[1]), **rules)


def test_runs_exports_races_and_live_boards():
    def run(right, **options):
        variants = {"a": lambda case: case["n"] < right, "b": lambda case: False}
        cases = [{"n": n} for n in range(60)]
        bakeoff.Eval("sums", cases=cases, variants=variants, score=lambda o, c: o).run(**options)

    run(60)
    bakeoff.export("sums", "baseline.jsonl")
    run(30)
    report = bakeoff.gate("sums", "baseline.jsonl")
    assert (report.verdict, len(report.rows[0].worse)) == ("regressed", 30)
    assert report.rows == bakeoff.gate("sums", "sums@previous").rows
    run(60, race=True)
    assert bakeoff.gate("sums", "baseline.jsonl").exit_code == 3
    bakeoff.Board("live").record("a", success=True)
    with pytest.raises(bakeoff.InputError, match="needs cases"):
        bakeoff.gate("live", min_score=0.5)


def test_the_command_writes_markdown_and_junit(cli):
    same = {"same": wrong(0)}
    table("old.csv", **{"<a|b>": wrong(0), "gone": wrong(0), "near": wrong(0)}, **same)
    table("new.csv", **{"<a|b>": wrong(40), "near": wrong(6)}, **same)
    done = cli("gate", "new.csv", "--baseline", "old.csv", "--junit", "gate.xml", code=1)
    assert "| \\<a\\|b\\> | regressed | 100.0% | 90.0% | -10.0 |" in done.stdout
    assert "got worse on 40 cases" in done.stdout
    assert "| c0 | 100.0% | 0.0% |" in done.stdout
    suite = ElementTree.parse("gate.xml").getroot()
    assert {case.get("name"): [each.tag for each in case] for case in suite} == {
        "<a|b>": ["failure"],
        "gone": ["error"],
        "near": ["skipped"],
        "same": [],
    }
    done = cli("gate", "old.csv", "--baseline", "new.csv", "--format", "json")
    assert json.loads(done.stdout)["verdict"] == "passed"


@pytest.mark.parametrize("format", ["table", "csv", "html"])
def test_other_formats(format):
    assert "regressed" in gate({"a": wrong(40)}, {"a": wrong(0)}).render(format)


def failure_rate(draw, variants, cases, trials, **rules):
    """`draw(random, shape)` gives the candidate's scores and the baseline's."""
    random = np.random.default_rng([variants, cases])
    ids = list(map(str, range(cases)))

    # Reading thousands of tables would take most of the time.
    def sheet(scores):
        entries = [
            Entry(name=str(n), case=np.arange(cases), score=own.astype(float))
            for n, own in enumerate(scores.T)
        ]
        return Sheet(board="drawn", entries=entries, cases=ids, bounded=scores.max() <= 1)

    pairs = (draw(random, (2, cases, variants)) for _ in range(trials))
    return np.mean([not gate_sheets(*map(sheet, pair), Rules(**rules)) for pair in pairs])


EQUALS = {
    "coins": lambda random, shape: random.random(shape) < 0.5,
    "near the ceiling": lambda random, shape: random.random(shape) < 0.95,
    "hard and easy cases": lambda random, shape: random.random(shape) < random.random(shape[1:]),
    "fractions": lambda random, shape: random.beta(0.5, 0.3, shape),
    "skewed rewards": lambda random, shape: 2 + random.lognormal(size=shape),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", EQUALS)
@pytest.mark.parametrize("variants", [1, 6])
@pytest.mark.parametrize("cases", [20, 200])
def test_equal_variants_fail_at_most_one_time_in_twenty(kind, variants, cases):
    # With no margin, the interval alone stands between noise and a failure.
    rate = failure_rate(EQUALS[kind], variants, cases, trials=500, margin=0)
    print(f"{kind}, {variants} x {cases}: {rate:.1%}")
    assert rate <= 0.05


def test_a_real_drop_is_caught():
    def draw(random, shape):
        return random.random(shape) < np.array([0.6, 0.8])[:, None, None]

    assert failure_rate(draw, 1, 200, trials=200) > 0.95
