"""The page and a report in a real browser."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import absent
from page_samples import BOARD, HOME, SCRIPT, VIEWS, experiment, fill
from playwright.sync_api import expect, sync_playwright
from serving import serving

import bakeoff

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        absent("Chromium is not on the PATH")
    return path


@pytest.fixture(scope="module")
def store(chromium, tmp_path_factory):
    return tmp_path_factory.mktemp("browser") / "store.db"


@pytest.fixture(scope="module")
def served(store):
    with serving(*fill(store.parent)) as running:
        yield running


@pytest.fixture(scope="module")
def browser(chromium, served):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@pytest.fixture
def errors():
    return []


@pytest.fixture
def page(browser, served, errors):
    """It fails its test on a console error, a request to elsewhere, or a user's script that ran."""

    def note_request(request):
        if not request.url.startswith((f"{served.url}/", "file:", "data:")):
            errors.append(request.url)

    with browser.new_context(base_url=served.url) as context:
        opened = context.new_page()
        opened.on("console", lambda said: said.type == "error" and errors.append(said.text))
        opened.on("pageerror", errors.append)
        opened.on("request", note_request)
        yield opened
        assert opened.evaluate("window.hacked") is None
    assert errors == []


def column(page, place):
    return page.locator("table").first.locator(f"td:nth-child({place})")


@pytest.mark.parametrize("path", VIEWS)
def test_a_view_fits_a_desk_and_a_phone_in_both_themes(page, path):
    assert page.goto(path).ok
    expect(page.locator("h1")).to_have_count(1)
    papers = set()
    for width, theme in ((1280, "light"), (700, "light"), (360, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=theme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        charts = page.locator("figure:has(svg)").count()
        assert page.locator("figure svg:visible").count() == charts
        papers.add(page.evaluate("getComputedStyle(document.documentElement).backgroundColor"))
    assert len(papers) == 2


def test_long_names_leave_room_for_scores_on_a_phone(page, store, tmp_path):
    names = [f"2027_a_scaffold_with_a_long_name_and_model_{letter}" for letter in "ab"]
    rows = "".join(f"{name},{case},{case % 2}\n" for name in names for case in range(4))
    (tmp_path / "long.csv").write_text(f"variant,case,score\n{rows}")
    bakeoff.import_results(tmp_path / "long.csv", board="long", store=store)
    page.set_viewport_size({"width": 360, "height": 2000})
    for path in ("/boards/long", "/boards/long/compare"):
        page.goto(path)
        expect(column(page, 3).first).to_have_text("50.0%")
        expect(column(page, 3).first).to_be_in_viewport(ratio=0.9)


def test_the_keyboard_leads_from_the_boards_to_an_output(page):
    page.goto("/")
    for name in (BOARD, "Cases", "Disagreements", f"{SCRIPT}0"):
        with page.expect_navigation():
            page.get_by_role("link", name=name).first.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Case {SCRIPT}0")
    expect(page.locator(".card.good").first).to_contain_text(f"right {SCRIPT}")
    page.keyboard.press("j")
    expect(page.locator("h1")).to_have_text(f"Case {SCRIPT}1")
    page.get_by_label("Show").select_option("shaky")
    page.get_by_role("button", name="Apply").press("Enter")
    expect(page.locator(".card:not(.quiet)")).to_have_count(1)


def test_the_matrix_and_the_grid_open_what_is_pressed(page):
    page.goto(HOME)
    page.locator(".matrix a").first.click()
    expect(page.locator(".verdict")).to_contain_text(f"{SCRIPT} wins")
    page.get_by_role("link", name="See where they disagree").click()
    expect(page.locator(".grid thead th")).to_have_count(3)
    page.wait_for_load_state()
    page.locator(".grid td").first.click()
    expect(page.locator(".card:not(.quiet)")).to_have_count(2)


def test_a_running_eval_updates_by_itself_and_stays_sorted(page, store):
    started, go_on = threading.Event(), threading.Event()

    def held(case):
        if case["n"] >= 10:
            started.set()
            go_on.wait(200)
        return True

    declared = bakeoff.Eval(
        "running",
        cases=[{"n": n} for n in range(30)],
        variants={"sound": held, "broken": lambda case: False},
        score=lambda output, case: output,
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(declared.run, store=store)
        try:
            assert started.wait(60)
            page.goto("/boards/running")
            expect(page.locator(".running")).to_contain_text("of 60 cells measured")
            page.get_by_role("button", name="Variant").first.press("Enter")
        finally:
            go_on.set()
        expect(page.locator(".verdict")).to_have_text(running.result().verdict.text)
    expect(page.locator(".running")).to_have_count(0)
    expect(column(page, 2)).to_have_text(["broken", "sound"])
    expect(page.get_by_role("button", name="Variant").first).to_be_focused()


@pytest.mark.parametrize(
    ("name", "path"),
    [("own", "/boards/own/experiment"), ("team/a b", "/boards/team/experiment?role=a+b")],
)
def test_promoting_and_rolling_back_wait_for_a_confirmation(page, store, name, path):
    board = experiment(store, name)
    page.goto(path)
    page.get_by_role("button", name=f"Promote {SCRIPT}").click()
    expect(page.get_by_role("dialog")).to_contain_text("The test advises it.")
    page.keyboard.press("Enter")  # Cancel has the focus
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert board.experiment().champion == "coder"
    for button, champion in ((f"Promote {SCRIPT}", SCRIPT), ("Roll back", "coder")):
        page.get_by_role("button", name=button).click()
        with page.expect_navigation():
            page.get_by_role("button", name="Confirm").click()
        expect(page.locator(".verdict")).to_contain_text(f"{champion} gets all traffic")
        assert board.experiment().champion == champion
    expect(page.locator("table").last).to_contain_text(f"Rolled back from {SCRIPT} to coder.")
    expect(page.get_by_role("button", name="Roll back")).to_have_count(0)


def test_a_refused_promotion_says_why(page, store, errors):
    board = experiment(store, "refused", requests=10)
    page.goto("/boards/refused/experiment")
    page.get_by_role("button", name="Promote").click()
    board.stop_experiment()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text("the experiment has ended")
    assert "400" in errors.pop()


def test_signing_in_leads_back_to_the_view_and_allows_a_promotion(browser, store):
    board, token = experiment(store, "guarded", requests=10), "a-token-for-this-test"
    with (
        serving("--store", store, env={"BAKEOFF_ADMIN_TOKEN": token}) as guarded,
        browser.new_context() as context,
    ):
        page = context.new_page()
        assert page.goto(f"{guarded.url}/boards/guarded/experiment").status == 401
        page.get_by_label("Admin token").fill(token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.get_by_role("button", name="Promote").click()
        with page.expect_navigation():
            page.get_by_role("button", name="Confirm").click()
    assert board.experiment().champion == SCRIPT


def test_a_report_opens_from_disk_and_sorts_figures_by_their_units(page, cli, tmp_path):
    rows = zip("abc", (1500, 900, 0.5), strict=True)
    table = "".join(f"{SCRIPT}{name},1,1,{ms}\n" for name, ms in rows)
    (tmp_path / "times.csv").write_text(f"variant,case,score,latency_ms\n{table}")
    cli("show", "times.csv", "--output", "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    times = page.locator("table").last.locator("td:nth-child(2)")
    for order in (["1.5 s", "900 ms", "500 µs"], ["500 µs", "900 ms", "1.5 s"]):
        page.get_by_role("button", name="p50").click()
        expect(times).to_have_text(order)
