"""Choosing the variant for a request. Whatever happens to the store, there is an answer."""

import logging
import math
from contextlib import nullcontext
from functools import lru_cache

import msgspec

from bakeoff.live.experiments import Lab
from bakeoff.live.place import Place
from bakeoff.live.prompts import candidates, nothing_to_serve
from bakeoff.live.recording import unstored_id
from bakeoff.live.set_up import SetUp
from bakeoff.ranking.observing import is_settled, read_odds
from bakeoff.records.encoding import digest
from bakeoff.records.errors import InputError, StoreError
from bakeoff.records.experiment import Terms
from bakeoff.records.live import Assignment, LiveVariant
from bakeoff.records.secrets import holds_secret
from bakeoff.records.settings import BoardSettings, Policy
from bakeoff.records.validation import validated
from bakeoff.store.assignments import NO_EXPERIMENT, Routed, add_assignment, first_of_key
from bakeoff.store.database import Database
from bakeoff.store.experiments import Traffic, traffic_of
from bakeoff.store.variants import StoredVariant, variant_at

# What routing has learned is brought up to date this often, by requests or by the clock.
_REFRESH_EVERY, _REFRESH_S = 32, 1.0
_MOST_UNITS_A_REQUEST = 2000
_LOG_EVERY_S = 10
_LONGEST_KEY = 1000
_log = logging.getLogger("bakeoff")


@lru_cache(maxsize=64)
def _read_test(terms: str, arms: str) -> tuple[Terms, list[int]]:
    return msgspec.json.decode(terms, type=Terms), msgspec.json.decode(arms, type=list[int])


def _stored_key(key: str) -> str:
    """An app may well tell its users apart by their API keys, and those are never stored."""
    if not key:
        raise InputError("key must not be empty. Leave it out for a request that has none.")
    text = key.encode(errors="replace").decode()
    is_plain = len(text.encode()) <= _LONGEST_KEY and "\0" not in text  # as PostgreSQL needs
    return text if is_plain and not holds_secret(text) else digest(text)


