"""What every store must do. Each test runs against SQLite and against PostgreSQL."""

import json
import multiprocessing
import os
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import bakeoff
from bakeoff.store.database import Database
from bakeoff.store.schema import MIGRATIONS

AWKWARD = "naïve ? %s $1 '\" \\ \x00 🥐"


def quiz(calls, score=lambda output, case: case["id"] % 4 > 0):
    def answer(case):
        calls.append(case["id"])
        if case["id"] == 7 and Path("down").exists():
            raise ConnectionError
        return AWKWARD

    cases = [{"id": n, "parity": n % 2} for n in range(600)]
    variants = {"a?": answer, "B%": lambda case: "x"}
    return bakeoff.Eval(
        "quiz", cases, variants=variants, score=score, runner_options={"retries": 0}
    )


def printed(cli, *args):
    return json.loads(cli(*args, "--format", "json").stdout)


def in_processes(work, *arguments, count=4):
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        return [job.result() for job in [pool.submit(work, *arguments) for _ in range(count)]]


def populate():
    quiz([]).run(quiet=True, limit=30)
    board = bakeoff.Board("support", seed=0)
    board.role("docs").register_starters()
    board.start_experiment("old", "new", fraction=0.5, min_samples=10)
    for _ in range(150):
        assignment = board.route()
        board.record(assignment, success=assignment.variant == "new", latency_ms=5, rating=1)
    return board


def test_a_run_is_stored_resumed_rescored_and_read(store, cli):
    calls = []
    Path("down").touch()
    assert quiz(calls).run(quiet=True).complete is False
    Path("down").unlink()
    resumed = quiz(calls).run(resume=True, quiet=True)
    assert (len(calls), resumed.rows[0].score, bakeoff.show()) == (601, 0.75, resumed)
    rescored = quiz(calls, lambda output: output == AWKWARD).rescore(quiet=True)
    assert (len(calls), rescored.verdict.variant) == (601, "a?")
    assert bakeoff.show("quiz@previous", by="parity").breakdown[0].cases == 300
    assert printed(cli, "cases", "--cases", "3")["cells"][0]["output"] == AWKWARD
    assert [run["run"] for run in printed(cli, "runs")["runs"]] == [2, 1]
    assert list(Path().rglob("leaderboard.md"))


def test_a_run_is_claimed_by_one_process_at_a_time(store):
    with Database(create=True) as one, Database() as other:
        with one.claim("run1", "taken"), pytest.raises(bakeoff.StoreError, match="taken"):
            other.claim("run1", "taken").__enter__()
        with other.claim("run1", "taken"):
            assert one.query("SELECT count(*) FROM runs") == [(0,)]


def test_a_transaction_is_all_or_nothing_and_a_reader_sees_one_snapshot(store):
    board = bakeoff.Board("b")
    board.record("v", success=True)
    count = "SELECT count(*) FROM outcomes"
    with Database() as db:
        with pytest.raises(KeyError), db.transaction():
            db.query("DELETE FROM outcomes")
            raise KeyError
        with db.transaction(write=False):
            assert db.query(count) == [(1,)]
            board.record("v", success=True)
            assert db.query(count) == [(1,)]
        assert db.query(count) == [(2,)]


def test_no_outcome_arrives_while_a_writer_is_alone_in_the_store(store):
    board = bakeoff.Board("app", timeout=0.05)
    for _ in range(2):
        board.record("a", success=True)
    with Database() as db, db.transaction(), pytest.raises(bakeoff.StoreError, match="lock"):
        board.record("a", success=True)
    assert len(board.outcomes()) == 2


def test_assignments_outcomes_are_tallied_as_they_come_and_count_once(store):
    board = bakeoff.Board("app")
    board.start_experiment("a", "b", fraction=0.5)
    with Database() as db:
        for count in range(1, 10_000):
            assignment = board.route(key=count)
            for success in (True, False):
                board.record(assignment, success=success)
            if db.query("SELECT outcome_id FROM tallied") != [(0,)]:
                break
        assert db.query("SELECT count(*), min(value) FROM answers") == [(count, 1)]
    assert sum(row.successes for row in board.standings().rows) == count < 9999


