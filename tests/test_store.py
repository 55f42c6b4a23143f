"""Where the store is, and what it refuses."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import bakeoff
from bakeoff.store.database import Database

STORE = Path(".bakeoff/bakeoff.db")


def run(**options):
    echo = bakeoff.Eval(
        "echo", [{"expected": "x"}], variants={"x": lambda case: "x"}, score=bakeoff.scorers.exact()
    )
    return echo.run(quiet=True, **options)


def sql(statement, path=STORE):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def test_the_default_store_is_in_wal_mode_and_out_of_git():
    subprocess.run(["git", "init", "--quiet"], check=True)
    run()
    assert sql("PRAGMA journal_mode") == [("wal",)]
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_an_argument_beats_the_environment(monkeypatch):
    monkeypatch.setenv("BAKEOFF_STORE", "from-env.db")
    run(store="given.db")
    assert not Path("from-env.db").exists()
    run()
    assert {path.name for path in Path().glob("*.db")} == {"given.db", "from-env.db"}
    assert not Path(".gitignore").exists()


def test_reading_makes_no_store(cli):
    assert "Nothing is stored" in cli("show", code=2).stderr
    assert "No runs yet" in cli("runs").stdout
    assert not any(Path().iterdir())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: sql("PRAGMA user_version = 999"), "newer bakeoff"),
        (lambda: sql("PRAGMA application_id = 7"), "another program's database"),
        (lambda: STORE.write_text("notes\n" * 100), "not a database"),
    ],
)
def test_a_store_that_is_not_ours_to_write_is_left_untouched(spoil, message):
    run()
    spoil()
    content = STORE.read_bytes()
    with pytest.raises(bakeoff.StoreError, match=message):
        run()
    assert STORE.read_bytes() == content


@pytest.mark.parametrize(
    "store", ["dbname=evals password=hunt3r", "postgresql:/me:hunt3r@db/evals"]
)
def test_a_mistyped_url_does_not_become_a_file(store):
    with pytest.raises(bakeoff.StoreError, match="postgresql:// URL") as refusal:
        run(store=store)
    assert "hunt3r" not in str(refusal.value) and not any(Path().iterdir())


def test_a_home_folder_that_does_not_exist_is_named():
    with pytest.raises(bakeoff.StoreError, match="no such home"):
        run(store="~no-such-user/store.db")


def test_a_run_is_claimed_under_every_name_of_its_store():
    run()
    Path("link.db").symlink_to(STORE)
    with (
        Database() as one,
        Database("link.db") as other,
        one.claim("run1", "taken"),
        pytest.raises(bakeoff.StoreError, match="taken"),
    ):
        other.claim("run1", "taken").__enter__()


@pytest.mark.parametrize("command", ["show", "runs", "boards", "export"])
def test_a_url_in_the_wrong_place_does_not_print_its_password(cli, command):
    run()
    assert "hunter2" not in cli(command, "postgresql://team:hunter2@db/evals.prod", code=2).stderr
