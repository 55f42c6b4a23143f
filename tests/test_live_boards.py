"""Recording outcomes, ranking them, comparing two variants, and resetting a board."""

import asyncio
import json
import math
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from test_live_simulations import Clock

import bakeoff
from bakeoff import Board, InputError


@pytest.fixture
def board():
    return Board("support")


def fill(board, variant, wins, total, **fields):
    for number in range(total):
        board.record(variant, success=number < wins, **fields)


def rows(board, **view):
    return {row.variant: row for row in board.standings(**view).rows}


def test_every_field_is_kept(board):
    at = datetime(2027, 1, 1, tzinfo=UTC)
    fields = {"latency_ms": 840, "input_tokens": 1200, "output_tokens": 300, "cost_usd": 0.01}
    fields |= {"score": 0.5, "rating": -1, "session": "s1", "tags": ["eu"], "id": "r1"}
    assert board.record("coder", at=at, **fields) == "r1"
    [outcome] = Board("support").outcomes()
    assert {name: getattr(outcome, name) for name in fields} == fields
    assert (outcome.variant, outcome.status, outcome.at) == ("coder", "ok", at.timestamp())


def test_numpy_values_are_taken(board):
    board.record("a", success=np.True_, input_tokens=np.int64(3), at=np.int64(1_800_000_000))
    [outcome] = board.outcomes()
    assert (outcome.score, outcome.input_tokens, outcome.at) == (1, 3, 1_800_000_000)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("score", value) for value in (1.01, -0.1, math.nan, math.inf, "high")),
        *(("latency_ms", value) for value in (-1, math.nan, math.inf)),
        *(("rating", value) for value in (2, 0.5, "up")),
        ("success", 2),
        ("success", "perhaps"),
        ("input_tokens", 1.5),
        ("output_tokens", -1),
        ("cost_usd", -0.01),
        ("tags", "eu"),
        ("at", "yesterday"),
        ("at", math.nan),
        ("id", ""),
        ("id", "\ud800"),
        ("latency", 3),
    ],
)
def test_a_bad_value_is_refused_by_name(board, name, value):
    with pytest.raises(InputError, match=name):
        board.record("a", **{"score" if name == "score" else "success": 1} | {name: value})
    assert board.outcomes() == []


def test_an_outcome_needs_one_result_and_one_subject(board):
    for fields in ({}, {"success": True, "score": 1}):
        with pytest.raises(InputError, match="either `success` or a `score`"):
            board.record("a", **fields)
    with pytest.raises(InputError, match="either a variant or an assignment"):
        board.record(success=True)
    with pytest.raises(InputError, match="variant name"):
        board.record("", success=True)
    board.register("a")
    with pytest.raises(InputError, match="Give it as `assignment`"):
        board.record(board.route().id, success=True)


def test_an_empty_error_is_none_and_a_real_one_contradicts_a_success(board):
    board.record("a", success=True, error="")
    board.record("a", success=False, error="Timed out.")
    for result in ({"success": True}, {"score": 0.5}):
        with pytest.raises(InputError, match="`error` is a failure"):
            board.record("a", error="Timed out.", **result)
    kept = [(each.status, each.score, each.error) for each in board.outcomes()]
    assert kept == [("ok", 1, None), ("failed", 0, "Timed out.")]


def test_resending_an_id_adds_nothing(board):
    assert [board.record("a", success=sent, id="r1") for sent in (True, False)] == ["r1", "r1"]
    assert [outcome.score for outcome in board.outcomes()] == [1]
    Board("other").record("a", success=True, id="r1")
    assert len(Board("other").outcomes()) == 1


@pytest.mark.parametrize("later", [0, 200], ids=["at once", "after it is in the totals"])
def test_a_later_rating_replaces_an_earlier_one(board, later):
    uid = board.record("a", success=True)
    fill(board, "a", later, later)
    board.rate(uid, 1)
    assert rows(board)["a"].rating == 1
    board.rate(uid, -1)
    assert rows(board)["a"].rating == rows(board, since="1d")["a"].rating == -1


def test_rating_refuses_an_unknown_id_and_a_bad_value(board):
    uid = board.record("a", success=True)
    with pytest.raises(InputError, match="unknown assignment or outcome 'nope'"):
        board.rate("nope", 1)
    with pytest.raises(InputError, match="unknown"):
        Board("other").rate(uid, 1)
    for rating in (5, None):
        with pytest.raises(InputError, match="rating"):
            board.rate(uid, rating)