def test_outcomes_are_tallied_rated_and_never_doubled(store):
    board = bakeoff.Board("b")
    for n in [*range(200), *range(100)]:
        board.record("v", success=n % 4 > 0, latency_ms=n, input_tokens=3, id=f"id?{n}")
    board.rate("id?0", 1)
    board.rate("id?199", 0)
    [row] = board.standings().rows
    assert (row.outcomes, row.score, row.input_tokens, row.rating) == (200, 0.75, 600, 0.5)
    assert board.standings(since="1h").rows == [row]
    assert [outcome.id for outcome in board.outcomes(limit=2)] == ["id?198", "id?199"]


def test_since_finds_recent_outcomes_wherever_they_were_stored(store, monkeypatch):
    monkeypatch.setattr("bakeoff.store.tallies.STRETCH", 16)
    board, chance = bakeoff.Board("b"), random.Random(0)
    times = [1_700_000_000 + 10 * n + chance.choice([0] * 30 + [-900, 900]) for n in range(300)]
    for count, at in enumerate(times):
        board.record("a", success=True, at=at)
        if count == 200:
            board.reset()
    board.undo_reset()
    for since in range(1_700_000_000, 1_700_004_000, 170):
        counted = sum(row.outcomes for row in board.standings(since=since).rows)
        assert counted == len(board.outcomes(since=since)) == sum(at >= since for at in times)


def test_an_experiment_reaches_a_promotion_and_is_rolled_back(store):
    board = populate()
    assert board.experiment().verdict == "promote"
    assert len({board.route("user-7").variant for _ in range(20)}) == 1
    board.promote()
    assert {board.route().variant for _ in range(10)} == {"new"}
    board.rollback()
    assert board.route().variant == "old"
    assert [event.kind for event in board.history()] == ["start", "verdict", "promote", "rollback"]


def test_ratings_may_come_before_their_outcomes(store):
    board = bakeoff.Board("b")
    board.start_experiment("old", "new", metric="rating")
    assignment = board.route()
    board.rate(assignment.id, 1)
    board.record(assignment, success=True)
    assert board.outcomes()[0].rating == 1
    assert [arm.mean for arm in board.experiment().arms if arm.observations] == [1]


def test_roles_keep_their_prompts_and_records(store):
    board = populate()
    docs = board.role("docs")
    docs.record("docs-concise", success=True)
    assert (board.roles(), docs.best().id) == (["docs"], "docs-concise")
    docs.register("docs-concise", prompt="Shorter.")
    assert (docs.best().id, docs.route().reason) == ("docs-default", "thompson")


def test_a_reset_is_undone_and_then_purged(store, cli):
    populate()
    for name in ("support", "quiz"):
        before = printed(cli, "show", name)["rows"]
        cli("reset", name, "--yes")
        assert name == "support" or "no run" in cli("show", name, code=2).stderr
        cli("reset", name, "--undo")
        assert printed(cli, "show", name)["rows"] == before
        cli("reset", name, "--yes", "--purge")
        cli("reset", name, "--undo", code=2)
    assert bakeoff.Board("support").outcomes() == []


def test_an_export_comes_back(store):
    populate()
    for name in ("support", "quiz"):
        bakeoff.export(name, f"{name}.jsonl")
        for _ in range(2):
            bakeoff.import_results(f"{name}.jsonl", board=f"{name}-again")
        assert bakeoff.show(f"{name}-again").rows == bakeoff.show(name).rows


def test_a_copy_is_whole_and_goes_on_where_the_original_was(store, postgres, cli):
    pending = populate().route()
    other = "copy.db" if "://" in store else postgres.url()
    cli("copy", store, other)
    for command in (["show", "support"], ["cases", "quiz"], ["experiment", "history", "support"]):
        assert printed(cli, *command, "--store", other) == printed(cli, *command)
    copied = bakeoff.Board("support", other)
    for assignment in (pending, copied.route()):
        copied.record(assignment, success=True)
    assert sum(row.outcomes for row in copied.standings().rows) == 152
    assert quiz([]).run(store=other, limit=3, quiet=True).run == 2
    assert "already holds boards" in cli("copy", store, other, code=2).stderr


