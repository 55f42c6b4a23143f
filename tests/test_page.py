"""The page over HTTP: it shows what the commands do, and keeps up with the store."""

import html
import json
import re
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from page_samples import BOARD, HOME, SCRIPT, VIEWS, experiment, fill
from serving import serving

import bakeoff
from bakeoff.ranking import studies
from bakeoff.ranking.case_grid import CaseGrid
from bakeoff.ranking.comparisons import compare_in
from bakeoff.ranking.head_to_head import duels
from bakeoff.ranking.standings import ranked
from bakeoff.ranking.trails import status_with_trails
from bakeoff.records.outcome import Outcome
from bakeoff.records.run import Run, RunCase, RunVariant
from bakeoff.records.sheet import Sheet
from bakeoff.store.boards import find_board
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun, find_run
from bakeoff.web.page.visit import address


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def served(folder):
    with serving(*fill(folder), cwd=folder) as running:
        yield running


def text_of(served, path):
    response = served.http.get(path)
    assert response.status_code == 200, response.text[-600:] + served.log()
    return html.unescape(re.sub("<[^>]*>", "", response.text.partition("<main")[2]))


def sheet_by_chance(seed, bounded=True):
    chance = np.random.default_rng(seed)

    def outcome(variant, case, rep):
        if chance.random() < 0.01 * (seed % 3):
            return Outcome(f"v{variant}", str(case), "unmeasured", rep=rep)
        score = float(chance.random() < 0.3 + 0.13 * variant)
        return Outcome(f"v{variant}", str(case), "ok", score, rep)

    cells = (outcome(v, c, r) for v in range(5) for c in range(40) for r in range(2))
    return Sheet.of("chance", cells, bounded=bounded)


@pytest.mark.parametrize("path", VIEWS)
def test_a_view_holds_no_users_markup_and_nothing_from_elsewhere(served, path):
    response = served.http.get(path)
    assert response.status_code == 200, served.log()
    assert re.findall("<script[^>]*>", response.text) == [
        '<script type="module" src="/static/page.js">'
    ]
    assert "<img src=x" not in response.text
    assert set(re.findall(r"https?://[^\s\"]+", response.text)) <= {"http://www.w3.org/2000/svg"}
    again = served.http.get(path, headers={"if-none-match": response.headers["etag"]})
    assert again.status_code == 304 or path == "/"  # which says how long ago each was written


@pytest.mark.parametrize(
    ("path", "command"),
    [
        (HOME, ["show", BOARD]),
        (f"{HOME}@1", ["show", f"{BOARD}@1"]),
        (f"{HOME}/compare?a=shaky&b=patcher", ["compare", "shaky", "patcher", BOARD]),
        ("/boards/race", ["show", "race"]),
        ("/boards/support?role=backend", ["show", "support/backend"]),
        ("/boards/support/experiment", ["experiment", "status", "support"]),
    ],
)
def test_the_page_has_the_reports_verdict_and_tables(served, folder, cli, path, command):
    report = cli(*command, "--store", folder / "store.db", "--format", "html").stdout
    parts = re.findall(r'<p class="verdict.*?</p>|<table>.*?</table>', report, re.S)
    page = served.http.get(path).text
    assert len(parts) >= 2
    assert [part for part in parts if part not in page] == []


def test_each_view_has_its_charts(served):
    expected = {
        HOME: ["Scores", "By dimension", "Head to head", "By kind"],
        "/boards/priced": ["Cost against score", "On the frontier"],
        "/boards/race": ["Who dropped out when"],
        "/boards/support/experiment": ["Traffic", "Worth switching: +10", "Promote: 20", "History"],
        "/training": ["Learning curves in A", "Best of any run", "Latest", "Across environments"],
    }
    for path, titles in expected.items():
        text = text_of(served, path)
        assert [title for title in titles if title not in text] == []
    race = text_of(served, "/boards/race")
    assert [text for text in ("Head to head", "95% interval") if text in race] == []


def test_a_board_in_an_experiment_is_listed_with_the_tests_advice(served, folder):
    assert bakeoff.Board("support", folder / "store.db").experiment().text in text_of(served, "/")


def test_a_flag_for_training_runs_needs_some(cli):
    assert "--step-size needs --training" in cli("serve", "--step-size", 5, code=2).stderr


def test_a_case_puts_variants_side_by_side_rep_by_rep(served):
    text = text_of(served, address(f"{BOARD}@1", "case", id=f"{SCRIPT}1"))
    assert re.findall(r"rep (\d)", text) == list("111222")


def test_a_case_has_outputs_notes_errors_and_a_marked_patch(served):
    page = served.http.get(address(BOARD, "case", id=f"{SCRIPT}0")).text
    assert '<span class="added">+a + b\n</span>' in page
    for text in (f"right {SCRIPT}", f"Judged: {SCRIPT}", f"ValueError: {SCRIPT}"):
        assert html.escape(text) in page


def test_the_grids_pages_hold_each_matching_case_once(served, folder, cli):
    listed = cli("cases", BOARD, "--failures", "--store", folder / "store.db", "--format", "json")
    wanted = list(dict.fromkeys(cell["case"] for cell in json.loads(listed.stdout)["cells"]))
    path, found = address(BOARD, "cases", only="failures"), []
    while path:
        page = served.http.get(html.unescape(path)).text
        found += map(html.unescape, re.findall("<b>(.*?)</b>", page))
        path = "".join(re.findall('rel="next" href="(.*?)"', page))
    assert len(wanted) > 50
    assert found == wanted


