"""Plain tables of results: long, wide, and in data frames."""

import csv
import gzip
import json
import random
from pathlib import Path

import duckdb
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bakeoff

quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
LONG = "variant,case,score\na,x,1\na,y,0.5\nb,x,0\nb,y,0.5\n"
WIDE = "case,a,b\nx,1,0\ny,0.5,0.5\n"
SCORES = {"a": 0.75, "b": 0.25}
ROWS = [row | {"score": float(row["score"])} for row in csv.DictReader(LONG.splitlines())]


def show(content, name="results.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return bakeoff.show(name, **options)


def scores(standings):
    return {row.variant: row.score for row in standings.rows}


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        WIDE,
        LONG.encode("utf-16"),
        LONG.encode("utf-8-sig"),
        LONG.replace("\n", "\r\n"),
        LONG.replace("\n", "\r"),
        LONG.replace("\n", "\n\n,,\n"),
        LONG.replace(",", "\t"),
        LONG.replace(",", ", "),
        LONG.replace(",", ";").replace(".", ","),
        LONG.replace("0.5", '"0,5"'),
        LONG.replace("0.5", "50%").replace(",1\n", ",PASS\n").replace(",0\n", ",false\n"),
        LONG.replace("variant,case,score", "Model Name,Task ID,ACCURACY"),
        "May's results\n\n" + LONG + "Total,,2\n",
        LONG + "Average,,50%\n",
        "id,model,question,score\n1,a,x,1\n2,a,y,.5\n3,b,x,0\n4,b,y,.5\n",
        ",variant,case,score\n0,b,y,.5\n1,a,x,1\n2,b,x,0\n3,a,y,.5\n",
        "variant,case,Score (%)\na,x,100\na,y,50\nb,x,0\nb,y,50\n",
        WIDE + "Total,1.5,0.5\nMean,0.75,0.25\n",
        (WIDE + "Total,1.5,0.5\n").replace(",", ";").replace(".", ","),
        "case,a,b,All\nx,1,0,0.5\ny,0.5,0.5,0.5\nAll,0.75,0.25,0.5\n",
        "case,a,b,Average\nx,1,0,0.5\ny,0.5,0.5,0.5\n",
        "name,topic,difficulty,a,b\nx,sums,3,1,0\ny,words,5,0.5,0.5\n",
        "a,b\n1,0\n0.5,0.5\n",
        "case,a,b,a_cost,B latency (ms)\nx,1,0,0.01,300\ny,0.5,0.5,0.02,200\n",
        "model,case,correct\na,x,Correct\na,y,0.5\nb,x,incorrect\nb,y,0.5\n",
        WIDE.removeprefix("case"),
        json.dumps(ROWS),
        json.dumps({"made": "today", "rows": ROWS}, indent=1),
        "\n".join(map(json.dumps, ROWS)),
    ],
)
def test_one_table_saved_in_many_ways(content):
    assert show(content).rows == show(LONG).rows
    assert scores(show(content)) == SCORES