def test_track_times_a_block_and_records_how_it_ended(board):
    with board.track("a", tags=["x"]) as call:
        call.output_tokens = 7
    with board.track("a") as graded:
        graded.score = 0.25
    with pytest.raises(KeyError), board.track("a", success=True):
        raise KeyError("gone")
    passed, partial, crashed = board.outcomes()
    assert (passed.id, passed.score, passed.output_tokens, passed.tags) == (call.id, 1, 7, ["x"])
    assert passed.latency_ms is not None
    assert partial.score == 0.25
    assert (crashed.status, crashed.score, crashed.error) == ("failed", 0, "KeyError: 'gone'")
    assert (rows(board)["a"].outcomes, rows(board)["a"].failed) == (3, 1)


@pytest.mark.parametrize(("name", "value"), [("score", 2), ("at", "soon"), ("tokens", 1)])
def test_track_refuses_a_bad_value_before_the_work(board, name, value):
    with pytest.raises(InputError, match=name), board.track("a", **{name: value}):
        pytest.fail("the block ran")


def test_a_tracked_task_that_times_out_is_a_failure(board):
    async def hang():
        with board.track("a"):
            await asyncio.Event().wait()

    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(hang(), 0.01))
    assert [outcome.status for outcome in board.outcomes()] == ["failed"]


def test_api_keys_never_reach_the_store(monkeypatch):
    early, late = "sk-early-0123456789abcdef", "sk-late-0123456789abcdef"
    monkeypatch.setenv("ONE_API_KEY", early)
    board = Board("support")
    board.register("a", prompt=f"Use {early}")
    board.start_experiment("a", "b", fraction=0.5)
    assignments = [board.route(key=early) for _ in range(20)]
    assert len({each.variant for each in assignments}) == 1
    board.record(assignments[0], success=True, tags={"auth": early})
    board.record("a", success=True, session=early)
    with pytest.raises(InputError, match="id holds an API key"):
        board.record("a", success=True, id=early)
    monkeypatch.setenv("TWO_API_KEY", late)
    with pytest.raises(RuntimeError), board.track("a"):
        raise RuntimeError(f"bad key {late}")
    stored = b"".join(file.read_bytes() for file in Path(".bakeoff").iterdir())
    assert b"bad key [redacted]" in stored
    assert b"0123456789abcdef" not in stored


def test_the_composite_and_its_settings(board):
    fill(board, "a", 8, 10, input_tokens=2000, output_tokens=500, rating=1)
    fill(board, "silent", 8, 10)
    assert rows(board)["a"].composite == pytest.approx(0.6 * 0.8 + 0.2 * 1 + 0.2 * 0.75)
    assert rows(board)["silent"].composite == pytest.approx(0.6 * 0.8 + 0.1 + 0.1)
    thrifty = Board("support", weights={"success": 1, "rating": 0, "tokens": 3}, token_scale=5000)
    assert rows(thrifty)["a"].composite == pytest.approx(0.25 * 0.8 + 0.75 * 0.5)


def test_unreported_tokens_and_cost_are_unknown(board):
    board.record("a", success=True, input_tokens=4000, output_tokens=1000, cost_usd=2)
    fill(board, "a", 9, 9)
    fill(board, "b", 1, 1)
    a, b = rows(board).values()
    assert (a.tokens_mean, a.cost_usd_mean, a.cost_is_lower_bound) == (5000, 2, True)
    assert (b.input_tokens, b.output_tokens, b.cost_usd, b.latency_ms_p50) == (None,) * 4


@pytest.mark.parametrize("rank_by", ["composite", "score", "wilson", "cost", "latency"])
def test_one_of_one_never_tops_990_of_1000(board, rank_by):
    fill(board, "lucky", 1, 1, latency_ms=1, cost_usd=0)
    fill(board, "proven", 990, 1000, latency_ms=900, cost_usd=1)
    standings = board.standings(rank_by=rank_by)
    assert [(r.variant, r.provisional) for r in standings.rows] == [
        ("proven", False),
        ("lucky", True),
    ]
    assert (standings.verdict.kind, standings.rows[0].rank_low) == ("leader", None)