def app_server(store, requests):
    board = bakeoff.Board("shared", store)
    board.start_experiment("old", "new", fraction=0.5)
    ids = []
    for n in range(requests):
        assignment = board.route()
        ids.append(
            board.record(assignment, success=n % 10 < (9 if assignment.variant == "new" else 4))
        )
    keys = {key: board.route(f"user-{key}").variant for key in range(20)}
    return ids, keys


@pytest.mark.slow
def test_servers_that_start_together_share_one_experiment_and_one_verdict(store):
    results = in_processes(app_server, store, 250)
    board = bakeoff.Board("shared")
    assert Counter(o.id for o in board.outcomes()) == Counter(i for ids, _ in results for i in ids)
    assert sum(row.outcomes for row in board.standings().rows) == 1000
    assert all(keys == results[0][1] for _, keys in results)
    status = board.experiment()
    routed = sum(not outcome.id.startswith("u") for outcome in board.outcomes())
    assert sum(arm.observations + arm.queued for arm in status.arms) == routed
    assert (status.verdict, [event.kind for event in board.history()]) == (
        "promote",
        ["start", "verdict"],
    )


def test_a_forked_worker_writes_beside_its_parent(store):
    board = bakeoff.Board("b")
    board.record("v", success=True)
    if not (child := os.fork()):
        board.record("v", success=True)
        os._exit(0)
    board.record("v", success=True)
    assert os.waitpid(child, 0)[1] == 0
    assert board.standings().rows[0].outcomes == 3


def test_reading_an_empty_store_makes_nothing(store, cli):
    assert "Nothing is stored" in cli("show", code=2).stderr
    with Database() as db:
        db.query("INSERT INTO tallied VALUES (7)")
    with Database(create=True) as db:
        assert db.query("SELECT * FROM tallied") == [(0,)]


def test_an_older_store_is_migrated_whole_and_a_newer_one_is_refused(store, monkeypatch):
    before = populate().standings()
    with monkeypatch.context() as patch:
        patch.setattr(
            "bakeoff.store.database.MIGRATIONS", [*MIGRATIONS, ["DELETE FROM variants", "?"]]
        )
        with pytest.raises(bakeoff.StoreError):
            bakeoff.show("support")
    newer = [*MIGRATIONS, ["CREATE TABLE later (x INTEGER)"]]
    with monkeypatch.context() as patch:
        patch.setattr("bakeoff.store.database.MIGRATIONS", newer)
        assert bakeoff.show("support") == before
    with pytest.raises(bakeoff.StoreError, match="newer bakeoff"):
        bakeoff.Board("support").record("old", success=True)
    monkeypatch.setattr("bakeoff.store.database.MIGRATIONS", newer)
    assert bakeoff.show("support") == before


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://team:{0}@127.0.0.1:{1}/postgres",
        "postgres://team@127.0.0.1:{1}/postgres?password={0}",
        "postgres://team@127.0.0.1:{1}/postgres?password=x@{0}",
        "postgresql://team:{0}%zz@127.0.0.1:{1}/postgres",
        "postgresql://team:{0}@127.0.0.1:{1}/postgres?unknown=1",
    ],
)
def test_a_password_never_prints(postgres, cli, url):
    done = cli("boards", "--store", url.format("hunt3r", postgres.port), code=2)
    assert "Cannot use the store" in done.stderr
    assert "hunt3r" not in done.stderr + done.stdout


def test_a_password_that_is_a_common_word_changes_no_name(postgres, cli):
    import psycopg

    url = postgres.url()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE plain SUPERUSER LOGIN PASSWORD 'postgres'")
    url = url.replace("team:s3cr3t", "plain:postgres")
    cli("record", "b", "postgres-rag", "--success", "--store", url)
    exported = cli("export", "b", "--store", url).stdout
    assert json.loads(exported)["variant"] == "postgres-rag"


def test_a_printed_command_and_a_copy_hide_the_password(postgres, cli):
    url = postgres.url()
    cli("record", "b", "v", "--success", "--store", url)
    said = (
        cli("reset", "b", "--yes", "--store", url).stderr + cli("copy", url, postgres.url()).stderr
    )
    assert said.count("team:***@") == 2
    assert "s3cr3t" not in said
