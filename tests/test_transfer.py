"""Importing results, and exporting boards so that they come back the same."""

import csv
import json
from pathlib import Path
from tempfile import mkdtemp

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bakeoff

FORMATS = ["jsonl", "csv", "parquet"]
every_format = pytest.mark.parametrize("format", FORMATS)


def table(name, content, header="variant,case,score"):
    Path(name).write_text(f"{header}\n{content}", "utf-8")
    return name


def scores(source):
    return {row.variant: row.score for row in bakeoff.show(source).rows}


def standings(source, **options):
    found = bakeoff.show(source, **options).to_dict()
    return {key: value for key, value in found.items() if key not in ("board", "run")}


def rows_of(board, store=None):
    """All that is stored of a board, less what says where and when it was imported."""
    bakeoff.export(board, "rows.jsonl", store=store)
    rows = [json.loads(line) for line in Path("rows.jsonl").read_bytes().splitlines()]
    for key in ("board", "number", "imported"):
        rows[0]["bakeoff_export"]["header"].get("run", {}).pop(key, None)
    return rows


def assert_comes_back(board, format, store=None):
    bakeoff.export(board, f"out.{format}", store=store)
    other = f"{mkdtemp(dir='.')}/other.db"
    bakeoff.import_results(f"out.{format}", board=board, store=other)
    assert standings(board, store=other) == standings(board, store=store)
    assert rows_of(board, other) == rows_of(board, store)
    assert bakeoff.import_results(f"out.{format}", board=board, store=other).added == 0
    assert bakeoff.import_results(f"out.{format}", board=board, store=store).added == 0
    return other


def run_eval(**options):
    def flaky(case):
        if case["n"] == 1:
            raise ValueError("=no idea")
        if case["n"] == 2:
            raise bakeoff.Outage("down", retry=False)
        return {"n": case["n"]}

    bakeoff.Eval(
        "sums",
        cases=[{"id": f"-{n}", "n": n, "odd": n % 2} for n in range(6)],
        variants={"flaky": flaky, "@plain": lambda case: f"=1+{case['n']}\r\n"},
        score=lambda output, case: case["n"] / 7,
    ).run(**options)


def test_an_import_is_a_run_with_outputs_prompts_and_fields(cli):
    header = "variant,case,topic,prompt,output,score"
    table("r.csv", "a,x,sums,Add,4,1\nb,x,sums,Please add,5,0\n", header)
    assert (
        "Added 2 outcomes of 2 variants to mine" in cli("import", "r.csv", "--board", "mine").stderr
    )
    assert bakeoff.show("mine", by="topic").breakdown == bakeoff.show("r.csv", by="topic").breakdown
    cells = json.loads(cli("cases", "mine", "--format", "json").stdout)["cells"]
    assert [(cell["prompt"][0]["content"], cell["output"]) for cell in cells] == [
        ("Add", "4"),
        ("Please add", "5"),
    ]
    assert "mine" in cli("runs").stdout


def test_the_same_content_adds_nothing():
    both = table("a.csv", "a,x,1\na,y,0\n"), table("b.csv", "a,x,1\na,y,1\n")
    assert bakeoff.import_results(*both, board="mine").added == 4
    assert scores("mine") == {"a/a": 0.5, "b/a": 1}
    again = bakeoff.import_results(table("copy.csv", "a,y,FALSE\na,x,TRUE\n"), board="mine")
    assert (again.added, again.run, bakeoff.show("mine").run) == (0, 1, 1)


def test_a_later_import_carries_over_other_variants():
    bakeoff.import_results(table("1.csv", "a,x,1\nb,x,0\n"), board="mine")
    later = bakeoff.import_results(table("2.csv", "b,x,0.5\nc,x,0\n"), board="mine")
    assert "Carried over a from run 1." in later.notes
    assert scores("mine") == {"a": 1, "b": 0.5, "c": 0}
    assert scores("mine@previous") == {"a": 1, "b": 0}
    assert bakeoff.import_results("1.csv", board="mine").added == 0


@pytest.mark.parametrize(
    ("header", "row", "reason"),
    [("variant,case,score", "b,x,30", "0 to 1"), ("variant,case,em,f1", "b,x,1,1", "this em")],
)
def test_another_scale_or_metric_stands_alone(header, row, reason):
    bakeoff.import_results(table("1.csv", "a,x,1\n"), board="mine")
    later = bakeoff.import_results(table("2.csv", row, header), board="mine")
    assert reason in later.notes[-1]
    assert list(scores("mine")) == ["b"]


def test_an_import_is_all_or_nothing():
    good, bad = table("good.csv", "a,x,1\n"), table("bad.csv", "b,x,what\n")
    with pytest.raises(bakeoff.InputError, match=r"bad\.csv, line 2"):
        bakeoff.import_results(good, bad, board="mine")
    assert not Path(".bakeoff").exists()
    bakeoff.import_results(good, board="mine")
    bakeoff.Board("live").record("a", success=True)
    with pytest.raises(bakeoff.InputError, match="holds live outcomes"):
        bakeoff.import_results(good, board="live")


@every_format
def test_an_eval_comes_back(format):
    run_eval(reps=2)
    assert_comes_back("sums", format)
    assert standings(f"out.{format}", by="odd") == standings("sums", by="odd")