def test_ranking_by_each_measure(board):
    fill(board, "liked", 8, 10, rating=1, latency_ms=400, cost_usd=4)
    fill(board, "flawless", 10, 10, rating=-1, latency_ms=300, cost_usd=3)
    fill(board, "proven", 95, 100, rating=-1, latency_ms=200, cost_usd=2)
    fill(board, "cheap", 1, 10, latency_ms=500, cost_usd=1)
    fill(board, "quick", 1, 10, latency_ms=100)
    firsts = {"composite": "liked", "score": "flawless", "wilson": "proven"}
    firsts |= {"cost": "cheap", "latency": "quick"}
    assert {by: [*rows(board, rank_by=by, top_k=1)] for by in firsts} == {
        by: [name] for by, name in firsts.items()
    }
    assert rows(board, rank_by="cost")["quick"].rank is None
    with pytest.raises(InputError, match="rank_by"):
        board.standings(rank_by="stars")


def test_since_leaves_older_outcomes_out():
    clock = Clock()
    board = Board("support", clock=clock)
    board.record("a", success=False, at=clock.now - 3 * 86_400)
    board.record("a", success=True)
    for since in ("1d", timedelta(hours=1), clock.now - 5, datetime.fromtimestamp(clock.now, UTC)):
        assert rows(board, since=since)["a"].outcomes == 1
    assert [len(board.outcomes(since=since)) for since in ("1d", "1w")] == [1, 2]


def test_percentiles_are_within_two_percent(board):
    chance = random.Random(0)
    latencies = sorted(chance.lognormvariate(6, 1.5) for _ in range(501))
    for latency in latencies:
        board.record("a", success=True, latency_ms=latency)
    row = rows(board)["a"]
    assert row.latency_ms_mean == pytest.approx(sum(latencies) / 501)
    assert row.latency_ms_p50 == pytest.approx(latencies[250], rel=0.02)
    assert row.latency_ms_p90 == pytest.approx(latencies[450], rel=0.02)


def test_stars_step_at_30_50_70_and_90(board):
    for wins in range(11):
        fill(board, str(wins), wins, 10)
    found = rows(board)
    assert [found[str(wins)].stars for wins in range(11)] == [1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_compare_names_a_winner_only_where_the_data_shows_one(board):
    chance = random.Random(0)
    for number in range(100):
        cost = 1 + number % 7
        board.record("a", success=number < 60, latency_ms=chance.gauss(500, 50), cost_usd=cost)
        board.record("b", success=number < 90, latency_ms=chance.gauss(900, 50), cost_usd=cost)
        board.record("c", success=number < 62)
    board.record("new", success=True, latency_ms=1, cost_usd=0)
    clear = board.compare("a", "b")
    assert clear.winners == {"success": "b", "speed": "a", "cost": None}
    assert clear.difference_low < clear.difference == pytest.approx(-0.3)
    assert clear.difference < clear.difference_high < 0
    for rival in ("c", "new"):
        assert set(board.compare("a", rival).winners.values()) == {None}
    with pytest.raises(InputError, match="unknown variant 'z'"):
        board.compare("a", "z")


def test_the_commands_record_rate_show_and_compare(cli, board):
    fill(board, "coder", 9, 10, latency_ms=840, input_tokens=1200, output_tokens=300)
    board.start_experiment("coder", "architect")
    flags = ["--failure", "--cost-usd", 0.5, "--tag", "eu", "--at", 1_700_000_000, "--id", "r1"]
    assert cli("record", "support", "architect", *flags).stdout == "r1\n"
    cli("rate", "support", "r1", "-1")
    last = board.outcomes(limit=1)[0]
    assert (last.rating, last.at, last.tags, last.cost_usd) == (-1, 1_700_000_000, ["eu"], 0.5)
    shown = cli("show").stdout
    for part in (
        "★★★★★",
        "9/10",
        "95% interval",
        "840 ms",
        "1,500",
        "-1.00",
        "0.810",
        "Collecting",
    ):
        assert part in shown
    view = ["--rank-by", "wilson", "--since", "2020-01-01", "--top-k", 1, "--format", "json"]
    printed = json.loads(cli("show", "support", *view).stdout)
    assert printed == board.standings(rank_by="wilson", top_k=1).to_dict()
    lines = [line.split() for line in cli("compare", "coder", "architect").stdout.splitlines()]
    assert lines.index(["coder", "architect"]) < lines.index(["Count", "9/10", "0/1"])
    assert "score" in cli("record", "support", "a", "--score", 7, code=2).stderr


def test_reset_asks_first_and_can_be_undone_until_purged(cli, board):
    others = Board("support2"), board.role("backend")
    for each in (board, *others):
        fill(each, "a", 2, 3)
    cli("reset", "support", input="n\n", code=2)
    assert len(board.outcomes()) == 3
    cli("reset", "support", input="y\n")
    assert board.outcomes() == []
    cli("reset", "support", "--undo")
    assert len(board.outcomes()) == 3
    cli("reset", "support", "--purge", "--yes")
    assert "no reset to undo" in cli("reset", "support", "--undo", code=2).stderr
    assert [len(each.outcomes()) for each in (board, *others)] == [0, 3, 3]


def test_undo_keeps_what_arrived_in_between(board):
    other = Board("other")
    board.start_experiment("a", "b", fraction=0.5)
    done, in_flight = board.route(), board.route()
    board.record(done, success=True)
    fill(board, "c", 100, 100)
    board.record("c", success=True, id="resent")
    board.reset()
    assert board.route().reason == "champion"
    fill(other, "c", 70, 70)
    fill(board, "c", 0, 30)
    board.record("c", success=True, id="resent")
    board.record(in_flight, success=True)
    board.rate(done, 1)
    assert rows(board)["c"].outcomes == 31
    board.undo_reset()
    assert (rows(board)["c"].successes, rows(board)["c"].outcomes) == (101, 131)
    assert rows(board)[done.variant].rating == 1
    assert board.standings().rows == board.standings(since=0).rows
    assert rows(other)["c"].outcomes == 70
    assert sum(arm.observations for arm in board.experiment().arms) == 2
    assert board.route().reason == "experiment"


def test_an_eval_and_a_live_board_cannot_share_a_name():
    bakeoff.Eval("sums", cases=[{"x": 1}], variants={"f": str}, score=lambda out, case: True).run()
    with pytest.raises(InputError, match="holds an eval's runs"):
        Board("sums").record("a", success=True)


def shown_and_imported(cli, log):
    direct = json.loads(cli("show", log, "--format", "json").stdout)
    assert not Path(".bakeoff").exists()
    cli("import", log, "--board", "old")
    assert "Added 0 outcomes" in cli("import", log, "--board", "old").stderr
    return direct, bakeoff.show("old").to_dict()


def test_composites_equal_the_reference(cli, shared):
    folder = shared / "data/synthetic/sparks"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))["rankings"]
    for standings in shown_and_imported(cli, folder / "outcomes.db"):
        fields = ("outcomes", "successes", "composite", "latency_ms_mean")
        assert {row["variant"]: [row[name] for name in fields] for row in standings["rows"]} == {
            each["ghost"]: pytest.approx(
                [
                    each[k]
                    for k in ("total_tasks", "successful_tasks", "rank_score", "avg_latency_ms")
                ],
                abs=1e-9,
            )
            for each in expected
        }


