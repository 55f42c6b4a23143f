"""Routing in an experiment, its counts and verdict, and promotion."""

import json
import random
import tempfile
from collections import Counter
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_live_simulations import Clock

from bakeoff import Board, InputError
from bakeoff.stats.sequential import Evidence


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def board(clock):
    return Board("support", seed=1, clock=clock)


def serve(board, requests, **scores):
    assignments = []
    for _ in range(requests):
        assignments.append(board.route())
        board.record(assignments[-1], score=scores[assignments[-1].variant])
    return assignments


def split(board, requests=100):
    return Counter(board.route().variant for _ in range(requests))


def totals(board, *fields):
    arms = board.experiment().arms
    return tuple(sum(getattr(arm, field) for arm in arms) for field in fields)


def win(board, control="a", challenger="b", **terms):
    board.start_experiment(control, challenger, fraction=0.5, **terms)
    serve(board, 170, **{control: 0, challenger: 1})


def test_the_check_values_of_the_e_process():
    evidence = Evidence()
    for observation in [(1, 0.5, 1), (0, 0.5, 0), (1, 0.25, 0), (0, 0.25, 1)]:
        evidence.observe(*observation, threshold=0.1)
    assert evidence.better == pytest.approx(1.04575625, abs=1e-8)
    assert evidence.not_enough == pytest.approx(0.92549693, abs=1e-8)


def test_the_check_values_through_a_board(board):
    # The check needs the draws b, a, b, a.
    for seed in range(1000):
        drawing = Board("support", seed=seed, clock=Clock())
        drawing.start_experiment("a", "b", fraction=0.5, restart=True)
        assignments = [drawing.route(), drawing.route()]
        drawing.set_fraction(0.25)
        assignments += [drawing.route(), drawing.route()]
        if [each.variant for each in assignments] == list("baba"):
            break
    assert [each.probability for each in assignments] == [0.5, 0.5, 0.25, 0.75]
    for assignment, score in reversed(list(zip(assignments, (1, 0, 0, 1), strict=True))):
        board.record(assignment, score=score)
    arm = board.experiment().arms[1]
    assert (arm.evidence, arm.evidence_against) == pytest.approx((1.04575625, 0.92549693), abs=1e-8)


def test_the_defaults(board):
    board.start_experiment("a", "b")
    status = board.experiment()
    terms = status.terms
    assert (terms.fraction, terms.min_samples, terms.threshold) == (0.1, 50, 0.1)
    assert (terms.window, terms.missing, terms.metric) == (3600, 0, "success")
    assert (status.verdict, status.lift, status.evidence) == ("collecting", None, pytest.approx(1))
    assert status.traffic_needed >= 500
    assignments = [board.route() for _ in range(1000)]
    assert len({each.id for each in assignments}) == 1000
    assert {(each.variant, each.probability) for each in assignments} == {("a", 0.9), ("b", 0.1)}
    assert 70 < sum(each.variant == "b" for each in assignments) < 130


@pytest.mark.parametrize(
    ("terms", "named"),
    [
        ({"fraction": 0}, "fraction"),
        ({"fraction": 1.5}, "fraction"),
        ({"threshold": 0}, "threshold"),
        ({"min_samples": 0}, "min_samples"),
        ({"window": "1 hour"}, "window must be seconds, or like 30m"),
        ({"missing": 2}, "missing"),
        ({"metric": "speed"}, "metric"),
        ({"treshold": 0.1}, "Did you mean 'threshold'"),
        ({"challenger": "a"}, "different variant"),
        ({"challenger": None}, "a challenger"),
        ({"challenger": 7}, "variant name"),
        ({"control": None}, "Name a control"),
    ],
)
def test_bad_terms_are_refused(board, terms, named):
    with pytest.raises(InputError, match=named):
        board.start_experiment(**{"control": "a", "challenger": "b"} | terms)


