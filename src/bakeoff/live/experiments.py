"""Starting, steering and ending experiments. Each function runs inside a write transaction."""

from typing import Any

from msgspec.structs import asdict, replace

from bakeoff.ranking.experiments import status_of
from bakeoff.ranking.observing import advance, odds_now
from bakeoff.readers.settings import with_window
from bakeoff.records.errors import InputError, unknown
from bakeoff.records.experiment import Ending, Event, Terms
from bakeoff.records.names import checked_name
from bakeoff.records.settings import BoardSettings, TestSettings
from bakeoff.records.times import as_datetime
from bakeoff.records.validation import validated
from bakeoff.store import experiments as stored
from bakeoff.store.assignments import latest_numbers
from bakeoff.store.database import Database
from bakeoff.store.experiments import Counts, Experiment, Pair, Progress
from bakeoff.store.variants import variant_row


def terms_from(
    control: str, challengers: list[str], given: dict[str, Any], defaults: BoardSettings
) -> Terms:
    names = [checked_name("variant name", name) for name in (control, *challengers)]
    if len(set(names)) < len(names) or not challengers:
        raise InputError(
            "An experiment needs a control and a challenger, each a different variant."
        )
    settings = {name: getattr(defaults, name) for name in TestSettings.__struct_fields__}
    settings |= {name: value for name, value in given.items() if value is not None}
    checked = validated(with_window(settings), TestSettings, noun="setting")
    if not 0 < checked.fraction < 1:
        raise InputError(f"fraction must lie between 0 and 1, not {checked.fraction:g}.")
    return Terms(control=control, challengers=challengers, **asdict(checked))


class Lab:
    """The experiments of one board, at one moment."""

    def __init__(self, db: Database, board: str, board_id: int, now: float) -> None:
        self._db, self._board, self._board_id, self._now = db, board, board_id, now

    def is_news(self, terms: Terms, replacing: bool) -> bool:
        """Whether starting with these terms would change anything. It only reads."""
        current = stored.current_experiment(self._db, self._board_id)
        if current is None:
            return True
        if terms in (current.terms, replace(current.terms, fraction=current.progress.fraction)):
            return False
        # A worker that still runs old code must not bring an old experiment back.
        is_old = terms in stored.earlier_terms(self._db, self._board_id)
        return replacing or not (is_old and current.progress.ended)

    def start(self, terms: Terms, replacing: bool) -> None:
        current = self.catch_up()
        if not replacing:
            self._refuse_to_replace(current, terms)
        if current and not current.progress.ended:
            self._end(current, "replaced")
            self._note("stop", "Replaced by a new experiment.", current)
        arms = [
            variant_row(self._db, self._board_id, n) for n in (terms.control, *terms.challengers)
        ]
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
        self._note("start", text, begun, terms.control, current.champion if current else None)

    def restart_if_edited(self) -> None:
        """Evidence about one wording of a variant says nothing of another."""
        current = stored.current_experiment(self._db, self._board_id)
        if current and not current.progress.ended:
            names = (current.terms.control, *current.terms.challengers)
            if current.arms != [variant_row(self._db, self._board_id, name) for name in names]:
                self.start(current.terms, replacing=True)
                if (progress := current.progress).fraction != current.terms.fraction:
                    self.set_fraction(progress.fraction)

    def catch_up(self, most: int | None = None) -> Experiment | None:
        """Take in what has arrived, and act on any verdict."""
        experiment = stored.current_experiment(self._db, self._board_id)
        if experiment is None or experiment.progress.ended:
            return experiment
        before = [pair.verdict for pair in experiment.progress.pairs]
        advance(self._db, experiment, self._now, most)
        self._save(experiment)
        pairs = zip(experiment.terms.challengers, before, experiment.progress.pairs, strict=True)
        for name, was, pair in pairs:
            if pair.verdict != was:
                advice = f"promote {name}" if pair.verdict == "promote" else f"drop {name}"
                self._note("verdict", f"The test says to {advice}.", experiment, name)
        if is_due_for_promotion(experiment):
            self._promote(experiment, status_of(experiment).challenger, "automatically")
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
        experiment = self.catch_up()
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
        if name == experiment.champion:  # another worker was first
            return self._promotions()[-1]
        lost = (
            arm.verdict == "keep" and not arm.proven_better and "the test says to keep the control"
        )
        if not force and (
            cause := arm.blocked or lost or (status.ended and "the experiment has ended")
        ):
            raise InputError(f"Not promoting {name}, because {cause}. To override this, use force.")
        how = "on the test's advice" if arm.verdict == "promote" else "by hand, without a verdict"
        return self._promote(experiment, name, "by force" if force else how)

    def rollback(self) -> Event:
        experiment = self.catch_up()
        promotions = self._promotions()
        if not promotions:
            raise InputError(f"{self._board} has no promotion to roll back.")
        undone = promotions[-1]
        stored.set_champion(self._db, self._board_id, str(undone.previous))
        if experiment:
            experiment.champion = str(undone.previous)
            self._end(experiment, experiment.progress.ended or "stopped")
        text = f"Rolled back from {undone.variant} to {undone.previous}."
        return self._note("rollback", text, experiment, undone.previous, undone.variant)

    def _promote(self, experiment: Experiment, name: str, how: str) -> Event:
        text = f"Promoted {name} over {experiment.champion}, {how}."
        event = self._note("promote", text, experiment, name, experiment.champion)
        stored.set_champion(self._db, self._board_id, name)
        experiment.champion = name
        self._end(experiment, "promoted")
        return event

    def _promotions(self) -> list[Event]:
        """Those that have not been rolled back, the latest last."""
        standing: list[Event] = []
        for event in stored.events_of(self._db, self._board_id):
            if event.kind == "promote":
                standing.append(event)
            elif event.kind == "rollback":
                standing.pop()
        return standing

    def _refuse_to_replace(self, current: Experiment | None, terms: Terms) -> None:
        if current and not current.progress.ended:
            old, new = asdict(current.terms), asdict(terms)
            changes = ", ".join(f"{k} {old[k]}, not {new[k]}" for k in old if old[k] != new[k])
            raise InputError(
                f"{self._board} already has an experiment, with {changes}. "
                "To discard its evidence and start again, use replace."
            )
        promotions = self._promotions()
        champion = stored.traffic_of(self._db, self._board_id).champion
        if promotions and champion and champion.variant.id != terms.control:
            raise InputError(
                f"The champion of {self._board} is {champion.variant.id}, not {terms.control}. "
                "Make it the control, or use replace."
            )

    def _running(self) -> Experiment:
        experiment = self.catch_up()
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


def is_due_for_promotion(experiment: Experiment) -> bool:
    pairs = experiment.progress.pairs
    if not (experiment.terms.auto_promote and any(pair.verdict == "promote" for pair in pairs)):
        return False
    return not experiment.progress.ended and not status_of(experiment).blocked
