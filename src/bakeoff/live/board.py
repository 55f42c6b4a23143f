"""Board: the one object that an app holds.

What needs NumPy is imported where it is used, since a command that only records should start fast.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from typing import Any, Self

from msgspec.structs import replace as replaced

from bakeoff.live import prompts, recording, resetting
from bakeoff.live.experiments import Lab, is_due_for_promotion, terms_from
from bakeoff.live.place import Link, Place
from bakeoff.live.routing import Router
from bakeoff.live.starters import ROLES, starters
from bakeoff.ranking.experiments import status_of
from bakeoff.ranking.observing import advance, odds_now
from bakeoff.ranking.views import RankBy, View
from bakeoff.readers.settings import read_settings
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.experiment import Event, ExperimentStatus, Terms
from bakeoff.records.live import Assignment, LiveVariant
from bakeoff.records.names import role_board_name
from bakeoff.records.outcome import Outcome
from bakeoff.records.report import Report
from bakeoff.records.secrets import protect_environment
from bakeoff.records.settings import BoardSettings, Policy
from bakeoff.records.standings import Comparison, Standings
from bakeoff.records.times import start_of
from bakeoff.records.validation import validated
from bakeoff.store.boards import StoredBoard, board_named, roles_of
from bakeoff.store.database import Location, store_path
from bakeoff.store.experiments import current_experiment, events_of, traffic_of
from bakeoff.store.outcomes import outcomes_of
from bakeoff.store.variants import current_variants

# A status that had to read this many new assignments saves its work for the next.
_WORTH_SAVING = 64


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
        self.name = role_board_name(name)
        own = read_settings(self.name, settings)
        self._attach(Place(self.name, own, Link(store_path(store), own.synchronous, clock, seed)))
        self._given = settings
        self._register_declared()

    def _attach(self, place: Place) -> None:
        self._place, self._router = place, Router(place)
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
        if isinstance(variant, LiveVariant):
            place = self.role(variant.role)._place if variant.role else self._place
            return recording.record_variant(place, variant.id, fields)
        return recording.record_variant(self._place, variant, fields)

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
            resetting.reset_board(db, self.name, purge)

    def undo_reset(self) -> None:
        with self._place.link.writer as db:
            resetting.undo_reset(db, self.name)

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
            return comparison_in(stored(db, [self.name]), a, b, since, place.settings, place.link.now())

    def outcomes(
        self, variant: str | None = None, *, since: Any = None, limit: int | None = None
    ) -> list[Outcome]:
        """Oldest first. With a `limit`, the latest that many."""
        start = None if since is None else start_of(since, self._place.link.now())
        with self._place.reading() as (db, board_id):
            every = outcomes_of(db, board_id, start, newest_first=True)
            return list(islice((o for o in every if variant in (None, o.variant)), limit))[::-1]

    # Routing and experiments

    def route(self, key: str | int | None = None, *, policy: Policy | None = None) -> Assignment:
        """Choose the variant for a request. A `key`, such as a user's id, keeps its variant."""
        if policy is not None:
            validated({"policy": policy}, BoardSettings)
        text = None if key is None else str(key).encode(errors="replace").decode()
        if text is not None and not 0 < len(text) <= 1000:
            raise InputError("key must have from 1 to 1,000 characters.")
        return self._router.route(text, policy)

    def start_experiment(
        self,
        control: str | None = None,
        challenger: str | Sequence[str] = (),
        *,
        challengers: Sequence[str] = (),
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
        names = [
            name
            for given in (challenger, challengers)
            for name in ([given] if isinstance(given, str) else given)
        ]
        control = self._usual_control(names) if control is None else control
        terms = terms_from(control, names, settings, self._place.settings)
        self._router.fallback = self._router.fallback or LiveVariant(id=control, registered=False)
        start = partial(self._start, terms, replace or restart, restart)
        if wait:
            start()
        else:
            self._router.now_or_later(start)

    def experiment(self) -> ExperimentStatus:
        """Where the latest experiment stands. It is valid to look after every request."""
        with self._place.reading() as (db, board_id):
            experiment = current_experiment(db, board_id)
            if experiment is None:
                raise InputError(f"{self.name} has had no experiment. Start one first.")
            progress = experiment.progress
            before = odds_now(experiment), [pair.verdict for pair in progress.pairs]
            marks = progress.seen + progress.taken
            advance(db, experiment, self._place.link.now())
        if (
            before != (odds_now(experiment), [pair.verdict for pair in progress.pairs])
            or progress.seen + progress.taken - marks > _WORTH_SAVING
            or is_due_for_promotion(experiment)
        ):
            with self._lab() as lab:
                experiment = lab.catch_up() or experiment
        return status_of(experiment)

    def set_fraction(self, fraction: float) -> None:
        """Change the challengers' share of new traffic, mid-test. It ends a ramp; 0 pauses."""
        with self._lab() as lab:
            lab.set_fraction(fraction)

    def stop_experiment(self) -> Event:
        with self._lab() as lab:
            return lab.stop()

    def promote(self, variant: str | None = None, *, force: bool = False) -> Event:
        """Give a challenger all traffic. Against the test's advice, that takes `force`."""
        with self._lab() as lab:
            event = lab.promote(variant, force)
        self.champion()
        return event

    def rollback(self) -> Event:
        """Undo the latest promotion."""
        with self._lab() as lab:
            event = lab.rollback()
        self.champion()
        return event

    def champion(self) -> str | None:
        """The variant that serves whatever is not being tested, once there has been a test."""
        with self._place.reading() as (db, board_id):
            champion = traffic_of(db, board_id).champion if board_id else None
        if champion:
            self._router.fallback = champion.variant
        return champion.variant.id if champion else None

    def history(self) -> list[Event]:
        with self._place.reading() as (db, board_id):
            return events_of(db, board_id)

    # Prompts and roles

    def role(self, name: str | None = "") -> Self:
        """The board of one role. The empty role is the generic one."""
        full = role_board_name(f"{self.name.partition('/')[0]}/{name or ''}")
        if full == self.name:
            return self
        if full not in self._roles:
            role = object.__new__(type(self))
            role.name, role._given = full, self._given
            role._attach(Place(full, read_settings(full, self._given), self._place.link))
            self._roles.setdefault(full, role)
        return self._roles[full]

    def roles(self) -> list[str]:
        with self._place.reading() as (db, _):
            return list(roles_of(db, self.name))

    def register(
        self,
        id: str,
        name: str = "",
        prompt: str = "",
        *,
        model: str | None = None,
        default: bool = False,
    ) -> LiveVariant:
        """Add or edit a variant. An empty prompt inherits the default's. An edit to the prompt or
        model starts a fresh record, and a fresh test if the variant is in one."""
        fields = {"id": id, "name": name or "", "prompt": prompt or "", "model": model}
        return self._register([validated(fields | {"default": default}, LiveVariant)])[0]

    def register_from_eval(
        self, source: str, variant: str | None = None, *, id: str | None = None
    ) -> LiveVariant:
        """Register the winner of an eval, or another of its variants, with prompt and model."""
        from bakeoff.live.from_eval import variant_from_eval

        with self._place.reading() as (db, _):
            found = variant_from_eval(db, source, variant)
        return self._register([replaced(found, id=id or found.id)])[0]

    def register_starters(self) -> list[LiveVariant]:
        """Add default, concise, methodical and defensive prompts to this role, or to each of the
        usual roles of this board. A variant that exists is left as it is."""
        if self._place.role:
            return self._register(starters(self._place.role), keep=True)
        return [variant for role in ROLES for variant in self.role(role).register_starters()]

    def variants(self) -> list[LiveVariant]:
        """This board's variants, then its roles'."""
        with self._place.reading() as (db, board_id):
            ids = [board_id, *(role.id for role in roles_of(db, self.name).values())]
            return [s.variant for each in ids for s in current_variants(db, each).values()]

    def variant(self, id: str) -> LiveVariant:
        """Look a variant up by its id: here, and then in every role."""
        with self._place.reading() as (db, board_id):
            own = current_variants(db, board_id)
            roles = roles_of(db, self.name.partition("/")[0]).values()
            everywhere = [own, *(current_variants(db, role.id) for role in roles)]
        for variants in everywhere:
            if id in variants:
                return variants[id].variant
        raise unknown("variant", id, [name for each in everywhere for name in each], self.name)

    def best(self) -> LiveVariant:
        """The variant with the highest Wilson lower bound; with no data, the default."""
        return prompts.ranked(self._place)[0]

    def next_best(self, *tried: str | LiveVariant | Assignment) -> LiveVariant | None:
        """The best of those not tried yet, for a retry; None once all have been."""
        names = {each.variant if isinstance(each, Assignment) else _id_of(each) for each in tried}
        return next((each for each in prompts.ranked(self._place) if each.id not in names), None)

    def _register(self, variants: list[LiveVariant], keep: bool = False) -> list[LiveVariant]:
        registered = prompts.register(self._place, variants, keep)
        self._router.forget()
        self._router.fallback = self._router.fallback or registered[0]
        return registered

    def _register_declared(self) -> None:
        declared: dict[str, list[LiveVariant]] = {}
        for entry in self._place.settings.prompts:
            fields = {name: value for name, value in entry.items() if name != "board"}
            variant = validated(fields, LiveVariant, "bakeoff.toml, [[prompts]]", "key")
            declared.setdefault(entry["board"], []).append(variant)
        for name, variants in declared.items():
            if "/" in name or name == self.name:
                board = self.role(name.partition("/")[2]) if "/" in name else self
                board._router.fallback = max(variants, key=lambda variant: variant.default)
                board._router.now_or_later(partial(board._register, variants))

    def _usual_control(self, challengers: list[str]) -> str:
        with self._place.reading() as (db, board_id):
            current = current_experiment(db, board_id)
            variants = [stored.variant for stored in current_variants(db, board_id).values()]
        if current and current.terms.challengers == challengers:
            return current.terms.control
        control = self.champion() or next((each.id for each in variants if each.default), None)
        if control is None or control in challengers:
            raise InputError(f"{self.name} has no champion to test against. Name a control.")
        return control

    def _start(self, terms: Terms, replacing: bool, restarting: bool) -> None:
        with self._place.reading() as (db, board_id):
            is_news = restarting or Lab(db, self.name, board_id, 0).is_news(terms, replacing)
        if is_news:
            with self._lab() as lab:
                if restarting or lab.is_news(terms, replacing):
                    lab.start(terms, replacing)
        self.champion()

    @contextmanager
    def _lab(self) -> Iterator[Lab]:
        with self._place.changing() as (db, board_id):
            yield Lab(db, self.name, board_id, self._place.link.now())


def _id_of(thing: object) -> str:
    return str(thing.id if isinstance(thing, Assignment | LiveVariant) else thing)