def test_packed_formats():
    expected = show(LONG).rows
    duckdb.sql("COPY (FROM 'results.csv') TO 'results.parquet'")
    book = openpyxl.Workbook()
    for row in [["Title"], list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(row)
    book.save("results.xlsx")
    assert bakeoff.show("results.parquet").rows == bakeoff.show("results.xlsx").rows == expected
    assert show(gzip.compress(LONG.encode()), "results.csv.gz").rows == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no rows"),
        ("variant,case,score\n", "holds no rows"),
        (LONG.replace("b,x,0", "b,x,zero"), "line 4: score is 'zero', which is not a number"),
        (LONG.replace("b,x,0", "b,x,inf"), "line 4: score is 'inf'"),
        (LONG.replace("b,y", "B.,y"), "line 5: 'B.' is very like 'b'"),
        (LONG.replace("b,x", ",x"), "line 4: variant is blank"),
        (LONG.replace("0.5", '"1,234"'), "line 3: .*decimals or thousands"),
        (LONG + LONG, "line 6: repeats the header"),
        (WIDE + "z,1,0\nw,1,o\n", "line 5: b is 'o'"),
        (WIDE + "z,1,11\n", "line 4: b is 11, but the scores of a lie from 0 to 1"),
        ("model,case,passed\na,x,WAHR\n", "line 2: passed is 'WAHR'"),
        (LONG.replace("b,x", "a,Total,1.5\nb,x") + "b,Total,.5\n", "line 4: holds the total"),
        (LONG.replace("b,x", "a,Mean,75%\nb,x") + "b,Mean,25%\n", "line 4: holds the total"),
        ("case,a,b\nAverage,.75,.25\nx,1,0\ny,.5,.5\n", "line 2: holds the total"),
        ("case,a,b\nx,1,0\ny,1,1\nz,0,0\nAccuracy,67%,33%\n", "line 5: holds the total"),
        (WIDE + "Gesamt,1.5,.5\n", "line 4: holds the total"),
        ("a,b\n1,0\n1,1\n1,1\n3,2\n", "line 5: holds the total"),
        ("model,score\na,0.7\nb,0.6\n", "no column of case ids.*not averages"),
        ("model,q1,q2\na,1,0\nb,0,1\n", "no column of scores.*--score-column"),
        ("model,agent,case,score\na,c,x,1\nb,d,x,0\n", "model and agent could each be the variant"),
        ("variant,task_id,doc_id,score\na,1,2,1\n", "could each be the case"),
        ("who,case,score\na,x,1\na,y,1\nb,x,0\nb,y,0\n", "line 4 repeats.*--variant-column who"),
        (
            "model,temperature,case,score\na,0,x,1\na,1,x,0\na,0,y,1\na,1,y,0\n",
            "--variant-column model,temperature",
        ),
        ("variant,case,score,cost\na,x,1,-2\n", "line 2: cost is '-2'"),
        ("variant,case,score,input_tokens\na,x,1,2.5\n", "not a whole number"),
        (b"\xd0\xcf\x11\xe0 old", "old or locked workbook"),
        (b"PAR1 broken", "not readable Parquet"),
    ],
)
def test_what_is_unclear_is_refused(content, message):
    with pytest.raises(bakeoff.InputError, match=f"results.csv.*{message}"):
        show(content)


def test_flags_name_and_join_columns(cli):
    Path("t.csv").write_text("Who,Tone,Item No,Points\na,dry,1,1\na,warm,1,0\n")
    flags = ["--variant-column", "who,tone", "--case-column", "item_no", "--score-column", "Points"]
    rows = json.loads(cli("show", "t.csv", *flags, "--format", "json").stdout)["rows"]
    assert [(row["variant"], row["score"]) for row in rows] == [("a:dry", 1), ("a:warm", 0)]
    with pytest.raises(bakeoff.InputError, match=r"unknown column 'Pints'\. Did you mean 'Points'"):
        bakeoff.show("t.csv", score_column="Pints")


@pytest.mark.parametrize(
    "content",
    [
        "variant,case,accuracy,f1\na,x,1,0.5\n",
        "variant,case,metric,value\na,x,f1,0.5\na,x,accuracy,1\n",
    ],
)
def test_a_choice_of_metric_is_printed(content):
    first = show(content)
    assert (first.metric, scores(first)) == ("accuracy", {"a": 1})
    assert "--metric could choose f1" in first.notes[0]
    assert scores(show(content, metric="f1")) == {"a": 0.5}


def test_cases_says_which_metric_it_shows(cli):
    Path("r.csv").write_text("variant,case,accuracy,f1\na,x,1,0.5\n")
    assert "--metric could choose f1" in cli("cases", "r.csv").stderr


def test_a_task_is_chosen():
    content = "variant,dataset,case,score\na,sums,1,1\na,words,1,0\n"
    assert scores(show(content, task="words")) == {"a": 0}
    with pytest.raises(bakeoff.InputError, match="unknown task 'art'"):
        show(content, task="art")


def test_a_blank_is_unmeasured_and_an_absent_row_is_not_compared():
    blank = show(LONG.replace("b,x,0", "b,x,")).rows[1]
    assert (blank.score, blank.unmeasured) == (0.5, 1)
    absent = show(LONG.replace("b,x,0\n", ""))
    assert scores(absent) == {"a": 0.5, "b": 0.5}
    assert "1 of 2" in absent.notes[0]


def test_an_empty_column_is_a_variant_that_was_never_measured():
    assert scores(show("case,a,b,notes\nx,1,,\ny,0,,\n")) == {"a": 0.5, "b": None}


