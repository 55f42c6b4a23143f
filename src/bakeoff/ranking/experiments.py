"""An experiment's status: the one account that the CLI shows and that promotion rests on."""

from bakeoff.ranking.observing import advance, imbalance, level, odds_now, unanswered
from bakeoff.records.experiment import Arm, Decision, ExperimentStatus
from bakeoff.records.numbers import percent, points, roughly
from bakeoff.stats.sequential import BETA
from bakeoff.store.database import Database
from bakeoff.store.experiments import Experiment, current_experiment


def status_now(db: Database, board_id: int, now: float) -> ExperimentStatus | None:
    """With everything that has arrived taken in. It writes nothing."""
    experiment = current_experiment(db, board_id)
    if experiment is None:
        return None
    advance(db, experiment, now)
    return status_of(experiment)


def status_of(experiment: Experiment) -> ExperimentStatus:
    terms, progress = experiment.terms, experiment.progress
    names = [terms.control, *terms.challengers]
    shares = odds_now(experiment) or [float(name == experiment.champion) for name in names]
    arms = [
        Arm(
            variant=name,
            share=share,
            units=counts.units,
            observations=counts.observed,
            missing=counts.missing,
            pending=counts.pending,
            queued=counts.answered - (counts.observed - counts.missing),
            mean=counts.total / counts.observed if counts.observed else None,
        )
        for name, share, counts in zip(names, shares, progress.counts, strict=True)
    ]
    for place in range(1, len(arms)):
        _judge(experiment, place, arms[0], arms[place])
    leader = max(arms[1:], key=_promise)
    verdict: Decision = leader.verdict or "collecting"
    status = ExperimentStatus(
        board=experiment.board,
        verdict=verdict,
        text="",
        ended=progress.ended,
        champion=experiment.champion,
        control=terms.control,
        challenger=leader.variant,
        lift=leader.lift,
        evidence=leader.evidence or 0,
        evidence_needed=1 / level(experiment),
        evidence_against_needed=1 / BETA,
        p_value=leader.p_value or 0,
        proven_better=leader.proven_better,
        blocked=leader.blocked,
        traffic_needed=leader.traffic_needed,
        fraction=round(sum(shares[1:]), 9),
        arms=arms,
        terms=terms,
        notes=_notes(arms, terms.threshold),
    )
    status.text = _sentence(status)
    return status


def _judge(experiment: Experiment, place: int, control: Arm, arm: Arm) -> None:
    pair, terms = experiment.progress.pairs[place - 1], experiment.terms
    evidence = pair.evidence
    if arm.observations and control.observations and evidence.lift is not None:
        arm.lift = max(min(evidence.lift, 1), -1)  # a weighted estimate can overshoot
    arm.evidence, arm.evidence_against = evidence.better, evidence.not_enough
    arm.p_value = min(1, 1 / evidence.peak)
    arm.blocked = imbalance(experiment, place)
    if pair.verdict == "collecting" and not arm.blocked:
        arm.blocked = unanswered(experiment, place)
    # Apps act on "promote", so it is withheld for as long as the data behind it is in doubt.
    arm.verdict = "collecting" if arm.blocked and pair.verdict == "promote" else pair.verdict
    arm.proven_better = evidence.peak >= 1 / level(experiment) and not arm.blocked
    if pair.verdict == "collecting" and arm.share and control.share and not arm.blocked:
        odds = odds_now(experiment, ramp=()) or []  # most of what is to come is past the ramp
        together = odds[place] + odds[0]
        needed = evidence.observations_needed(
            odds[place] / together, terms.threshold, level(experiment)
        )
        floors = [
            (terms.min_samples - each.observations) / share
            for each, share in ((arm, odds[place]), (control, odds[0]))
        ]
        is_ahead = arm.lift is None or arm.lift > 0
        unobserved = sum(each.units - each.observed for each in experiment.progress.counts)
        more = max([needed / together, *(floors if is_ahead else [])]) - unobserved
        arm.traffic_needed = roughly(more) if more > 0 else 0


def _promise(arm: Arm) -> tuple[int, float]:
    if arm.verdict == "promote":
        return 2, arm.lift or 0
    return arm.verdict == "collecting", arm.evidence or 0


def _sentence(status: ExperimentStatus) -> str:
    control, challenger = status.control, status.challenger
    lift, bar = f"{points(status.lift)} points", f"{status.terms.threshold * 100:g} points"
    if status.ended:
        return f"The experiment has ended ({status.ended}); {status.champion} gets all traffic."
    if status.blocked and status.verdict != "keep":
        return f"Promotion of {challenger} is blocked, because {status.blocked}."
    if status.verdict == "promote":
        return f"Promote {challenger}: it is better than {control}, by an estimated {lift}."
    proven = f" It is proven better, by an estimated {lift}: you may promote it by hand."
    proven = proven if status.proven_better else ""
    if status.verdict == "keep":
        rivals = f"{challenger} is not" if len(status.arms) == 2 else "no challenger is"
        return f"Keep {control}: {rivals} {bar} better.{proven.replace('It', challenger, 1)}"
    if alone := next((arm.variant for arm in status.arms if arm.share == 1), None):
        return f"Paused: {alone} gets all new traffic, so change the fraction to go on.{proven}"
    so_far = "cannot be compared yet" if status.lift is None else f"is at {lift} so far"
    more = ""
    if status.traffic_needed:
        more = f"; a verdict needs roughly {status.traffic_needed:,} more requests or users"
    elif status.traffic_needed == 0:
        more = "; what is pending or queued may be enough for a verdict"
    return f"Collecting: {challenger} {so_far}{more}.{proven}"


def _notes(arms: list[Arm], threshold: float) -> list[str]:
    control, notes = arms[0], []
    if control.mean is not None and control.observations >= 20 and control.mean > 1 - threshold:
        notes.append(
            f"{control.variant} is at {percent(control.mean)}, so no challenger can be "
            f"{threshold * 100:g} points better. Start again with a lower threshold."
        )
    if any(arm.queued for arm in arms):
        notes.append("Queued units count once their own window, and every earlier unit, is done.")
    if any(arm.verdict == "promote" for arm in arms):
        notes.append("The lift at the moment of a promotion tends to overstate the true one.")
    return notes
