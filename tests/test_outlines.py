"""A run that has ended is read from its outline, which must say all that its cells do."""

import json
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from sandboxed import needs_bubblewrap

import bakeoff
from bakeoff.cli import cli as commands
from bakeoff.store.database import Database
from bakeoff.store.schema import MIGRATIONS, TABLES

RELEASED = Path(__file__).parent / "fixtures/stores"
QUESTIONS = [
    "show",
    "show --by topic",
    "show --by Tags",
    "show --by level",
    "show --by kind",
    "compare a c",
    "cases",
    "cases --failures --variants c",
    "cases --disagree a b --limit 3",
    "gate quiz --baseline quiz --max-cost-usd 9",
    "runs",
    "boards",
]


def printed(line):
    done = CliRunner().invoke(commands, [*line.split(), "--format", "json"])
    assert done.exit_code in (0, 1, 3), done.output
    return json.loads(done.stdout)


def sql(statement):
    with Database() as db:
        return db.query(statement)


def by_chance(seed):
    chance = random.Random(seed)
    is_graded, mishaps = chance.random() < 0.5, chance.choice([0, 0.1])

    def variant(skill):
        def answer(case, ctx):
            luck = random.Random(f"{ctx.seed} {skill}")
            if luck.random() < mishaps:
                raise luck.choice([ConnectionError, ValueError])(f"on {case['id']}")
            cost = luck.choice([None, luck.random() / 100]) if mishaps else 0.01
            output = luck.random() ** (1 / skill)
            return bakeoff.Reply(output, luck.randrange(500), 9, cost, model=f"m{case['id'] % 2}")

        return answer

    def score(output):
        return bakeoff.Score(output, {"tone": 1 - output}) if is_graded else output > 0.5

    cases = [
        {"id": n, "topic": chance.choice(["x", "y", " "]), "tags": chance.sample("pqr", n % 3)}
        | ({"level": n % 2} if n % 5 else {})
        | {"kind" if n % 4 else "Kind": n % 3}
        for n in range(chance.choice([9, 300]))
    ]
    variants = {"a": variant(1), "b": variant(4), "c": variant(0.5)}
    return bakeoff.Eval("quiz", cases, variants=variants, score=score, reps=chance.choice([1, 2]))


@pytest.mark.parametrize("seed", range(9))
def test_every_answer_is_the_same_from_the_outline_and_from_the_cells(seed):
    standings = by_chance(seed).run(quiet=True, seed=seed, retries=0, race=seed % 3 == 0)
    outlined = list(map(printed, QUESTIONS))
    assert outlined[0] == standings.to_dict()
    assert sql("DELETE FROM outlines RETURNING part")
    assert list(map(printed, QUESTIONS)) == outlined


def test_standings_read_no_cell_and_a_damaged_outline_is_passed_over(store):
    standings = by_chance(1).run(quiet=True, retries=0)
    by_topic = printed("show --by topic")
    for part in ("variant 1", "groupings", "cases"):
        sql(f"UPDATE outlines SET checksum = checksum + 1 WHERE part = '{part}'")
        assert printed("show --by topic") == by_topic
        sql(f"UPDATE outlines SET checksum = checksum - 1 WHERE part = '{part}'")
    sql("UPDATE cells SET outcome = 'unreadable'")
    assert (bakeoff.show(), printed("show --by topic")) == (standings, by_topic)


def test_a_resumed_run_is_read_from_its_cells_until_it_ends_again(store):
    seen = []

    def answer(case):
        seen.append(bakeoff.show().rows[0].outcomes if case["id"] == 3 else None)

    cases = [{"id": n} for n in range(4)]
    quiz = bakeoff.Eval("quiz", cases, variants={"a": answer}, score=lambda output: True)
    quiz.run(quiet=True, limit=2)
    quiz.run(quiet=True, resume=True, limit=4, concurrency=1)
    assert (seen[-1], bakeoff.show().rows[0].outcomes) == (3, 4)
    bakeoff.Board("quiz").reset(purge=True)
    assert not sql("SELECT part FROM outlines")


def rounded(answer):
    return json.loads(json.dumps(answer), parse_float=lambda text: round(float(text), 9))


def released_store(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript((RELEASED / "schema-3.sql").read_text())
    return json.loads((RELEASED / "schema-3.json").read_text())


@pytest.fixture
def expected(store, monkeypatch):
    """What the first release printed of the store, which is now as that left it."""
    answers = released_store("released.db")
    with monkeypatch.context() as patch, closing(sqlite3.connect("released.db")) as old:
        patch.setattr("bakeoff.store.database.MIGRATIONS", MIGRATIONS[:3])
        with Database(create=True) as db, db.transaction():
            for table in TABLES[: TABLES.index("outlines")]:
                db.query(f"DELETE FROM {table}")
                for row in old.execute(f"SELECT * FROM {table}"):
                    db.query(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
            db.after_copy()
    return answers


def test_a_store_of_the_first_release_opens_whole(expected):
    for line, answer in expected.items():
        assert rounded(printed(line)) == rounded(answer)
    bakeoff.Board("emptied").undo_reset()
    assert len(bakeoff.Board("emptied").outcomes()) == 1
    assert by_chance(0).run(quiet=True, retries=0).run == 3


@needs_bubblewrap
def test_a_store_of_the_first_release_is_read_and_copied_where_it_cannot_be_migrated(tmp_path):
    (folder := tmp_path / "sealed").mkdir()
    released_store(store := folder / "bakeoff.db")
    sealed = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", folder, folder]
    sealed += [sys.executable, "-m", "bakeoff"]
    shown = subprocess.check_output([*sealed, "show", "quiz", "--store", store, "--format", "json"])
    subprocess.run([*sealed, "copy", store, "copy.db"], check=True)
    assert printed("show quiz --store copy.db") == json.loads(shown)


def test_a_store_that_is_busy_is_read_without_being_migrated(expected, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bakeoff.store.database.MIGRATIONS", MIGRATIONS[:3])
        writer = Database()
    with writer, writer.transaction(), Database() as reader:
        assert not reader.has_outlines
        assert printed("runs") == expected["runs"]
        writer.query("COMMIT")
        with Database():
            assert reader.has_outlines
        writer.query("BEGIN")


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_roles_keep_their_rights_before_and_after_the_migration(store, expected):
    import psycopg

    with psycopg.connect(store, autocommit=True) as owner:
        for role, rights in (("reader", "SELECT"), ("writer", "SELECT, INSERT, UPDATE")):
            owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 's3cr3t'")
            owner.execute(f"GRANT USAGE ON SCHEMA bakeoff TO {role}")
            owner.execute(f"GRANT {rights} ON ALL TABLES IN SCHEMA bakeoff TO {role}")
    reader, writer = (store.replace("team:", f"{role}:") for role in ("reader", "writer"))
    for _ in ("before", "after"):
        standings = by_chance(0).run(quiet=True, retries=0, store=writer)
        assert bakeoff.show("quiz", store=reader) == standings == bakeoff.show("quiz")
    assert sql("SELECT part FROM outlines")
