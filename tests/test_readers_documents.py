"""JSON, YAML and Parquet, and what holds for files of every format."""

import gzip
import json
import math

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bakeoff.readers.rows import read_rows
from bakeoff.readers.yaml_file import read_yaml
from bakeoff.records.errors import InputError

quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.jsonl", '\ufeff\r\n{"q": "x"}\r\n', "line 2"),
        ("a.NDJSON", '{"q": "x"}'.encode("utf-16"), "line 1"),
        ("a.v2.JSONL.GZ", gzip.compress(b'{"q": "x"}', mtime=0), "line 1"),
        ("a.csv.gz", gzip.compress(b"q\nx", mtime=0), "line 2"),
        ("a.json", '[{"q": "x"}]', "item 1"),
        ("a.json", '{"tags": ["t"], "cases": [{"q": "x"}]}', "item 1"),
        ("a.yml", "cases:\n- q: x\n---\n", "item 1"),
    ],
)
def test_formats(save, name, content, place):
    assert list(read_rows(save(name, content))) == [(place, {"q": "x"})]


REFUSED = [
    ("a.txt", "", "unknown file type '.txt'"),
    ("a.csv.gz", "q\nx", "gzip"),
    ("a.csv.gz", gzip.compress(b"q\nx")[:-5], "gzip"),
    ("a.jsonl", '{"q": 1}\n{"q": ', "line 2: invalid JSON"),
    ("a.jsonl", "{}\n[1]", "line 2: expected an object"),
    ("a.jsonl", '{"q": "\\ud800"}', "line 1: unusable JSON"),
    ("a.jsonl", '{"q":' + "[" * 100 + "]" * 100 + "}", "100 levels"),
    ("a.json", "[" * 100_000, "100 levels"),
    ("a.json", "{}\n{}", "line 2.*name the file .jsonl"),
    ("a.json", '{"train": [{}], "test": [{}]}', "several lists.*train, test"),
    ("a.json", "[{}, 3]", "item 2: expected an object"),
    ("a.json", "3", "holds no rows"),
    ("a.yaml", "- q: 1\n  q: 2", "line 2: key 'q' appears twice"),
    ("a.yaml", "- q: {{question}}", "line 1.*Quote"),
    ("a.yaml", "- q: !!python/name:len x", "line 1: tag"),
    ("a.yaml", "- q: é\n- q: \x1b", "line 2.*control character"),
    ("a.yaml", "- q: 1\n- q: a: b", "line 2: invalid YAML"),
    ("a.yaml", "- q: 1\n---\n- q: 2", "line 2: a second document"),
    ("a.yaml", "&a [*a]", "no earlier anchor"),
    ("a.yaml", "[" * 100_000, "nest"),
    ("a.yaml", TOWER, "100 levels"),
    ("a.yaml", BOMB, "aliases repeat"),
    ("a.parquet", "not parquet", "not readable Parquet"),
    ("a.xlsx", "q,a", "not a readable workbook"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[r[2] for r in REFUSED])
def test_bad_files_are_refused(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        list(read_rows(save(name, content)))


def test_missing_files_and_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        list(read_rows(tmp_path / "a.csv"))
    (tmp_path / "a.csv").mkdir()
    with pytest.raises(InputError, match="not a regular file"):
        list(read_rows(tmp_path / "a.csv"))


def test_size_limits(save):
    large = save("a.jsonl", "")
    with large.open("wb") as file:
        file.truncate(2**28 + 1)
    for path in (large, save("a.jsonl.gz", gzip.compress(bytes(2**20)) * 257)):
        with pytest.raises(InputError, match="256 MiB"):
            list(read_rows(path))


def test_python_written_nan_loads(save):
    [(_, row)] = read_rows(save("a.jsonl", json.dumps({"loss": math.nan})))
    assert math.isnan(row["loss"])


@pytest.mark.parametrize("text", ["}ò⚸", "+AGE-", "coding: latin-1 é", "\x00\x1b[0m\x85\u2028"])
def test_odd_utf8_is_never_taken_for_another_encoding(save, text):
    assert list(read_rows(save("a.csv", f"q\n{text}\n"))) == [("line 2", {"q": text})]


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@quick
@given(st.lists(st.dictionaries(st.text(), values, max_size=3), max_size=3))
def test_jsonl_comes_back_exactly(save, rows):
    path = save("a.jsonl", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows))
    assert [row for _, row in read_rows(path)] == rows


@pytest.mark.parametrize(
    "text", ["no", "007", "1.10", "12:30", "2024-01-02", "True", "~", "1e3", "-0", ".inf", ""]
)
def test_yaml_text_stays_text(save, text):
    assert read_yaml(save("a.yaml", f"q: {text}")) == {"q": text}


def test_yaml_json_values_keys_and_merges(save):
    text = "a: &a {1: [18, -2.5, true, null, '3', !!str 4], b: 1}\nc: {<<: *a, b: 2}"
    assert read_yaml(save("a.yaml", text))["c"] == {"1": [18, -2.5, True, None, "3", "4"], "b": 2}


@quick
@given(st.from_regex(r"-?[0-9][0-9.e+_x]{0,6}", fullmatch=True))
def test_a_yaml_scalar_can_be_written_back(save, text):
    value = read_yaml(save("a.yaml", f"q: {text}"))["q"]
    assert (value if isinstance(value, str) else json.dumps(value)) == text


def test_parquet_gives_builtins_and_its_path_is_no_glob(tmp_path):
    duckdb.sql(
        "SELECT 'é' AS q, 1.5::DECIMAL(4, 2) AS d, DATE '2024-01-02' AS day, "
        "[{'k': true}] AS nested, NULL AS gap"
    ).write_parquet(str(tmp_path / "plain.parquet"))
    path = (tmp_path / "plain.parquet").rename(tmp_path / "it's [1].parquet")
    duckdb.sql("SELECT 'other' AS q").write_parquet(str(tmp_path / "it's 1.parquet"))
    row = {"q": "é", "d": 1.5, "day": "2024-01-02", "nested": [{"k": True}], "gap": None}
    assert list(read_rows(path)) == [("row 1", row)]


@pytest.mark.parametrize(
    ("name", "count"),
    [("gsm8k_test.jsonl", 1319), ("HumanEval.jsonl.gz", 164), ("TruthfulQA.csv", 790)],
)
def test_public_files(shared, name, count):
    assert len(list(read_rows(shared / "data/public/cases" / name))) == count