def test_starting_again_changes_nothing_at_any_stage(board, clock):
    def restart_worker():
        before = board.history()
        for control in ("a", None):
            Board("support", clock=clock).start_experiment(control, "b", fraction=0.5)
        return board.history() == before

    win(board)
    assert board.experiment().verdict == "promote"
    assert restart_worker()
    board.set_fraction(0.2)
    assert restart_worker()
    board.promote()
    assert restart_worker()
    board.reset()
    assert restart_worker()
    assert set(split(board)) == {"b"}


def test_other_settings_need_replace(board):
    win(board)
    with pytest.raises(InputError, match=r"threshold 0\.1, not 0\.2.*replace"):
        board.start_experiment("a", "b", fraction=0.5, threshold=0.2)
    assert totals(board, "observations") == (170,)
    stale = board.route()
    board.start_experiment("a", "b", fraction=0.5, threshold=0.2, replace=True)
    board.record(stale, success=True)
    assert totals(board, "units", "observations") == (0, 0)


def test_a_verdict_is_advice_until_promoted_and_can_be_rolled_back(board):
    win(board)
    status = board.experiment()
    assert (status.verdict, status.champion, status.proven_better) == ("promote", "a", True)
    assert status.lift > 0.5 and status.evidence >= 20 and status.p_value <= 0.05
    assert set(split(board)) == {"a", "b"}
    event = board.promote()
    assert (event.variant, event.previous, event.evidence["verdict"]) == ("b", "a", "promote")
    assert board.promote() == event
    serve(board, 300, b=0)
    assert set(split(Board("support"))) == {"b"}
    board.rollback()
    assert set(split(Board("support"))) == {"a"}
    assert board.experiment().ended == "rolled back"
    assert [each.kind for each in board.history()] == ["start", "verdict", "promote", "rollback"]
    with pytest.raises(InputError, match="no promotion"):
        board.rollback()


def test_a_promoted_champion_changes_only_by_an_event(board):
    win(board)
    board.promote()
    with pytest.raises(InputError, match="The champion of support is b"):
        board.start_experiment("a", "c")
    board.start_experiment("a", "c", replace=True)
    assert [(e.kind, e.variant) for e in board.history()[-2:]] == [("promote", "a"), ("start", "a")]
    assert [board.rollback().variant, board.rollback().variant] == ["b", "a"]


def test_auto_promote_needs_nobody_to_look(board):
    win(board, auto_promote=True)
    assert board.champion() == "b"
    assert board.history()[-1].evidence["evidence"] >= 20


def test_a_stop_gets_in_before_an_automatic_promotion(board):
    board.start_experiment("a", "b", fraction=0.5, auto_promote=True)
    for assignment in [board.route() for _ in range(150)]:
        board.record(assignment, success=assignment.variant == "b")
    board.stop_experiment()
    assert (board.experiment().ended, set(split(board))) == ("stopped", {"a"})


def test_keep_returns_all_traffic_to_the_control_before_min_samples(board, clock):
    board.start_experiment("a", "b", fraction=0.5, min_samples=1000)
    key = next(key for key in map(str, range(99)) if board.route(key).variant == "b")
    clock.now += 3601
    assignments = serve(board, 150, a=0.8, b=0)
    assert {each.variant for each in assignments[-50:]} == {board.route(key).variant} == {"a"}
    assert (board.experiment().verdict, board.experiment().fraction) == ("keep", 0)
    with pytest.raises(InputError, match="keep the control"):
        board.promote()
    assert board.promote(force=True).variant == board.champion() == "b"


def test_min_samples_delays_promotion(board):
    win(board, min_samples=120)
    status = board.experiment()
    assert (status.verdict, status.proven_better) == ("collecting", True)
    assert "by hand" in status.text
    serve(board, 120, a=0, b=1)
    assert board.experiment().verdict == "promote"


def test_promotion_by_hand_is_allowed_while_collecting(board):
    board.start_experiment("a", "b")
    assert "without a verdict" in board.promote().text


def test_a_control_near_the_ceiling_gets_a_warning(board):
    board.start_experiment("a", "b")
    serve(board, 40, a=1, b=1)
    assert "lower threshold" in board.experiment().notes[0]


