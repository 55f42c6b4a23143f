"""Starting, steering and ending experiments."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import asdict, replace

from bakeoff.live.place import Place
from bakeoff.ranking.experiments import status_of
from bakeoff.ranking.observing import advance, imbalance, odds_now
from bakeoff.records.errors import InputError, StoreError, unknown
from bakeoff.records.experiment import Ending, Event, ExperimentStatus, Terms
from bakeoff.records.settings import TestSettings
from bakeoff.records.times import as_datetime
from bakeoff.records.validation import validated
from bakeoff.store import experiments as stored
from bakeoff.store.assignments import latest_numbers
from bakeoff.store.boards import refuse_eval
from bakeoff.store.database import Database
from bakeoff.store.experiments import Counts, Experiment, Pair, Progress
from bakeoff.store.variants import current_variants, variant_row

# A status that had to read this many new assignments saves its work for the next.
_WORTH_SAVING = 64


def status_at(place: Place) -> ExperimentStatus:
    """It takes the write lock only when there is something to act on, or much work to save."""
    with place.reading() as (db, board_id):
        experiment = stored.current_experiment(db, board_id)
        if experiment is None:
            refuse_eval(db, place.name)
            raise InputError(f"{place.name} has had no experiment. Start one first.")
        progress = experiment.progress
        before, marks = _decisions(experiment), progress.seen + progress.taken
        advance(db, experiment, place.link.now())
    if before != _decisions(experiment) or _is_due_for_promotion(experiment):
        with lab_at(place) as lab:
            experiment = lab.update() or experiment
    elif progress.seen + progress.taken - marks > _WORTH_SAVING:
        # Saving is only for speed, so a store that is locked need not hold the answer up.
        with suppress(StoreError), place.link.router as db, db.transaction():
            experiment = Lab(db, place.name, board_id, place.link.now()).update() or experiment
    return status_of(experiment)


@contextmanager
def lab_at(place: Place) -> Iterator["Lab"]:
    with place.changing() as (db, board_id):
        yield Lab(db, place.name, board_id, place.link.now())


class Lab:
    """The experiments of one board, at one moment. What changes them needs a write transaction."""

    def __init__(self, db: Database, board: str, board_id: int, now: float) -> None:
        self._db, self._board, self._board_id, self._now = db, board, board_id, now

    def usual_control(self, challengers: list[str]) -> str:
        """The champion, else the default; but a repeated call means the test that it once began."""
        current = stored.current_experiment(self._db, self._board_id)
        if current and current.terms.challengers == challengers:
            return current.terms.control
        variants = current_variants(self._db, self._board_id).items()
        controls = [self._champion(), *(name for name, each in variants if each.variant.default)]
        if controls[0] in challengers:
            earlier = reversed(stored.earlier_terms(self._db, self._board_id))
            controls = [terms.control for terms in earlier if terms.challengers == challengers]
        control = next(filter(None, controls), None)
        if control is None or control in challengers:
            raise InputError(f"{self._board} has no champion to test against. Name a control.")
        return control

    def is_news(self, terms: Terms, replacing: bool) -> bool:
        """Whether starting with these terms would change anything. It only reads."""
        current = stored.current_experiment(self._db, self._board_id)
        is_old = terms in stored.earlier_terms(self._db, self._board_id)
        if current is None:  # after a reset a test starts afresh, unless it led to a promotion
            return not is_old or self._champion() == terms.control
        if terms in (current.terms, replace(current.terms, fraction=current.progress.fraction)):
            return False
        # A worker that still runs old code must not bring an old experiment back.
        return replacing or not (is_old and current.progress.ended)

    def start(self, terms: Terms, replacing: bool, restarting: bool = False) -> None:
        current, champion = self._catch_up(), self._champion()
        if not (replacing or restarting):
            self._refuse_to_discard(current, terms)
        if not replacing and champion != terms.control and self._promotions():
            raise InputError(
                f"The champion of {self._board} is {champion}, not {terms.control}. "
                "Make it the control, or use --replace."
            )
        if current and not current.progress.ended:
            self._end(current, "replaced")
            self._note("stop", "Replaced by a new experiment.", current)
        if champion != terms.control and self._promotions():
            # So that a promoted champion never goes without an event that can be rolled back.
            text = f"Promoted {terms.control} over {champion}, by making it the control."
            self._note("promote", text, None, terms.control, champion)
        arms = self._arms(terms)
        number = stored.add_experiment(self._db, self._board_id, terms, arms)
        stored.set_champion(self._db, self._board_id, terms.control)
        seen, heard = latest_numbers(self._db)
        counts, pairs = [Counts() for _ in arms], [Pair() for _ in terms.challengers]
        progress = Progress(terms.fraction, terms.ramp, counts, pairs, seen, heard, taken=seen)
        begun = Experiment(
            number, self._board, self._board_id, terms.control, terms, arms, progress
        )
        self._save(begun)
        text = f"Started: {', '.join(terms.challengers)} against {terms.control}."
        self._note("start", text, begun, terms.control, champion)

    def reconcile(self) -> None:
        """Fit a running test to a board whose prompts or champion have changed under it."""
        current = stored.current_experiment(self._db, self._board_id)
        if current is None or current.progress.ended:
            return
        terms, progress = current.terms, current.progress
        if current.champion != terms.control:
            self.stop()
        elif current.arms != self._arms(terms):  # evidence on one wording says nothing of another
            self.start(terms, replacing=True)
            if (progress.fraction, progress.ramp) != (terms.fraction, terms.ramp):
                self.set_fraction(progress.fraction)

    def update(self, most: int | None = None) -> Experiment | None:
        """Take in what has arrived, and act on any verdict."""
        experiment = self._catch_up(most)
        if experiment and _is_due_for_promotion(experiment):
            self._promote(experiment, status_of(experiment).challenger, "automatically")
        return experiment

    def _catch_up(self, most: int | None = None) -> Experiment | None:
        """It promotes nothing, since that would get ahead of whoever is stopping the test."""
        experiment = stored.current_experiment(self._db, self._board_id)
        if experiment is None or experiment.progress.ended:
            return experiment
        before = [pair.verdict for pair in experiment.progress.pairs]
        advance(self._db, experiment, self._now, most)
        self._save(experiment)
        for arm, (was, pair) in enumerate(zip(before, experiment.progress.pairs, strict=True), 1):
            if pair.verdict != was:
                name, cause = experiment.terms.challengers[arm - 1], imbalance(experiment, arm)
                text = f"The test says to {'drop' if pair.verdict == 'keep' else 'promote'} {name}"
                self._note(
                    "verdict", f"{text}, but {cause}." if cause else f"{text}.", experiment, name
                )
        return experiment

    def set_fraction(self, fraction: float) -> None:
        experiment = self._running()
        experiment.progress.fraction = validated({"fraction": fraction}, TestSettings).fraction
        experiment.progress.ramp = False
        self._save(experiment)
        self._note("fraction", f"Challengers now get {float(fraction) * 100:g}%.", experiment)

    def stop(self) -> Event:
        experiment = self._running()
        event = self._note("stop", f"Stopped; {experiment.champion} gets all traffic.", experiment)
        self._end(experiment, "stopped")
        return event

    def promote(self, variant: str | None, force: bool) -> Event:
        experiment = self._catch_up()
        if experiment is None:
            raise self._no_experiment()
        status = status_of(experiment)
        arms = {arm.variant: arm for arm in status.arms[1:]}
        if variant is None and status.verdict != "promote" and len(arms) > 1 and not status.ended:
            raise InputError(f"No challenger has won yet. Name one to promote: {', '.join(arms)}.")
        name = variant or (status.champion if status.champion in arms else status.challenger)
        if name not in arms:
            raise unknown("challenger", name, arms, self._board)
        arm = arms[name]
        if name == experiment.champion and (promotions := self._promotions()):
            return promotions[-1]  # another worker was first
        lost = (
            arm.verdict == "keep" and not arm.proven_better and "the test says to keep the control"
        )
        if not force and (
            cause := arm.blocked or lost or (status.ended and "the experiment has ended")
        ):
            raise InputError(
                f"Not promoting {name}, because {cause}. To override this, use --force."
            )
        how = "on the test's advice" if arm.verdict == "promote" else "by hand, without a verdict"
        return self._promote(experiment, name, "by force" if force else how)

    def rollback(self) -> Event:
        experiment = self._catch_up()
        promotions = self._promotions()
        if not promotions:
            raise InputError(f"{self._board} has no promotion to roll back.")
        undone = promotions[-1]
        stored.set_champion(self._db, self._board_id, str(undone.previous))
        if experiment:
            experiment.champion = str(undone.previous)
            ended = experiment.progress.ended
            self._end(experiment, "rolled back" if ended == "promoted" else ended or "stopped")
        text = f"Rolled back from {undone.variant} to {undone.previous}."
        return self._note("rollback", text, experiment, undone.previous, undone.variant)

    def _promote(self, experiment: Experiment, name: str, how: str) -> Event:
        text = f"Promoted {name} over {experiment.champion}, {how}."
        event = self._note("promote", text, experiment, name, experiment.champion)
        stored.set_champion(self._db, self._board_id, name)
        experiment.champion = name
        self._end(experiment, "promoted")
        return event

    def _champion(self) -> str | None:
        champion = stored.traffic_of(self._db, self._board_id).champion
        return champion.variant.id if champion else None

    def _arms(self, terms: Terms) -> list[int]:
        names = (terms.control, *terms.challengers)
        return [variant_row(self._db, self._board_id, name) for name in names]

    def _promotions(self) -> list[Event]:
        """Those that have not been rolled back, the latest last."""
        standing: list[Event] = []
        for event in stored.events_of(self._db, self._board_id):
            if event.kind == "promote":
                standing.append(event)
            elif event.kind == "rollback":
                standing.pop()
        return standing

    def _refuse_to_discard(self, current: Experiment | None, terms: Terms) -> None:
        if current and not current.progress.ended:
            old, new = asdict(current.terms), asdict(terms)
            changes = ", ".join(f"{k} {old[k]}, not {new[k]}" for k in old if old[k] != new[k])
            raise InputError(
                f"{self._board} already has an experiment, with {changes}. "
                "To discard its evidence and start again, use --replace."
            )

    def _running(self) -> Experiment:
        experiment = self._catch_up()
        if experiment is None or experiment.progress.ended:
            raise self._no_experiment()
        return experiment

    def _no_experiment(self) -> InputError:
        return InputError(f"{self._board} has no experiment running. Start one first.")

    def _end(self, experiment: Experiment, ending: Ending) -> None:
        experiment.progress.ended = ending
        self._save(experiment)

    def _save(self, experiment: Experiment) -> None:
        stored.save_progress(self._db, experiment, odds_now(experiment))

    def _note(
        self,
        kind: Any,
        text: str,
        experiment: Experiment | None,
        variant: str | None = None,
        previous: str | None = None,
    ) -> Event:
        evidence = status_of(experiment).to_dict() if experiment else None
        event = Event(as_datetime(self._now), kind, text, variant, previous, evidence)
        return stored.add_event(self._db, self._board_id, event)


def _decisions(experiment: Experiment) -> object:
    return odds_now(experiment), [pair.verdict for pair in experiment.progress.pairs]


def _is_due_for_promotion(experiment: Experiment) -> bool:
    pairs = experiment.progress.pairs
    if not (experiment.terms.auto_promote and any(pair.verdict == "promote" for pair in pairs)):
        return False
    return not experiment.progress.ended and status_of(experiment).verdict == "promote"