def test_names_that_look_alike():
    assert len(show("variant,case,score\n\u00e9,x,1\ne\u0301,y,0\n").rows) == 1
    assert len(show(LONG.replace("b,", "A,") + "a,z,1\n").rows) == 2
    assert "'Y' is very like 'y'" in show(LONG.replace("b,y", "b,Y")).notes[0]


def test_scores_outside_the_unit_range_have_no_bounds():
    standings = show(LONG.replace("a,x,1", "a,x,-30"))
    assert (standings.bounded, scores(standings)["a"]) == (False, -14.75)
    assert "line 2: score is -30" in standings.notes[0]


def test_repeats_are_averaged_within_their_case():
    standings = show(LONG + "a,x,0\n")
    assert (scores(standings)["a"], standings.rows[0].cases) == (0.5, 2)
    assert "line 6 repeats the variant and case of line 2" in standings.notes[0]
    assert show("variant,case,epoch,score\na,x,1,1\na,x,2,0\n").notes == []


def test_a_subtotal_is_pointed_out():
    assert "line 4: read 'total'" in show(LONG.replace("b,x", "a,Total,1\nb,x")).notes[0]


@pytest.mark.parametrize(
    "rows",
    ["x,1\ny,0\nsum,1\nz,0", "x,0.2\ny,0.6\nz,0.4", "x,1\ny,1\nmean,1\nz,1", "x,2\ny,3\nz,5"],
)
def test_a_case_may_equal_the_sum_or_mean_of_the_others(rows):
    assert show(f"case,score\n{rows}").cases == len(rows.split())


def test_a_column_that_counts_the_rows_is_no_variant():
    assert scores(show("#,a,b\n1,4,3\n2,5,1\n3,3,2\n")) == {"a": 4, "b": 2}


def test_a_failure_is_not_the_best_of_negative_scores():
    standings = show("variant,case,score,status\na,x,-5,ok\nb,x,,timeout\n")
    assert scores(standings) == {"a": -5, "b": None}


def test_statuses_and_usage():
    [row] = show(
        "variant,case,score,Status,Cost ($),Latency (s),prompt_tokens\n"
        'a,1,1,ok,$0.25,1.5,"1,200"\na,2,,timeout,$0.50,2.5,300\n'
        "a,3,0,skipped,,,\na,4,,error,,,\n"
    ).rows
    assert (row.score, row.failed, row.unmeasured) == (0.5, 1, 2)
    assert (row.cost_usd, row.latency_ms_mean, row.input_tokens) == (0.75, 2000, 1500)


def test_a_test_report_is_scored_by_its_status():
    [row] = show("test,status\none,passed\ntwo,failed\n", "mine.csv").rows
    assert (row.variant, row.score, row.failed) == ("mine", 0.5, 0)


def test_other_columns_describe_cases_or_cells(cli):
    content = (
        "variant,case,topic,host,output,score\n"
        "a,x,sums,h1,four,1\nb,y,words,h2,no,0\na,y,,h3,yes,1\nb,x,sums,h4,4,1\n"
    )
    slices = show(content, by="Topic").breakdown
    assert [(each.value, each.variant, each.score) for each in slices] == [
        ("sums", "a", 1),
        ("sums", "b", 1),
        ("words", "a", 1),
        ("words", "b", 0),
    ]
    with pytest.raises(bakeoff.InputError, match="unknown case field 'host'"):
        show(content, by="host")
    [cell] = json.loads(cli("cases", "results.csv", "--failures", "--format", "json").stdout)[
        "cells"
    ]
    assert (cell["output"], cell["notes"], cell["fields"]) == ("no", "host: h2", {"topic": "words"})


def test_pandas_frames():
    import pandas as pd

    expected, frame = show(LONG).rows, pd.DataFrame(ROWS)
    for each in (
        frame,
        frame.set_index(["variant", "case"]),
        frame.astype({"variant": "category", "score": "Float64"}).iloc[::-1],
        frame.pivot(index="case", columns="variant", values="score"),
    ):
        assert bakeoff.show(each).rows == expected
    gaps = pd.DataFrame({"case": [1.0, 2.0], "a": [True, pd.NA], "b": [0, float("nan")]})
    assert [(row.score, row.unmeasured) for row in bakeoff.show(gaps).rows] == [(1, 1), (0, 1)]
    with pytest.raises(bakeoff.InputError, match="Cannot read results from a Series"):
        bakeoff.show(frame["score"])