def test_wilson_bounds_and_picks_equal_the_reference(cli, shared):
    folder = shared / "data/synthetic/cloop"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))["roles"]
    for standings in shown_and_imported(cli, folder / "prompt-variants.jsonl"):
        found = {r["variant"]: r for role in standings["roles"].values() for r in role["rows"]}
        assert sum(row["outcomes"] for row in found.values()) == 400
        for each in (each for role in expected for each in role["stats"] if each["trials"]):
            row = found[each["variant_id"]]
            assert row["wilson"] == pytest.approx(each["wilson"], abs=1e-9)
            assert (row["outcomes"], row["failures"]) == (each["trials"], each["failures"])
            assert int(row["latency_ms_mean"]) == each["avg_latency_ms"]
    board = Board("old")
    board.register_starters()
    for each in expected:
        role = board.role(each["role"])
        assert role.best().id == each["best"] == role.standings().rows[0].variant
        if role.outcomes():  # with no data, the reference retries by alphabet before the default
            assert {id: role.next_best(id).id for id in each["next_best"]} == each["next_best"]


@pytest.mark.parametrize(
    "line", ["{broken", '{"variant_id": "a"}', '{"variant_id": "", "success": 1}']
)
def test_a_bad_line_of_a_log_is_named(line):
    Path("log.jsonl").write_text(f'{{"variant_id": "a", "success": true}}\n{line}\n')
    with pytest.raises(InputError, match="line 2"):
        bakeoff.show("log.jsonl")


@pytest.mark.parametrize("ask", ["route", "best", "experiment"])
def test_an_evals_board_says_that_it_is_not_a_live_one(ask):
    variants = {"a": lambda case: "x"}
    bakeoff.Eval("quiz", [{"id": 1}], variants=variants, score=lambda output: 1).run(quiet=True)
    with pytest.raises(bakeoff.InputError, match="'quiz' holds an eval's runs"):
        getattr(bakeoff.Board("quiz"), ask)()