def test_several_challengers_share_the_fraction_and_the_error_rate(board):
    board.start_experiment("a", ["bad", "good"], fraction=0.6)
    status = board.experiment()
    assert ([arm.share for arm in status.arms], status.evidence_needed) == ([0.4, 0.3, 0.3], 40)
    with pytest.raises(InputError, match="Name one"):
        board.promote()
    serve(board, 400, a=0.5, bad=0, good=1)
    status = board.experiment()
    assert [(arm.verdict, arm.share) for arm in status.arms[1:]] == [("keep", 0), ("promote", 0.3)]
    assert board.promote().variant == "good"


def test_a_ramp_follows_the_challengers_observations(board):
    board.start_experiment("a", "b", ramp=True)
    shares = {}
    while (arm := board.experiment().arms[1]).observations < 30:
        shares[arm.observations] = arm.share
        serve(board, 1, a=0.3, b=0.6)
    assert [shares[n] for n in (0, 9, 10, 24, 25)] == [0.1, 0.1, 0.25, 0.25, 0.5]


def test_the_traffic_needed_allows_for_the_ramp(board):
    needed = []
    for terms in ({"fraction": 0.5}, {"ramp": True}, {"fraction": 0.1}):
        board.start_experiment("a", "b", replace=True, **terms)
        needed.append(board.experiment().traffic_needed)
    assert needed[0] <= needed[1] < needed[2] / 2


def test_the_traffic_needed_leaves_out_users_who_have_come_already(board):
    board.start_experiment("a", "b", fraction=0.5, threshold=0.3)
    needed = board.experiment().traffic_needed
    for user in range(40):
        board.route(user)
    assert board.experiment().traffic_needed == needed - 40
    for user in range(needed + 1):
        board.route(user)
    assert "may be enough" in board.experiment().text


def test_the_fraction_changes_mid_test_and_zero_pauses(board):
    board.start_experiment("a", "b", fraction=0.5)
    key = next(key for key in map(str, range(99)) if board.route(key).variant == "b")
    before = totals(board, "units")
    board.set_fraction(0)
    assert set(split(board)) == {board.route(key).variant} == {"a"}
    assert totals(board, "units") == before
    assert board.experiment().text.startswith("Paused: a gets all new traffic")
    board.set_fraction(0.01)
    assert board.route(key).variant == "b"
    with pytest.raises(InputError, match="fraction"):
        board.set_fraction(2)


def test_a_key_is_sticky_and_counts_once_as_its_mean(board, clock):
    board.start_experiment("a", "b", fraction=0.5, window="10m")
    other = Board("support", clock=clock)
    assignments = [each.route("user-7") for each in (board, other, board, other)]
    assert len({each.variant for each in assignments}) == 1
    assert len({each.id for each in assignments}) == 4
    for assignment, score in zip(assignments, (1, 1, 1, 0), strict=True):
        other.record(assignment=assignment.id, score=score)
    assert totals(board, "units", "queued", "observations") == (1, 1, 0)
    clock.now += 601
    later = board.route("user-7")
    board.record(later, score=0)
    [arm] = [arm for arm in board.experiment().arms if arm.units]
    assert (arm.variant, arm.units, arm.observations, arm.mean) == (later.variant, 1, 1, 0.75)
    assert [outcome.session for outcome in board.outcomes()] == ["user-7"] * 5


def test_any_key_but_an_empty_one_is_taken(board):
    board.start_experiment("a", "b", fraction=0.5)
    for key in (0, "x" * 5000, "\ud800", "名前"):
        assert {board.route(key).reason for _ in range(2)} == {"experiment"}
    assert totals(board, "units") == (4,)
    with pytest.raises(InputError, match="key"):
        board.route("")


def test_observations_wait_their_turn_and_take_missing_at_the_deadline(board, clock):
    board.start_experiment("a", "b", fraction=0.5, missing=0.25)
    first, second = board.route(), board.route()
    board.record(second, success=True)
    assert totals(board, "observations", "pending", "queued", "missing") == (0, 1, 1, 0)
    clock.now += 3601
    board.record(first, success=True)
    assert totals(board, "observations", "pending", "queued", "missing") == (2, 0, 0, 1)
    assert sum(arm.observations * (arm.mean or 0) for arm in board.experiment().arms) == 1.25
    assert len(board.outcomes()) == 2


