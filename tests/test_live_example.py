"""The example app gets to a promotion."""

import runpy
from functools import partial

from conftest import ROOT

import bakeoff


def test_the_app_promotes_its_challenger_once(monkeypatch, capsys):
    monkeypatch.setattr(bakeoff, "Board", partial(bakeoff.Board, seed=0))
    for _ in range(2):
        runpy.run_path(str(ROOT / "examples/live_app/app.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("Promoted most-recent over alphabetical, on the test's advice.") == 1
    assert printed.count("The champion is most-recent.") == 2
    history = bakeoff.Board("autocomplete").history()
    assert [event.kind for event in history] == ["start", "verdict", "promote"]
