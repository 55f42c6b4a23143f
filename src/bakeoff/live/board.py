"""Board: the one object that an app holds.

What needs NumPy is imported where it is used, since a command that only records should start fast.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from typing import Any, Self

from msgspec.structs import asdict

from bakeoff.live import prompts, recording, resetting
from bakeoff.live.experiments import lab_at, status_at
from bakeoff.live.place import Link, Place
from bakeoff.live.routing import Router
from bakeoff.live.set_up import SetUp
from bakeoff.live.starters import ROLES, starters
from bakeoff.ranking.views import RankBy, View
from bakeoff.readers.settings import read_settings
from bakeoff.records.errors import InputError, StoreError
from bakeoff.records.experiment import Event, ExperimentStatus
from bakeoff.records.live import Assignment, LiveVariant
from bakeoff.records.names import role_board_name
from bakeoff.records.outcome import Outcome
from bakeoff.records.report import Report
from bakeoff.records.secrets import protect_environment
from bakeoff.records.settings import Policy
from bakeoff.records.standings import Comparison, Standings
from bakeoff.records.times import start_of
from bakeoff.records.validation import validated
from bakeoff.store.boards import StoredBoard, board_named, roles_of
from bakeoff.store.database import Location, store_path
from bakeoff.store.experiments import events_of
from bakeoff.store.outcomes import outcomes_of


class Board:
    """A named set of live outcomes, safe to share among threads, tasks and forked workers.

    `settings` override bakeoff.toml. `seed` and `clock` make a simulation repeatable.
    """

    def __init__(
        self,
        name: str,
        store: Location = None,
        *,
        seed: int | None = None,
        clock: Callable[[], float] | None = None,
        **settings: Any,
    ) -> None:
        protect_environment()
        name = role_board_name(name)
        own = read_settings(name, settings)
        self._attach(Place(name, own, Link(store_path(store), own, clock, seed)), settings)
        for board in dict.fromkeys(entry["board"] for entry in own.prompts):
            if "/" in board or board == name:
                holder = self.role(board.partition("/")[2]) if "/" in board else self
                holder._register(prompts.declared(own, board))

    def _attach(self, place: Place, given: dict[str, Any]) -> None:
        self.name, self._place, self._given = place.name, place, given
        self._set_up = SetUp(place)
        self._router = Router(place, self._set_up)
        self._roles: dict[str, Self] = {}

    def __repr__(self) -> str:
        return f"Board({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._given), (self.name, self._place.link.path)

    # Recording

    def record(
        self,
        variant: str | LiveVariant | Assignment | None = None,
        *,
        assignment: str | Assignment | None = None,
        **fields: Any,
    ) -> str:
        """Store how a variant, or an assignment, did. Returns the outcome's id once it is safe.

        Give `success` or a `score` in [0, 1], and any of `latency_ms`, `input_tokens`,
        `output_tokens`, `cost_usd`, `rating` (-1, 0, 1), `session`, `tags`, `at` and `id`.
        Sending an id again adds nothing.
        """
        if (variant is None) == (assignment is None):
            raise InputError("Give either a variant or an assignment, and not both.")
        if isinstance(variant, Assignment):
            variant, assignment = None, variant
        if variant is None:
            return recording.record_assignment(self._place, _id_of(assignment), fields)
        role = variant.role if isinstance(variant, LiveVariant) else None
        return recording.record_variant((self.role(role) if role else self)._place, variant, fields)

    def track(
        self, variant: str | LiveVariant | Assignment, **fields: Any
    ) -> AbstractContextManager[Report]:
        """Time a block and record it: as a failure if it raises, else as a success, unless the
        block sets `success` or `score` on what it is given. It may set any other field too."""
        from bakeoff.live.tracking import tracked

        return tracked(partial(self.record, variant), fields)

    def rate(self, id: str | Assignment, rating: int) -> None:
        """Rate an outcome, or an assignment before or after its outcome: -1, 0 or 1."""
        recording.rate(self._place, _id_of(id), rating)

    def reset(self, *, purge: bool = False) -> None:
        """Set this board's outcomes and experiment aside; with `purge`, delete them for good."""
        with self._place.link.writer as db:
            resetting.reset_board(db, self.name, purge, self._place.link.now())
        self._router.forget()

    def undo_reset(self) -> None:
        with self._place.link.writer as db:
            resetting.undo_reset(db, self.name, self._place.link.now())
        self._router.forget()

    # Reading

    def standings(
        self, *, rank_by: RankBy | None = None, since: Any = None, top_k: int | None = None
    ) -> Standings:
        """`since` is a time, a timedelta, or text such as `7d`."""
        from bakeoff.ranking.live import live_standings
        from bakeoff.ranking.questions import standings_in
        from bakeoff.ranking.sources import stored

        view = validated({"rank_by": rank_by, "since": since, "top_k": top_k}, View)
        place, now = self._place, self._place.link.now()
        with place.reading() as (db, board_id):
            if board_id or board_named(db, self.name):
                return standings_in(stored(db, [self.name]), view, place.settings, now)
            return live_standings(db, StoredBoard(0, self.name, "live", 0), place.settings, now)

    def compare(self, a: str, b: str, *, since: Any = None) -> Comparison:
        from bakeoff.ranking.questions import comparison_in
        from bakeoff.ranking.sources import stored

        place = self._place
        with place.reading() as (db, _):
            return comparison_in(
                stored(db, [self.name]), a, b, since, place.settings, place.link.now()
            )

    def outcomes(
        self, variant: str | None = None, *, since: Any = None, limit: int | None = None
    ) -> list[Outcome]:
        """In the order in which they were stored. With a `limit`, the latest that many."""
        if limit is not None and not (isinstance(limit, int) and limit >= 0):
            raise InputError(f"limit must be a whole number, 0 or more, not {limit!r}.")
        start = None if since is None else start_of(since, self._place.link.now())
        with self._place.reading() as (db, board_id):
            every = outcomes_of(db, board_id, start, newest_first=True)
            return list(islice((o for o in every if variant in (None, o.variant)), limit))[::-1]

    # Routing and experiments

    def route(self, key: str | int | None = None, *, policy: Policy | None = None) -> Assignment:
        """Choose the variant for a request. A `key`, such as a user's id, keeps its variant."""
        return self._router.route(None if key is None else str(key), policy)

    def start_experiment(
        self,
        control: str | LiveVariant | None = None,
        challenger: str | LiveVariant | Sequence[str | LiveVariant] | None = None,
        *,
        challengers: Sequence[str | LiveVariant] = (),
        replace: bool = False,
        restart: bool = False,
        wait: bool = False,
        **settings: Any,
    ) -> None:
        """Test challengers against the control, which by default is the champion.

        Settings: `fraction`, `min_samples`, `threshold`, `window`, `missing`, `metric`, `ramp` and
        `auto_promote`. Calling again with the same ones changes nothing, unless `restart` is set;
        other ones raise, unless `replace` is. If the store is down, `route` tries again later;
        with `wait`, that is an error instead.
        """
        names = [*_names(challenger), *_names(challengers)]
        named = control.id if isinstance(control, LiveVariant) else control
        self._set_up.start(named, names, settings, replace=replace, restart=restart, wait=wait)

    def experiment(self) -> ExperimentStatus:
        """Where the latest experiment stands. It is valid to look after every request."""
        return status_at(self._place)

    def set_fraction(self, fraction: float) -> None:
        """Change the challengers' share of new traffic, mid-test. It ends a ramp; 0 pauses."""
        with lab_at(self._place) as lab:
            lab.set_fraction(fraction)

    def stop_experiment(self) -> Event:
        with lab_at(self._place) as lab:
            return lab.stop()

    def promote(self, variant: str | None = None, *, force: bool = False) -> Event:
        """Give a challenger all traffic. Against the test's advice, that takes `force`."""
        with lab_at(self._place) as lab:
            event = lab.promote(variant, force)
        self.champion()
        return event

    def rollback(self) -> Event:
        """Undo the latest promotion."""
        with lab_at(self._place) as lab:
            event = lab.rollback()
        self.champion()
        return event

    def champion(self) -> str | None:
        """The variant that serves whatever is not being tested, once there has been a test."""
        with self._place.reading() as (db, board_id):
            champion = self._set_up.fallback.learn(db, board_id)
        return champion.id if champion else None

    def history(self) -> list[Event]:
        with self._place.reading() as (db, board_id):
            return events_of(db, board_id)

    # Prompts and roles

    def role(self, name: str | None = "") -> Self:
        """The board of one role. The empty role is the generic one."""
        full = role_board_name(f"{self._place.family}/{name or ''}")
        if full == self.name:
            return self
        if full not in self._roles:
            role = object.__new__(type(self))
            place = Place(full, read_settings(full, self._given), self._place.link)
            role._attach(place, self._given)
            self._roles.setdefault(full, role)
        return self._roles[full]

    def roles(self) -> list[str]:
        with self._place.reading() as (db, _):
            return list(roles_of(db, self.name))

    def register(
        self,
        id: str,
        name: str | None = None,
        prompt: str | None = None,
        *,
        model: str | None = None,
        default: bool = False,
        wait: bool = False,
    ) -> LiveVariant:
        """Add a variant, or edit the fields that are given. An empty prompt inherits the default's.

        An edit to the prompt or model starts a fresh record, and a fresh test if the variant is in
        one. If the store is down, `route` tries again later; with `wait`, that is an error instead.
        """
        return self._register([prompts.entry_from(id, name, prompt, model, default)], wait=wait)[0]

    def register_from_eval(
        self, source: str, variant: str | None = None, *, id: str | None = None
    ) -> LiveVariant:
        """Register the winner of an eval, or another of its variants, with prompt and model."""
        from bakeoff.live.from_eval import variant_from_eval

        with self._place.reading() as (db, _):
            found = variant_from_eval(db, source, variant)
        return self._register([asdict(found) | {"id": id or found.id}], wait=True)[0]

    def register_starters(self, *, wait: bool = False) -> list[LiveVariant]:
        """Add default, concise, methodical and defensive prompts to this role, or to each of the
        usual roles of this board. A variant that exists is left as it is."""
        if role := self._place.role:
            return self._register([*map(asdict, starters(role))], keep=True, wait=wait)
        return [each for role in ROLES for each in self.role(role).register_starters(wait=wait)]

    def variants(self) -> list[LiveVariant]:
        """This board's variants, then its roles'."""
        return prompts.listed(self._place)

    def variant(self, id: str) -> LiveVariant:
        """Look a variant up by its id: here, and then in every role."""
        return prompts.looked_up(self._place, id)

    def best(self) -> LiveVariant:
        """The variant with the highest Wilson lower bound; with no data, the default."""
        return prompts.ranked(self._place)[0]

    def next_best(self, *tried: str | LiveVariant | Assignment) -> LiveVariant | None:
        """The best of those not tried yet, for a retry; None once all have been."""
        names = {each.variant if isinstance(each, Assignment) else _id_of(each) for each in tried}
        ranked = prompts.ranked(self._place)
        for stranger in {e for e in tried if isinstance(e, str)} - {each.id for each in ranked}:
            self.variant(stranger)  # if it is misspelled, the one that was meant would come again
        return next((each for each in ranked if each.id not in names), None)

    def _register(self, entries: Sequence[prompts.Entry], **options: bool) -> list[LiveVariant]:
        registered = self._set_up.register(entries, **options)
        self._router.forget()
        return registered


@contextmanager
def one_commit(board: Board, *, wait: bool) -> Iterator[None]:
    """What this thread routes, records and rates in the block is stored together, or not at all.

    Unless it is to `wait`, it is as quick as routing is to give up on a locked store.
    """
    link = board._place.link
    connection = link.writer if wait else link.router
    try:
        if board._set_up.waiting:
            board._set_up.finish()
        with connection.standing_in() as db, db.transaction():
            yield
    except StoreError:
        link.router.is_down = True
        raise
    link.router.is_down = False


def _names(given: Any) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    listed = given if several else [] if given is None else [given]
    return [each.id if isinstance(each, LiveVariant) else each for each in listed]


def _id_of(thing: object) -> str:
    return str(thing.id if isinstance(thing, Assignment | LiveVariant) else thing)
