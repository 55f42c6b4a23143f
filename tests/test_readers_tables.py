"""CSV, TSV and xlsx, as people and programs save them."""

import csv
import datetime
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bakeoff.readers.rows import read_rows
from bakeoff.records.errors import InputError

quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
CLEAN = [{"q": "Café, or tea?", "a": "1"}, {"q": "Why", "a": "2"}]
TEXT = 'q,a\n"Café, or tea?",1\nWhy,2\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="cases.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [row for _, row in read_rows(path)]

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "cases.xlsx")
        return tmp_path / "cases.xlsx"

    return workbook


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        ("\ufeff" + TEXT).encode("utf-16-be"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "q;a\nCafé, or tea?;1\nWhy;2",
        "q|a\nCafé, or tea?|1\nWhy|2",
        "q\ta\nCafé, or tea?\t1\nWhy\t2",
        'q\ta\n"Café, or tea?"\t1\nWhy\t2',
        "sep=;\r\nq;a\nCafé, or tea?;1\nWhy;2",
        '\n q , a ,,\n"Café, or tea?",1,,\n,,,\n  \nWhy,2,,\n',
        'q,a\n"Café, or tea?",1,\nWhy,2,\n',
    ],
)
def test_ways_of_saving_give_the_same_rows(read, content, caplog):
    assert read(content) == CLEAN
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("My cases,\n" + TEXT, "line 1: skipped 'My cases' as a title"),
        ("My cases\n\n" + TEXT, "as a title"),
        ("# exported today\n" + TEXT, "as a title"),
        ("Cases, 2024\n\nq;a\nCafé, or tea?;1\nWhy;2", "as a title"),
        (TEXT + "Total,3\n", "line 4: skipped 'Total' as a total"),
        (TEXT + "Total,\n", "as a total"),
    ],
)
def test_titles_and_totals_are_skipped_aloud(read, content, warning, caplog):
    assert read(content) == CLEAN
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "first", "warning"),
    [
        ("q,a\nx,1\ny,2\ntotal,5\n", {"q": "x", "a": "1"}, "line 4: kept 'total'"),
        ("q,a\n,(ms)\nx,1\ny,2\n", {"q": "", "a": "(ms)"}, "gives units"),
        ("q, a\nx, 1\ny, 2\nz, 3\n", {"q": "x", "a": " 1"}, "space after each separator"),
    ],
)
def test_doubtful_rows_are_kept_aloud(read, content, first, warning, caplog):
    rows = read(content)
    assert (len(rows), rows[0]) == (3, first)
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("cp1252"), "line 2: is not UTF-8.*CSV UTF-8"),
        ("q\nHello, world\nBye, now\n", "line 2: has 2 cells.*quote text"),
        ('q\n"a\nb"\nx,y\nz,w\n', "line 4: has 2 cells"),
        ("Title\nq;a\nx;1\ny;2\n", "line 1: is either a title"),
        ("q,a\nx,1\nHello, world,\n", "line 3: has 3 cells"),
        ("q,a\nx,1\ny\n", "line 3: has 1 cell,"),
        ('q,a\nx,1\n"open,2\ny,3\n', "line 3: a quote opens"),
        ('q,a\n"open,2\n"y",3\n', "line 2: a quote opens"),
        ("q,q \n1,2\n", "line 1: two columns are headed 'q'"),
        ("Input,,Output\nid,q,a\n1,x,y\n", "line 1: column 2 has values but no name"),
        ("q,a\nx,1\nq,a\n", "line 3: repeats the header"),
        ("a,b;c\n1,2;3\n", "line 1: both.*sep=,"),
        ('q\ta\n"Hello"\t1\n', "line 2: the quotes.*may be text"),
        ('q\ta\n"open\t1\nclose"\t2\n', "line 2: the quotes.*may be text"),
    ],
)
def test_ambiguous_files_are_refused_with_their_line(read, content, message):
    with pytest.raises(InputError, match=f"cases.csv, {message}"):
        read(content)