def test_several_frames_stand_side_by_side():
    import pandas as pd

    frames = [pd.DataFrame({"case": ["x"], name: [score]}) for name, score in SCORES.items()]
    assert scores(bakeoff.show(*frames)) == SCORES


def test_polars_frames():
    import polars as pl

    frame = pl.DataFrame(ROWS)
    assert bakeoff.show(frame).rows == bakeoff.show(frame.lazy()).rows == show(LONG).rows


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_table_of_many_pieces(quoting, shuffled):
    chance = random.Random(0)
    rows = [[f"v{v}", f"case {c}", chance.random()] for v in range(3) for c in range(5000)]
    if shuffled:
        chance.shuffle(rows)
    expected = {f"v{v}": sum(s for n, _, s in rows if n == f"v{v}") / 5000 for v in range(3)}
    rows.insert(7000, [])

    def read():
        with Path("big.csv").open("w", newline="") as file:
            csv.writer(file, quoting=quoting).writerows([["variant", "case", "score"], *rows])
        return bakeoff.show("big.csv")

    assert scores(read()) == pytest.approx(expected)
    rows[12_000][2] = "0,5"
    with pytest.raises(bakeoff.InputError, match="line 12002: score is '0,5'"):
        read()


def test_a_file_past_the_limit_is_refused_at_once():
    with Path("huge.csv").open("w") as file:
        file.write(LONG)
        file.truncate(2**30 + 1)
    with pytest.raises(bakeoff.InputError, match="1,024 MiB"):
        bakeoff.show("huge.csv")


names = st.text('xyé,;|"\n ', min_size=1, max_size=4).filter(lambda name: name == name.strip())


@quick
@given(
    st.dictionaries(names, st.lists(st.integers(0, 100), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([lambda n: n / 100, lambda n: f"{n}%", lambda n: f"{n // 100},{n % 100:02}"]),
    st.booleans(),
)
def test_written_scores_come_back(cases, separator, ending, spell, wide):
    if wide:
        rows = [["case", "a", "b"], *([case, *map(spell, own)] for case, own in cases.items())]
    else:
        rows = [["variant", "case", "score"]]
        rows += [[v, case, spell(own[v == "b"])] for case, own in cases.items() for v in "ab"]
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, lineterminator=ending).writerows(rows)
    means = [sum(own) / len(own) / 100 for own in zip(*cases.values(), strict=True)]
    assert scores(bakeoff.show("t.csv")) == pytest.approx(dict(zip("ab", means, strict=True)))


HEADS = ["variant", "model", "case", "id", "score", "status", "metric", "cost", "rep", "a", "total"]
CELLS = [None, "", "a", "Total", "ok", "failed", "0,5", "5%", 0, 1, 2.5, -1, 1e308, True, [1], {}]


@settings(quick, max_examples=200)
@given(st.lists(st.sampled_from(HEADS), min_size=1, max_size=5, unique=True), st.data())
def test_any_table_is_ranked_or_refused_by_name(heads, data):
    row = st.fixed_dictionaries(dict.fromkeys(heads, st.sampled_from(CELLS)))
    content = json.dumps(data.draw(st.lists(row, min_size=1, max_size=4)))
    try:
        assert show(content, "any.json").render("markdown").startswith("### any")
    except bakeoff.InputError as error:
        assert "any.json" in str(error)


def test_swebench_verified(shared):
    path = shared / "data/matrices/swebench_verified.csv"
    expected = duckdb.read_csv(str(path)).aggregate("variant, avg(score)").fetchall()
    standings = bakeoff.show(path)
    assert scores(standings) == pytest.approx(dict(expected))
    assert sum(row.rank_low <= row.rank <= row.rank_high for row in standings.rows) == 134


def test_files_on_two_scales_are_ranked_together_only_when_their_scores_are_named():
    Path("marks.csv").write_text("variant,case,score\na,1,75\na,2,80\n")
    Path("passes.csv").write_text("variant,case,score\nb,1,yes\nb,2,no\n")
    for ask in (bakeoff.show, lambda *files: bakeoff.import_results(*files, board="both")):
        with pytest.raises(bakeoff.InputError, match="those of marks do not"):
            ask("marks.csv", "passes.csv")
    assert len(bakeoff.show("marks.csv", "passes.csv", score_column="score").rows) == 2