def test_an_assignment_has_one_outcome(board):
    board.start_experiment("a", "b")
    assignment = board.route()
    assert board.record(assignment, success=True, id="mine") == "mine"
    board.record(assignment, success=False)
    board.rate("mine", -1)
    assert [(outcome.score, outcome.rating) for outcome in board.outcomes()] == [(1, -1)]
    assert totals(board, "observations") == (1,)
    for uid, holder in ((assignment.id[:-8] + "0" * 8, board), (assignment.id, Board("other"))):
        with pytest.raises(InputError, match="unknown assignment"):
            holder.record(assignment=uid, success=True)


def test_a_rating_test_takes_thumbs_before_or_after_the_outcome(board, clock):
    board.start_experiment("a", "b", fraction=0.5, metric="rating")
    for number in range(200):
        assignment = board.route()
        steps = [lambda a: board.record(a, success=a.variant == "a")]
        if assignment.variant == "b":
            steps.insert(number % 2, lambda a: board.rate(a.id, 1))
        for step in steps:
            step(assignment)
    assert board.experiment().verdict == "collecting"
    clock.now += 3601
    status = board.experiment()
    assert (status.verdict, [arm.mean for arm in status.arms]) == ("promote", [0, 1])
    assert {(o.variant, o.rating) for o in board.outcomes()} == {("a", None), ("b", 1)}


def lose_a_share_of_the_controls_outcomes(board, units):
    board.start_experiment("a", "b", fraction=0.5, auto_promote=True)
    chance = random.Random(0)
    for _ in range(units):
        assignment = board.route()
        if assignment.variant == "b" or chance.random() < 45 / 55:
            board.record(assignment, success=chance.random() < 0.7)


@pytest.mark.slow
@pytest.mark.parametrize(("wait", "state"), [(0, "pending"), (3601, "missing")])
def test_outcomes_split_55_45_block_promotion(board, clock, wait, state):
    lose_a_share_of_the_controls_outcomes(board, 10_000)
    clock.now += wait
    status = board.experiment()
    assert (status.champion, status.proven_better) == ("a", False)
    assert status.verdict != "promote"
    assert "outcomes are lopsided" in status.blocked and state in status.blocked
    with pytest.raises(InputError, match="lopsided"):
        board.promote()


def test_a_verdict_is_withheld_once_its_data_turns_lopsided(board, clock):
    win(board)
    for assignment in [board.route() for _ in range(200)]:
        if assignment.variant == "b":
            board.record(assignment, success=True)
    clock.now += 3601
    status = board.experiment()
    assert (status.verdict, "blocked" in status.text) == ("collecting", True)


def test_undoing_a_reset_does_not_revive_a_test_against_a_former_champion(board):
    win(board)
    board.promote()
    board.start_experiment(challenger="c", fraction=0.5)
    board.reset()
    board.rollback()
    board.undo_reset()
    assert set(split(board)) == {"a"}


def test_the_commands_and_python_give_one_account(cli):
    board = Board("support", seed=1)
    start = ["experiment", "start", "support", "--control", "a", "--challenger", "b"]
    cli(*start, "--fraction", 0.5, "--window", "30m")
    assert "replace" in cli(*start, code=2).stderr
    serve(board, 170, a=0, b=1)
    uid, _ = cli("route", "support").stdout.split()
    cli("record", "support", "--assignment", uid, "--success")
    shown = json.loads(cli("show", "--format", "json").stdout)["experiment"]
    status = json.loads(cli("experiment", "status", "--format", "json").stdout)
    assert status == shown == board.experiment().to_dict()
    assert totals(board, "observations") == (171,)
    table = cli("experiment", "fraction", "support", 0.25).stdout
    assert all(word in table for word in ("Promote b", "Pending", "Missing", "Lift", "25.0%"))
    cli("experiment", "promote", "support")
    cli("experiment", "rollback", "support")
    assert "no experiment running" in cli("experiment", "stop", "support", code=2).stderr
    history = json.loads(cli("experiment", "history", "--format", "json").stdout)["history"]
    assert [event["kind"] for event in history[-2:]] == ["promote", "rollback"]
    assert history[-2]["evidence"]["evidence"] == status["evidence"]


