"""What a process serves when the store cannot tell it."""

from collections.abc import Iterable

from bakeoff.records.live import LiveVariant
from bakeoff.store.database import Database
from bakeoff.store.experiments import traffic_of
from bakeoff.store.variants import current_variants


class Fallback:
    """The last champion that was seen; else the declared control; else the best variant that was
    seen; else the default one."""

    def __init__(self, control: str | None) -> None:
        self.champion: LiveVariant | None = None
        self.control = control
        self.best: LiveVariant | None = None
        self.variants: dict[str, LiveVariant] = {}

    def variant(self) -> LiveVariant | None:
        if self.champion:
            return self.champion
        if self.control:
            return self.variants.get(self.control) or LiveVariant(id=self.control, registered=False)
        known = list(self.variants.values())  # another thread may be adding to them
        return self.best or next((each for each in known if each.default), None)

    def know(self, variants: Iterable[LiveVariant]) -> None:
        self.variants.update({each.id: each for each in variants if each.registered})

    def learn(self, db: Database, board_id: int) -> LiveVariant | None:
        """Take note of the store's variants and its champion, and give the champion."""
        self.know(stored.variant for stored in current_variants(db, board_id).values())
        if champion := traffic_of(db, board_id).champion:
            self.champion = champion.variant
        return champion.variant if champion else None