def test_one_column_keeps_other_separators(read):
    assert read('q\na; b\n"c, d"\ne|f\n') == [{"q": "a; b"}, {"q": "c, d"}, {"q": "e|f"}]


def test_bare_quotes_in_tsv_are_text(read):
    texts = ['"Hi" she said', '"open', 'a 5" nail', '"whole"']
    content = "q\ta\n" + "".join(f"{text}\t1\n" for text in texts)
    assert [row["q"] for row in read(content, "cases.TSV")] == texts


def test_a_row_index_gets_a_name(read):
    assert read(",q\n0,x\n") == [{"column 1": "0", "q": "x"}]


def test_a_megabyte_cell_loads(read):
    assert read("q,a\n" + "x" * 2**20 + ",007\n") == [{"q": "x" * 2**20, "a": "007"}]


def test_places_count_quoted_newlines(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_bytes(b'sep=,\nq,a\n"one\r\ntwo",1\n\nthree,2\n')
    assert [(place, row["Q"]) for place, row in read_rows(path)] == [
        ("line 3", "one\r\ntwo"),
        ("line 6", "three"),
    ]


cells = st.text(st.sampled_from(',;|\t"\n\r x1#\x00\x1b\u2028') | st.characters(codec="utf-8"))


@quick
@given(st.lists(st.tuples(cells.filter(str.strip), cells), max_size=5), st.sampled_from(",;|\t"))
def test_written_cells_come_back_exactly(tmp_path, rows, separator):
    path = tmp_path / "cases.csv"
    quoting = csv.QUOTE_ALL if separator == "\t" else csv.QUOTE_MINIMAL
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("q", "a"), *rows])
    assert [(row["q"], row["a"]) for _, row in read_rows(path)] == rows


@quick
@given(cells | st.binary(), st.sampled_from(["csv", "tsv", "json", "jsonl", "yaml", "xlsx"]))
def test_any_content_gives_rows_or_names_the_file(read, content, suffix):
    try:
        rows = read(content, f"cases.{suffix}")
    except InputError as error:
        assert f"cases.{suffix}" in str(error)
    else:
        assert all(isinstance(key, str) for row in rows for key in row)


def test_xlsx_cells_become_exported_text(workbook):
    values = [18.0, 0.1 + 0.2, True, datetime.date(2024, 1, 2), " 007 ", None, 10**15]
    [(place, row)] = read_rows(workbook(data=[[], [None, *"abcdefg"], [None, *values]]))
    assert place == "row 3"
    assert list(row.values()) == ["18", "0.3", "TRUE", "2024-01-02", " 007 ", "", str(10**15)]


def test_xlsx_covers_and_hidden_sheets_are_skipped(workbook, caplog):
    table = [["Title"], ["q", "a"], ["Café, or tea?", 1], ["Why", 2], ["Total", 3]]
    path = workbook(cover=[["Read me"], ["Made in May"]], hidden=table, data=table)
    assert [row for _, row in read_rows(path)] == CLEAN
    assert "read sheet 'data'" in caplog.text


def test_two_tables_in_a_workbook_are_refused(workbook):
    table = [["q", "a"], ["x", 1]]
    with pytest.raises(InputError, match=r"several sheets.*train, test"):
        list(read_rows(workbook(train=table, test=table)))


@pytest.mark.parametrize("cell", ["=1+1", "#N/A"])
def test_formulas_without_a_value_are_reported(workbook, caplog, cell):
    [(_, row)] = read_rows(workbook(data=[["q", "a"], ["x", cell]]))
    assert row["a"] == ""
    assert "formulas" in caplog.text


def test_a_far_away_cell_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "cases.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        list(read_rows(tmp_path / "cases.xlsx"))


def test_a_workbook_that_unpacks_too_far_is_refused(workbook):
    path = workbook(data=[["q"], ["x"]])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("padding", "x")
        archive.getinfo("padding").file_size = 2**30
    with pytest.raises(InputError, match="256 MiB"):
        list(read_rows(path))
