"""What an app declares as it starts: its prompts and its experiment.

A store that is down must not stop an app from starting, so the work can wait for it.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import asdict

from bakeoff.live import prompts
from bakeoff.live.experiments import Lab, lab_at
from bakeoff.live.fallback import Fallback
from bakeoff.live.place import Place
from bakeoff.readers.settings import with_window
from bakeoff.records.errors import InputError, StoreError
from bakeoff.records.experiment import Terms
from bakeoff.records.live import LiveVariant
from bakeoff.records.names import checked_name
from bakeoff.records.secrets import protect_environment
from bakeoff.records.settings import BoardSettings, TestSettings
from bakeoff.records.validation import validated
from bakeoff.store.shared import SharedDatabase
from bakeoff.store.variants import current_variants

_log = logging.getLogger("bakeoff")


class SetUp:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._hurried = Place(place.name, place.settings, place.link.hurried())
        self.fallback = Fallback(place.settings.fallback)
        self.waiting: list[Callable[[Place], object]] = []

    def register(
        self, entries: Sequence[prompts.Entry], *, keep: bool = False, wait: bool = False
    ) -> list[LiveVariant]:
        protect_environment()
        checked = [prompts.checked(entry) for entry in entries]
        if not self._attempt(partial(prompts.register, entries=checked, keep=keep), wait):
            known = dict(self.fallback.variants)
            self.fallback.know(prompts.resolved(self._place.role, known, checked, keep).values())
        return [self.fallback.variants[entry["id"]] for entry in checked]

    def start(
        self,
        control: str | None,
        challengers: list[str],
        given: dict[str, Any],
        *,
        replace: bool,
        restart: bool,
        wait: bool,
    ) -> None:
        settings = _settings(given, self._place.settings)
        _terms(control, challengers, settings)  # bad terms are refused even if the work waits
        self._attempt(partial(_start, control, challengers, settings, replace, restart), wait)
        self.fallback.control = control or self.fallback.control

    def finish(self) -> None:
        """Do what was waiting. It raises, and soon, if the store still takes no writes."""
        self._finish(self._place.link.router)

    def _finish(self, connection: SharedDatabase) -> None:
        with connection as db:
            self.fallback.learn(db, self._place.existing_id(db))
            with db.transaction():
                steps, self.waiting = self.waiting, []
        self._hurried.link.writer.is_down = False
        for step in steps:
            try:
                self._attempt(step, wait=False)
            except InputError as error:  # whoever asked for this step is no longer there to tell
                _log.error("%s", error)

    def _attempt(self, step: Callable[[Place], object], wait: bool) -> bool:
        """Whether it was done. Steps keep their order, since a test may name a waiting prompt."""
        place = self._place if wait else self._hurried
        try:
            if self.waiting:
                self._finish(place.link.writer)
            self._learn(place)  # a locked store can still be read
            step(place)
            self._learn(place)
        except StoreError as error:
            if wait:
                raise
            _log.warning("%s: set-up waits for the store. %s", place.name, error)
            self.waiting.append(step)
            self._hurried.link.writer.is_down = True
            return False
        self._hurried.link.writer.is_down = False
        return True

    def _learn(self, place: Place) -> None:
        with place.reading() as (db, board_id):
            self.fallback.learn(db, board_id)


def _start(
    control: str | None,
    challengers: list[str],
    settings: TestSettings,
    replace: bool,
    restart: bool,
    place: Place,
) -> None:
    # Every worker asks for the same thing, and all but the first need only read.
    with place.reading() as (db, board_id):
        lab = Lab(db, place.name, board_id, 0)
        terms = _terms(control or lab.usual_control(challengers), challengers, settings)
        if not (restart or lab.is_news(terms, replace)):
            return
        known = [name for name, s in current_variants(db, board_id).items() if s.variant.registered]
    strays = [name for name in (terms.control, *challengers) if name not in known]
    if place.role and known and strays:
        _log.warning("%s: not registered, so without a prompt: %s.", place.name, ", ".join(strays))
    with lab_at(place) as lab:
        if restart or lab.is_news(terms, replace):
            lab.start(terms, replace, restart)


def _settings(given: dict[str, Any], defaults: BoardSettings) -> TestSettings:
    settings = {name: getattr(defaults, name) for name in TestSettings.__struct_fields__}
    settings |= {name: value for name, value in given.items() if value is not None}
    checked = validated(with_window(settings), TestSettings, noun="setting")
    if not 0 < checked.fraction < 1:
        raise InputError(f"fraction must lie between 0 and 1, not {checked.fraction:g}.")
    return checked


def _terms(control: str | None, challengers: list[str], settings: TestSettings) -> Terms:
    """With no control, this only checks the challengers."""
    named = challengers if control is None else [control, *challengers]
    names = [checked_name("variant name", name) for name in named]
    if len(set(names)) < len(names) or not challengers:
        raise InputError(
            "An experiment needs a control and a challenger, each a different variant."
        )
    return Terms(control=control or "", challengers=challengers, **asdict(settings))