@every_format
def test_prompts_and_cells_that_never_ran_come_back(format, server):
    server.answer = lambda asked: asked.prompt
    model = bakeoff.Model("openai/m", base_url=server.url, price=(1, 1000), max_tokens=10)
    cases = [{"q": f"Question {n}"} for n in range(20)]
    asking = bakeoff.Eval("ask", cases=cases, prompt="{{q}}?", models=[model], score=lambda o, c: 1)
    [row] = asking.run(budget=0.02, concurrency=1).rows
    assert 0 < row.outcomes < 20
    assert_comes_back("ask", format)
    assert "Question 19?" in str(rows_of("ask"))


@every_format
def test_a_race_comes_back(format):
    variants = {"right": lambda case: 1, "wrong": lambda case: 0}
    cases = [{"n": n} for n in range(100)]
    racing = bakeoff.Eval("fast", cases=cases, variants=variants, score=lambda output, case: output)
    assert racing.run(race=True).race.calls_saved
    assert_comes_back("fast", format)


@every_format
def test_a_live_board_comes_back_with_its_roles_and_wordings(format):
    board = bakeoff.Board("support")
    board.record("=a", success=True, latency_ms=1.234, rating=-1, session="", tags=["x"])
    board.record("b", error="-boom", cost_usd=1e-7)
    role = board.role("backend")
    role.register("untried", prompt="Hm.")
    for prompt, success in (("Old.", False), ("New.", True), ("Newer.", True), ("Old.", False)):
        role.register("short", prompt=prompt)
        role.record("short", success=success)
    copy = bakeoff.Board("support", store=assert_comes_back("support", format)).role("backend")
    assert standings(f"out.{format}")["rows"] == standings("support")["rows"]
    copy.register("short", prompt="New.")
    assert [(row.outcomes, row.score) for row in copy.standings().rows if row.outcomes] == [(1, 1)]


def test_an_import_does_not_change_what_a_live_board_serves():
    for name, prompt in (("theirs", "Theirs."), ("ours", "Ours.")):
        role = bakeoff.Board(name).role("backend")
        role.register("short", prompt=prompt)
        role.record("short", success=name == "ours")
    bakeoff.export("theirs", "out.jsonl")
    assert "worded differently" in bakeoff.import_results("out.jsonl", board="ours").notes[0]
    assert (role.best().prompt, scores("ours/backend")) == ("Ours.", {"short": 1})


def test_flat_columns_are_readable_and_hold_no_formula():
    run_eval()
    for format in FORMATS:
        bakeoff.export("sums", f"out.{format}")
        sql = f"SELECT count(*), sum(score) FROM 'out.{format}' WHERE variant = 'flaky'"
        assert duckdb.sql(sql).fetchall() == [(6, pytest.approx(12 / 7))]
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+0\n" in cells
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_the_command_picks_a_run_and_a_format(cli):
    for score in (0, 1):
        bakeoff.import_results(table("r.csv", f"é,x,{score}\n"), board="mine")
    Path("saved.txt").write_text(cli("export", "mine@1", encoding="utf-8").stdout, "utf-16")
    cli("export", "mine", "--format", "csv", "-o", "saved.dat")
    assert (scores("saved.txt"), scores("saved.dat")) == ({"é": 0}, {"é": 1})


@pytest.mark.parametrize(
    ("output", "format", "message"),
    [
        ("out.xlsx", None, "--format"),
        (None, "parquet", "needs an --output"),
        ("absent/out.csv", None, "Cannot write"),
        (".bakeoff/bakeoff.db", "csv", "the store itself"),
    ],
)
def test_a_bad_destination_is_refused(output, format, message):
    bakeoff.import_results(table("r.csv", "a,x,1\n"), board="mine")
    with pytest.raises(bakeoff.InputError, match=message):
        bakeoff.export("mine", output, format=format)
    assert scores("mine") == {"a": 1}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: text.index("\n") + 1], "rows have been lost"),
        (lambda text: text.replace('"score":1.0', '"score":7'), "line 1: its score, 7.0"),
        (lambda text: text.replace('"variant":"b"', '"variant":"c"'), "line 2: is not one of"),
        (lambda text: text.replace('"rep":0', '"rep":"x"'), "line 1: is not as it was"),
        (lambda text: text.replace('"version":1', '"version":99'), "newer bakeoff"),
    ],
)
def test_a_damaged_export_is_refused(damage, message):
    bakeoff.import_results(table("r.csv", "a,x,1\nb,x,0\n"), board="mine")
    bakeoff.export("mine", path := Path("out.jsonl"))
    path.write_text(damage(path.read_text()))
    with pytest.raises(bakeoff.InputError, match=message):
        bakeoff.show(path)


texts = st.text(st.sampled_from("=+-@' \t\r\n\0\x1b\",;x1\u2028") | st.characters(codec="utf-8"))
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e9, 1e9) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
ids = texts.filter(str.strip)
cells = st.fixed_dictionaries(
    {"variant": ids, "case": ids, "score": st.none() | st.floats(0, 1), "output": values}
    | {"error": texts, "topic": values, "cost": st.none() | st.floats(0, 9)}
)


@pytest.mark.parametrize(
    "format", ["jsonl", "csv", pytest.param("parquet", marks=pytest.mark.slow)]
)
@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(cells, min_size=1, max_size=4))
def test_any_cells_come_back(format, rows):
    Path("rows.json").write_text(json.dumps(rows))
    store = f"{mkdtemp(dir='.')}/store.db"
    columns = {"variant_column": "variant", "case_column": "case"}
    assert bakeoff.import_results("rows.json", board="any", store=store, **columns).added == len(
        rows
    )
    assert_comes_back("any", format, store)
