"""Choosing the variant for a request. Whatever happens to the store, there is an answer."""

import logging
import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache

import msgspec

from bakeoff.live.experiments import Lab
from bakeoff.live.place import ROUTING_PATIENCE_S, Place
from bakeoff.live.prompts import candidates, nothing_to_serve
from bakeoff.live.recording import unstored_id
from bakeoff.ranking.observing import read_odds
from bakeoff.records.errors import InputError, StoreError
from bakeoff.records.experiment import Terms
from bakeoff.records.live import Assignment, LiveVariant
from bakeoff.records.settings import Policy
from bakeoff.store.assignments import NO_EXPERIMENT, Routed, add_assignment, first_of_key
from bakeoff.store.database import Database
from bakeoff.store.experiments import Traffic, traffic_of
from bakeoff.store.variants import StoredVariant, variant_at

# What routing has learned is brought up to date this often, by requests or by the clock.
_REFRESH_EVERY, _REFRESH_S = 32, 1.0
_MOST_UNITS_A_REQUEST = 2000
# After a failure, requests stop queueing for the store until one gets through.
_PATIENCE_WHEN_DOWN_S = 0.02
_LOG_EVERY_S = 10
_log = logging.getLogger("bakeoff")


@lru_cache(maxsize=64)
def _read_test(terms: str, arms: str) -> tuple[Terms, list[int]]:
    return msgspec.json.decode(terms, type=Terms), msgspec.json.decode(arms, type=list[int])


class Router:
    """Routes for one board in one process. `fallback` is the last champion that it saw."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self.fallback: LiveVariant | None = None
        self._deferred: list[Callable[[], object]] = []
        self._requests, self._refreshed_at, self._logged_at = 0, -math.inf, -math.inf
        self._shares: tuple[list[StoredVariant], list[float]] | None = None

    def forget(self) -> None:
        """This process has changed the variants."""
        self._shares = None

    def now_or_later(self, set_up: Callable[[], object]) -> None:
        """Do set-up now or, if the store is down, before the first request after it is back."""
        try:
            set_up()
        except StoreError as error:
            _log.warning("%s: set-up waits for the store. %s", self._place.name, error)
            self._deferred.append(set_up)

    def _finish_set_up(self) -> None:
        with self._place.link.router as db, db.transaction():
            # The store takes writes again, so set-up will not hold this request up.
            waiting, self._deferred = self._deferred, []
        for set_up in waiting:
            try:
                self.now_or_later(set_up)
            except InputError as error:
                _log.error("%s", error)

    def route(self, key: str | None, policy: Policy | None) -> Assignment:
        place, router = self._place, self._place.link.router
        try:
            if self._deferred:
                self._finish_set_up()
            with router as db:
                if place.settings.enabled:
                    assignment = self._routed(db, key, policy)
                else:
                    variant = self._undivided(db, place.existing_id(db) or 0, "champion")[0][0]
                    assignment = self._unstored(variant.variant, "disabled", key)
        except StoreError as error:
            router.patience = _PATIENCE_WHEN_DOWN_S
            if self.fallback is None:
                raise
            if (now := place.link.now()) - self._logged_at >= _LOG_EVERY_S:
                self._logged_at = now
                _log.warning("%s: serving %s, untested. %s", place.name, self.fallback.id, error)
            return self._unstored(self.fallback, "fallback", key)
        router.patience = ROUTING_PATIENCE_S
        return assignment

    def _routed(self, db: Database, key: str | None, policy: Policy | None) -> Assignment:
        place, now = self._place, self._place.link.now()
        board_id = place.existing_id(db)
        if board_id is None:
            raise nothing_to_serve(place)
        traffic = self._traffic(db, board_id)
        self._requests += 1
        if self._requests >= _REFRESH_EVERY or abs(now - self._refreshed_at) >= _REFRESH_S:
            self._requests, self._refreshed_at, self._shares = 0, now, None
            if traffic.odds:
                with db.transaction():
                    Lab(db, place.name, board_id, now).catch_up(_MOST_UNITS_A_REQUEST)
                traffic = self._traffic(db, board_id)
        # Two processes that meet a new key at once must give it the same variant.
        with nullcontext() if key is None else db.transaction():
            if traffic.odds:
                reason, (routed, stored) = (
                    "experiment",
                    self._in_test(db, board_id, traffic, key, now),
                )
            else:
                usual = place.settings.policy or ("thompson" if place.role else "champion")
                reason = "champion" if traffic.champion else policy or usual
                routed, stored = self._by_policy(db, board_id, reason, key, now)
            uid = add_assignment(db, routed)
        return _assignment(uid, stored.variant, routed.probability, reason, key)

    def _traffic(self, db: Database, board_id: int) -> Traffic:
        traffic = traffic_of(db, board_id)
        if traffic.champion:
            self.fallback = traffic.champion.variant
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
        is_champion = traffic.champion and traffic.champion.row == routed.variant_id
        return routed, (traffic.champion if is_champion else None) or variant_at(
            db, routed.variant_id
        )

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
        if policy == "thompson" and self._shares:
            return self._shares
        if board_id and (champion := self._traffic(db, board_id).champion):
            return [champion], [1]
        with db.transaction(write=False):
            ranked = candidates(db, board_id)
        variants = [stored for stored, _ in ranked]
        if policy == "champion":
            variants = [stored for stored in variants if stored.variant.default] or variants
        if not variants:
            if self._place.settings.enabled or self.fallback is None:
                raise nothing_to_serve(self._place)
            return [StoredVariant(0, self.fallback)], [1]
        self.fallback = variants[0].variant
        if policy != "thompson":
            return variants[:1], [1]
        from bakeoff.stats.thompson import thompson

        records = [(tally.score.total, tally.score.n) for _, tally in ranked]
        self._shares = variants, thompson(records, self._place.link.chance.getrandbits(64))
        return self._shares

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
