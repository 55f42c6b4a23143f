"""HTML reports, and charts as files."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from page_samples import BOARD, SCRIPT, fill

from bakeoff.render.charts.drawing import image
from bakeoff.render.charts.rulers import Ruler
from bakeoff.render.charts.shapes import Axis, Mark, Plot, Point, Rows, Series

SVG = "{http://www.w3.org/2000/svg}"
WITHOUT_THE_EXTRA = (
    "import sys; sys.modules.update(dict.fromkeys(['vl_convert', 'litestar', 'uvicorn']));"
    "from bakeoff.cli import main; main()"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("report")
    fill(made)
    return made


@pytest.fixture(autouse=True)
def in_the_store(isolated, folder, monkeypatch):
    monkeypatch.setenv("BAKEOFF_STORE", str(folder / "store.db"))


@pytest.mark.parametrize(
    "command",
    [
        ["show", BOARD, "--by", "kind"],
        ["show", "support"],
        ["compare", SCRIPT, "cheap", "priced"],
        ["cases", BOARD],
        ["cases", "support"],
        ["race", "priced"],
        ["gate", "priced", "--min-score", "0"],
        ["runs"],
        ["boards"],
        ["experiment", "status", "support"],
        ["experiment", "history", "support"],
        ["prompts", "list", "support/backend"],
        ["prompts", "best", "support/backend"],
        ["training", "report", "curves.csv"],
        ["training", "leaderboard", "curves.csv"],
    ],
    ids=lambda command: command[0],
)
def test_a_report_is_one_file_in_which_text_stays_text(cli, folder, command):
    report = cli(*command, "--format", "html", cwd=folder).stdout
    assert report.startswith("<!doctype html>")
    assert report.rstrip().endswith("</html>")
    assert re.findall(r"<(?:script|img)[^>]*>", report) == ['<script type="module">']
    assert re.findall(r'(?:href|src)="(.*?)"|url\(|@import', report) == ["data:,"]


def test_a_saved_chart_puts_each_dot_at_its_score(cli):
    cli("show", "priced", "--output", "chart.svg")
    scores, cost = ElementTree.parse("chart.svg").findall(f"{SVG}g/{SVG}svg")
    ticks = {text.text: float(text.get("x")) for text in scores.iter(f"{SVG}text")}
    dots = [float(dot.get("cx")) for dot in scores.iter(f"{SVG}circle")]
    assert dots == pytest.approx([ticks["90%"], ticks["60%"], ticks["30%"]], abs=0.1)
    assert {SCRIPT, "cheap", "poor"} <= set(cost.itertext())
    assert "var(" not in Path("chart.svg").read_text("utf-8")


def test_a_png_is_written_and_a_result_without_charts_says_so(cli):
    cli("experiment", "status", "support", "--output", "chart.PNG")
    assert Path("chart.PNG").read_bytes().startswith(b"\x89PNG")
    assert "no chart" in cli("boards", "--output", "none.svg", code=2).stderr
    assert not Path("none.svg").exists()


def test_only_a_png_needs_the_web_extra():
    def show(name):
        command = [sys.executable, "-c", WITHOUT_THE_EXTRA, "show", "priced", "--output", name]
        return subprocess.run(command, capture_output=True, text=True)

    for name in ("report.html", "chart.svg"):
        assert show(name).returncode == 0
        assert "<svg" in Path(name).read_text("utf-8")
    refused = show("chart.png")
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, "pip install '.[web]'" in line) == (2, True)


def test_training_aggregates_are_drawn_with_their_intervals(cli, folder):
    options = "--reference", folder / "reference.csv", "--output", "chart.svg"
    cli("training", "leaderboard", folder / "curves.csv", *options)
    *curves, overall = ElementTree.parse("chart.svg").findall(f"{SVG}g/{SVG}svg")
    assert [len(each.findall(f"{SVG}polygon[@opacity]")) for each in curves] == [2, 2]
    assert {"IQM", "Mean", "Median", "Optimality gap"} <= set(overall.itertext())
    assert len(overall.findall(f"{SVG}polyline[@stroke-width='2.5']")) == 2 * 4


@settings(deadline=None, database=None)
@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=5), st.text(), st.booleans())
def test_any_figures_and_names_make_a_well_formed_chart(values, name, log):
    rows = Rows(name, name, [Mark(name, v, "1", group=name) for v in values], Axis())
    points = [Point(v, v, "good", name, name) for v in values]
    plot = Plot(name, name, Axis(log=log), Axis(), [Series(values, values, "bad")], points)
    dots = list(ElementTree.fromstring(image([rows, plot], "svg")).iter(f"{SVG}circle"))
    assert len(dots) == 2 * len(values)
    assert all(0 <= float(dot.get("cx")) <= 900 for dot in dots)


def test_ticks_are_round_and_stay_within_an_axis():
    def ticks(axis, values):
        return [text for _, text in Ruler(axis, values, 0, 400, 80).ticks()]

    assert ticks(Axis(within=(0, 1)), [0, 1]) == ["0", "0.2", "0.4", "0.6", "0.8", "1"]
    assert ticks(Axis(log=True), [1, 10_000]) == ["1", "10", "100", "1k", "10k"]