def test_charts_download_as_files(served):
    svg, png = (served.http.get(f"/boards/priced?chart=2.{kind}") for kind in ("svg", "png"))
    assert "cost-against-score.svg" in svg.headers["content-disposition"]
    assert SCRIPT in "".join(ElementTree.fromstring(svg.content).itertext())
    assert png.content.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "path",
    [
        "/boards/absent",
        "/boards/priced.csv",  # a file in the server's folder
        "/boards/priced@9",
        "/boards/priced?role=x",
        "/boards/priced?by=absent",
        "/boards/priced?chart=9.svg",
        "/boards/priced/experiment",
        "/boards/priced/case?id=absent",
        "/boards/priced/cases?only=absent",
        "/boards/priced/cases?a=absent",
        "/boards/priced/compare?a=absent",
        "/boards/support@1",
        "/boards/support/cases",
        "/training/absent",
        "/absent",
    ],
)
def test_a_wrong_address_is_explained(served, path):
    response = served.http.get(path)
    assert response.status_code == 404
    assert "Nothing to show here" in response.text


def test_a_store_that_breaks_is_explained_on_the_page(tmp_path):
    with serving("--store", tmp_path / "store.db") as served:
        (tmp_path / "store.db").write_text("This is no database. " * 50)
        response = served.http.get("/")
    assert (response.status_code, response.headers["content-type"][:9]) == (503, "text/html")
    assert "The store is unavailable" in response.text


@pytest.mark.parametrize("page", ["0", "-1", "x", "²", "9" * 5000])
def test_a_page_out_of_range_is_the_nearest(served, page):
    assert "1 of 1" in text_of(served, f"/boards/priced/cases?page={page}")


def test_empty_states_say_what_to_do_and_odd_names_have_addresses(tmp_path):
    with serving("--store", tmp_path / "new.db") as served:
        assert "bakeoff init" in text_of(served, "/")
        assert "serve --training" in text_of(served, "/training")
        assert not (tmp_path / "new.db").exists()
        for name in ("..", "a%2Fb", "é +"):
            bakeoff.Board(name, tmp_path / "new.db").record("only", success=True)
            assert f"{name} 1 outcome" in text_of(served, address(name))
        assert "bakeoff experiment start" in text_of(served, address(name, "experiment"))
        assert "It takes two variants" in text_of(served, address(name, "compare"))


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_the_matrix_judges_each_pair_as_compare_does(seed, bounded):
    sheet = sheet_by_chance(seed, bounded)
    standings, _, grid, method = ranked(sheet)
    names = [row.variant for row in standings.rows]
    for a, row in zip(names, duels(grid, method), strict=True):
        for b, duel in zip(names, row, strict=True):
            if a != b:
                one = compare_in(sheet, a, b)
                figures = one.difference, one.difference_low, one.difference_high
                assert duel[:3] == pytest.approx(figures)
                assert duel.lead == {a: 1, b: -1, None: 0}[one.verdict.variant]


@pytest.mark.parametrize("seed", range(3))
def test_the_grid_and_its_filters_agree_with_the_cells(seed):
    sheet, pair = sheet_by_chance(seed), ["v3", "v4"]
    cells = {case: {name: [] for name in pair} for case in sheet.cases}
    for entry in sheet.entries[3:5]:
        for outcome in entry.each_outcome(sheet.cases):
            cells[outcome.case][outcome.variant].append(outcome.score)
    known = [[[s for s in own if s is not None] for own in c.values()] for c in cells.values()]
    means = [[sum(own) / len(own) if own else None for own in case] for case in known]
    grid = CaseGrid(sheet)
    assert grid.matching("failures", pair).tolist() == [
        any((score or 0) < 0.999 for own in case.values() for score in own)
        for case in cells.values()
    ]
    assert grid.matching("disagreements", pair).tolist() == [
        None not in (a, b) and a != b for a, b in means
    ]
    places = list(range(len(cells)))[::-3]
    drawn = [[square.score for square in row] for row in grid.squares(places, pair)]
    assert drawn == [means[place] for place in places]


def test_a_trail_ends_on_the_figures_that_decide(tmp_path):
    status = experiment(tmp_path / "s.db", "trail", requests=25).experiment()
    with Database(tmp_path / "s.db") as db:
        _, trails = status_with_trails(db, find_board(db, "trail").id, time.time())
    counts = [moment.observations for moment in trails[SCRIPT]]
    assert counts == sorted(set(counts))
    assert trails[SCRIPT][-1][:3] == (25, status.lift, status.evidence)


def test_a_run_is_studied_again_only_once_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "REST", 0)
    shelf, run = studies.Shelf(), Run("b", "", 0, 1, 1, 1, 2, [RunVariant("v", {})], "", {})

    def study():
        with (
            Database(tmp_path / "s.db") as own,
            shelf.study(find_board(own, "b"), find_run(own, "b")) as found,
        ):
            assert found.stored.case("1").id == "1"
            return found, found.sheet.entries[0].score.tolist()

    with Database(tmp_path / "s.db", create=True) as db:
        stored = StoredRun.create(db, run, [RunCase(case, "", "{}", "{}") for case in "12"])
        stored.save([(Outcome("v", "1", "ok", 1), []), (Outcome("v", "2", "unmeasured"), [])])
        first, _ = study()
        assert study()[0] is first
        stored.save([(Outcome("v", "2", "ok", 0), [])])
        second, scores = study()
        assert (scores, second.is_final) == ([1, 0], True)
        assert study()[0] is second