class Router:
    """Routes for one board in one process."""

    def __init__(self, place: Place, set_up: SetUp) -> None:
        self._place, self._set_up, self._fallback = place, set_up, set_up.fallback
        self._requests_left, self._refreshed_at, self._logged_at = 0, -math.inf, -math.inf
        self._shares: tuple[list[StoredVariant], list[float]] | None = None
        self._test: Traffic | None = None
        self._arms: dict[tuple[str, int], StoredVariant] = {}
        self._settled: int | None = None  # the experiment that needs no more looking after

    def forget(self) -> None:
        """The variants, their records or the test have changed."""
        self._shares, self._test, self._arms = None, None, {}

    def route(self, key: str | None, policy: Policy | None) -> Assignment:
        place, router = self._place, self._place.link.router
        if policy is not None:
            validated({"policy": policy}, BoardSettings)
        key = None if key is None else _stored_key(key)
        is_grouped = False
        try:
            if self._set_up.waiting:
                self._set_up.finish()
            with router as db:
                is_grouped = db.is_in_transaction
                if place.settings.enabled:
                    assignment = self._routed(db, key, policy)
                else:
                    assignment = self._unstored(self._usual(db), "disabled", key)
        except Exception as error:  # a damaged store can fail in any way, not only as SQLite does
            if is_grouped:  # the writes that share its commit may have been undone too
                raise
            return self._fall_back(error, key)
        router.is_down = False
        return assignment

    def _fall_back(self, error: Exception, key: str | None) -> Assignment:
        place, variant = self._place, self._fallback.variant()
        place.link.router.is_down = isinstance(error, StoreError)
        if variant is None:
            raise error
        if abs((now := place.link.now()) - self._logged_at) >= _LOG_EVERY_S:
            self._logged_at = now
            _log.warning("%s: serving %s, untested. %s", place.name, variant.id, error)
        return self._unstored(variant, "fallback", key)

    def _usual(self, db: Database) -> LiveVariant:
        try:
            return self._undivided(db, self._place.existing_id(db), "champion")[0][0].variant
        except InputError:
            if variant := self._fallback.variant():
                return variant
            raise

    def _routed(self, db: Database, key: str | None, policy: Policy | None) -> Assignment:
        place, now = self._place, self._place.link.now()
        board_id = place.existing_id(db)
        self._requests_left -= 1
        if self._requests_left <= 0 or abs(now - self._refreshed_at) >= _REFRESH_S:
            self._refresh(db, board_id, now)
        while True:
            # A running test is remembered, since the store takes no assignment once it has changed.
            traffic = self._test or self._traffic(db, board_id)
            # Two processes that meet a new key at once must give it the same variant.
            with nullcontext() if key is None else db.transaction(only=f"{board_id} {key}"):
                if traffic.odds:
                    reason, self._test = "experiment", traffic
                    routed, stored = self._in_test(db, board_id, traffic, key, now)
                else:
                    usual = place.settings.policy or ("thompson" if place.role else "champion")
                    reason = "champion" if traffic.champion else policy or usual
                    routed, stored = self._by_policy(db, board_id, reason, key, now)
                uid = add_assignment(db, routed, traffic.odds)
            if uid:
                return _assignment(uid, stored.variant, routed.probability, reason, key)
            self.forget()

    def _refresh(self, db: Database, board_id: int, now: float) -> None:
        self._requests_left, self._refreshed_at = _REFRESH_EVERY, now
        self.forget()
        traffic = self._traffic(db, board_id)
        if traffic.odds or traffic.experiment_id not in (None, self._settled):
            with db.transaction():
                latest = Lab(db, self._place.name, board_id, now).update(_MOST_UNITS_A_REQUEST)
            self._settled = latest.id if latest and is_settled(latest) else None
            # Every other writer waits for this, so a long test is looked at each time it grows 1%.
            units = sum(arm.units for arm in latest.progress.counts) if latest else 0
            self._requests_left = min(max(units // 100, _REFRESH_EVERY), _REFRESH_EVERY * 8)

    def _traffic(self, db: Database, board_id: int) -> Traffic:
        traffic = traffic_of(db, board_id)
        if traffic.champion:
            self._fallback.champion = traffic.champion.variant
        return traffic

    def _in_test(
        self, db: Database, board_id: int, traffic: Traffic, key: str | None, now: float
    ) -> tuple[Routed, StoredVariant]:
        terms, arms = _read_test(traffic.terms, traffic.arms)
        odds, number = read_odds(traffic.odds), traffic.experiment_id or NO_EXPERIMENT
        first = None if key is None else first_of_key(db, board_id, number, key)
        if first is None:
            arm = self._draw(odds)
            deadline = now + terms.window if odds[arm] < 1 else None
            routed = Routed(
                board_id, arms[arm], now, odds[arm], key, number, arm, traffic.odds, None, deadline,
                terms.metric,
            )  # fmt: skip
        elif odds[first[1].arm or 0] or not first[1].arm:
            routed = first[1]._replace(at=now, unit=first[0])
        else:  # its challenger has been dropped or paused
            routed = Routed(board_id, arms[0], now, 1, key, number, unit=first[0])
        known, which = self._arms, (traffic.terms or "", routed.variant_id)
        if which not in known:
            known[which] = variant_at(db, routed.variant_id)
        return routed, known[which]

    def _by_policy(
        self, db: Database, board_id: int, policy: str, key: str | None, now: float
    ) -> tuple[Routed, StoredVariant]:
        variants, shares = self._undivided(db, board_id, policy)
        is_sticky = key is not None and policy == "thompson"
        if is_sticky and (first := first_of_key(db, board_id, NO_EXPERIMENT, str(key))):
            kept = [each for each in variants if each.row == first[1].variant_id]
            if kept and now <= first[1].at + self._place.settings.window:
                return first[1]._replace(at=now, unit=first[0]), kept[0]
        place = self._draw(shares)
        return Routed(board_id, variants[place].row, now, shares[place], key), variants[place]

    def _undivided(
        self, db: Database, board_id: int, policy: str
    ) -> tuple[list[StoredVariant], list[float]]:
        """The variants to choose from when no test is running, and the share of each."""
        if policy == "thompson" and (known := self._shares):  # another thread may forget them
            return known
        if champion := self._traffic(db, board_id).champion:
            return [champion], [1]
        with db.transaction(write=False):
            ranked = candidates(db, board_id)
        variants = [stored for stored, _ in ranked]
        if policy == "champion":
            variants = [stored for stored in variants if stored.variant.default] or variants
        if not variants:
            raise nothing_to_serve(db, self._place)
        self._fallback.best = variants[0].variant
        if policy != "thompson":
            return variants[:1], [1]
        from bakeoff.stats.thompson import thompson

        records = [(tally.score.total, tally.score.n) for _, tally in ranked]
        fresh = self._shares = variants, thompson(records, self._place.link.chance.getrandbits(64))
        return fresh

    def _draw(self, shares: list[float]) -> int:
        return self._place.link.chance.choices(range(len(shares)), shares)[0]

    def _unstored(self, variant: LiveVariant, reason: str, key: str | None) -> Assignment:
        return _assignment(unstored_id(self._place, variant.id), variant, 1, reason, key)


def _assignment(
    uid: str, variant: LiveVariant, probability: float, reason: str, key: str | None
) -> Assignment:
    return Assignment(
        uid,
        variant.id,
        variant.prompt,
        float(probability),
        reason,
        key,
        variant.model,
        variant.model_settings,
        variant.messages,
    )