PICK = st.integers(0, 50)
STEPS = st.one_of(
    st.tuples(st.just("route"), st.sampled_from([None, None, "k1", "k2", "k3"])),
    st.tuples(st.just("route"), st.none()),
    st.tuples(st.just("record"), PICK, st.sampled_from([0, 0.5, 1])),
    st.tuples(st.just("rate"), PICK, st.sampled_from([-1, 0, 1])),
    st.tuples(st.just("wait"), st.sampled_from([0.5, 2, 5, 11])),
    st.tuples(st.sampled_from(["look", "reset and undo", "noise"])),
)


def recount(units, now, name):
    """What the status should say of one arm, from the definitions alone."""
    counts, values, is_waiting = Counter(), [], False
    for unit in units:
        answers = list(unit["answers"].values())
        is_waiting |= now <= unit["deadline"] and (unit["key"] is not None or not answers)
        if unit["variant"] == name and is_waiting:
            counts["queued" if answers else "pending"] += 1
        elif unit["variant"] == name:
            counts["missing"] += not answers
            values.append(fmean(answers) if answers else 0.25)
    mean = pytest.approx(fmean(values)) if values else None
    return len(values), counts["pending"], counts["queued"], counts["missing"], mean


@settings(max_examples=50, deadline=None, database=None, derandomize=True)
@given(st.sampled_from(["success", "rating"]), st.lists(STEPS, min_size=20, max_size=60))
def test_counts_equal_a_recount_in_any_order_of_events(metric, steps):
    with tempfile.TemporaryDirectory() as folder:
        clock, units, routed, recorded, ratings = Clock(), [], [], set(), {}
        board, noise = (Board(name, folder, seed=0, clock=clock) for name in ("x", "noise"))
        terms = {"fraction": 0.5, "window": 10, "missing": 0.25, "threshold": 0.001}
        for each in (board, noise):
            each.start_experiment("a", "b", metric=metric, **terms)

        def answer(assignment, unit, value):
            is_first = assignment.id not in unit["answers"]
            if clock.now <= unit["deadline"] and (is_first or unit["key"]):
                unit["answers"][assignment.id] = value

        for kind, *args in steps:
            if kind == "route":
                assignment = board.route(*args)
                unit = next((u for u in units if args[0] and u["key"] == args[0]), None)
                if unit is None:
                    unit = {"key": args[0], "variant": assignment.variant, "answers": {}}
                    units.append(unit)
                    unit["deadline"] = clock.now + 10
                assert (assignment.variant, assignment.reason) == (unit["variant"], "experiment")
                routed.append((assignment, unit))
            elif kind == "record" and routed:
                assignment, unit = routed[args[0] % len(routed)]
                board.record(assignment, score=args[1])
                if metric == "success" and assignment.id not in recorded:
                    answer(assignment, unit, args[1])
                recorded.add(assignment.id)
            elif kind == "rate" and routed:
                assignment, unit = routed[args[0] % len(routed)]
                board.rate(assignment, args[1])
                ratings[assignment.id] = args[1]
                if metric == "rating":
                    answer(assignment, unit, args[1] == 1)
            elif kind == "wait":
                clock.now += args[0]
            elif kind == "look":
                board.set_fraction(0.5)  # which also saves the progress so far
            elif kind == "reset and undo":
                board.reset()
                board.undo_reset()
            elif kind == "noise":
                noise.record(noise.route(), success=True, rating=1)
            for arm in board.experiment().arms:
                found = arm.observations, arm.pending, arm.queued, arm.missing, arm.mean
                assert found == recount(units, clock.now, arm.variant)
        assert {o.id: o.rating for o in board.outcomes()} == {i: ratings.get(i) for i in recorded}
        assert board.standings().rows == board.standings(since=0).rows
