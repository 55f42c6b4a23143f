"""The views of the training runs that the server was started with."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff import training
from bakeoff.ranking.studies import REST
from bakeoff.records.errors import unknown
from bakeoff.records.result import Shown
from bakeoff.render.formats import lay_out
from bakeoff.web.page.visit import Link, View

_TABS: dict[str, tuple[str, Callable[..., Shown]]] = {
    "": ("Leaderboard", training.leaderboard),
    "runs": ("Runs", training.report),
}
_FRESH_SECONDS = 10


class Training:
    """Runs may still be going, so their files are read again from time to time."""

    def __init__(self, paths: Sequence[Path], options: Mapping[str, Any]) -> None:
        self._paths, self._options = paths, options
        self._lock = threading.Lock()
        self._read: dict[str, tuple[float, Shown]] = {}

    def view(self, tab: str) -> View:
        if tab not in _TABS:
            raise unknown("view", tab, filter(None, _TABS))
        if not self._paths:
            return View("no_training")
        tabs = [
            Link(text, f"/training/{each}".rstrip("/"), each == tab)
            for each, (text, _) in _TABS.items()
        ]
        return View("page", list(lay_out(self._result(tab))), tabs=tabs)

    def _result(self, tab: str) -> Shown:
        with self._lock:
            start = time.monotonic()
            if tab not in self._read or self._read[tab][0] < start:
                result = _TABS[tab][1](*self._paths, **self._options)
                end = time.monotonic()
                self._read[tab] = end + max(_FRESH_SECONDS, REST * (end - start)), result
            return self._read[tab][1]
