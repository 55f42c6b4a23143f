"""Prompts by role, bakeoff.toml, and taking an eval's winner live."""

import json
from collections import Counter
from pathlib import Path

import pytest
from test_live_simulations import Clock

import bakeoff
from bakeoff import Board, InputError


@pytest.fixture
def board():
    return Board("app", seed=0, clock=Clock())


@pytest.fixture
def role(board):
    role = board.role("backend")
    role.register("backend-default", prompt="Be right.")
    role.register("brief", name="Brief", prompt="Be brief.")
    return role


def fill(board, variant, wins, total):
    for number in range(total):
        board.record(variant, success=number < wins, latency_ms=100)


def trials(board):
    return {row.variant: row.outcomes for row in board.standings().rows}


def configure(text):
    Path("bakeoff.toml").write_text(text)


def test_roles_and_look_up(board, role):
    generic = board.role("").register("plain", prompt="Help.")
    assert (generic.role, board.role("").name) == ("generic", "app/generic")
    assert board.roles() == ["backend", "generic"]
    assert [each.id for each in board.variants()] == ["backend-default", "brief", "plain"]
    brief = board.variant("brief")
    assert (brief.name, brief.role, brief.prompt) == ("Brief", "backend", "Be brief.")
    assert role.variant("plain") == generic
    board.rate(board.record(brief, success=True), 1)
    assert [(each.variant, each.rating) for each in role.outcomes()] == [("brief", 1)]
    assert list(board.standings().to_dict()) == ["board", "roles"]
    with pytest.raises(InputError, match="Did you mean 'brief'"):
        board.variant("breif")
    for ask in (board.role("new").best, board.role("new").route):
        with pytest.raises(InputError, match="Register one"):
            ask()


def test_an_empty_prompt_inherits_the_default_and_follows_its_edits(role):
    assert role.register("cheap", model="small").prompt == "Be right."
    fill(role, "cheap", 1, 1)
    role.register("backend-default", prompt="Be sure.")
    assert (role.variant("cheap").prompt, trials(role)["cheap"]) == ("Be sure.", 0)


def test_starters_keep_what_exists(board):
    role = board.role("docs")
    role.register("mine", prompt="Mine.", default=True)
    role.register("docs-concise", prompt="Edited.")
    added = board.register_starters()
    assert len(added) == len({each.prompt for each in added}) == 36
    assert (role.best().id, role.variant("docs-concise").prompt) == ("mine", "Edited.")
    kinds = ("default", "concise", "methodical", "defensive")
    assert [each.id for each in board.role("").variants()] == [f"generic-{k}" for k in kinds]


def test_only_new_wording_starts_a_fresh_record(role):
    fill(role, "brief", 20, 20)
    role.register("brief", name="Terse", prompt="Be brief.")
    role.register("brief", default=True)
    assert trials(role)["brief"] == 20
    picked, routed = role.best(), role.route(policy="wilson")
    role.register("brief", prompt="Be very brief.")
    role.record(picked, success=True)
    role.record(routed, success=True)
    assert (trials(role)["brief"], len(role.outcomes("brief"))) == (0, 22)
    assert role.route(policy="champion").prompt == "Be very brief."
    role.register("brief", prompt="Be brief.")
    assert trials(role)["brief"] == 22


@pytest.mark.parametrize("during_a_reset", [False, True])
def test_an_edit_restarts_a_test_of_that_prompt(role, during_a_reset):
    role.start_experiment(challenger=role.variant("brief"), fraction=0.5)
    role.set_fraction(0.4)
    role.record(role.route(), success=True)
    role.register("bystander", prompt="Other.")
    assert sum(arm.observations for arm in role.experiment().arms) == 1
    if during_a_reset:
        role.reset()
    role.register("brief", prompt="Be very brief.")
    if during_a_reset:
        role.undo_reset()
    status = role.experiment()
    assert (status.fraction, sum(arm.units for arm in status.arms)) == (0.4, 0)
    assert {role.route().prompt for _ in range(40)} == {"Be right.", "Be very brief."}


def test_testing_an_unregistered_prompt_is_logged(role, caplog):
    role.start_experiment(challenger="breif")
    assert "not registered, so without a prompt: breif" in caplog.text


def test_best_and_next_best(role):
    role.register("a-lucky", prompt="Guess.")
    assert role.best().id == "backend-default"
    fill(role, "a-lucky", 2, 2)
    fill(role, "brief", 16, 20)
    fill(role, "stray", 50, 50)
    tried = []
    while variant := role.next_best(*tried):
        tried.append(variant)
    assert [each.id for each in tried] == ["brief", "a-lucky", "backend-default"]
    assert role.next_best(role.route(policy="wilson")).id == "a-lucky"
    standings = role.standings()
    row = standings.rows[1]
    assert (standings.rank_by, row.variant, row.latency_ms_mean) == ("wilson", "brief", 100)
    assert (row.outcomes, row.successes, row.failures, row.success_rate) == (20, 16, 4, 0.8)
    assert row.wilson == pytest.approx(0.6216, abs=1e-4)
    for part in ("Trials", "Successes", "Failures", "Win rate", "Latency", "never picked: stray"):
        assert part in str(standings)


def test_an_untried_prompt_precedes_one_that_has_only_ever_failed(role):
    fill(role, "backend-default", 0, 10)
    assert role.best().id == role.standings().verdict.variant == "brief"


def test_a_role_explores_unless_told_not_to(role):
    role.register("poor", prompt="Guess.")
    fill(role, "poor", 1, 100)
    routed = [role.route() for _ in range(100)]
    assert {(each.variant, each.reason) for each in routed} == {
        ("backend-default", "thompson"),
        ("brief", "thompson"),
    }
    assert all(0 < each.probability < 1 for each in routed)
    assert len({role.route("user-7").variant for _ in range(40)}) == 1
    assert role.route(policy="wilson").variant == "poor"
    assert Board("app/backend", policy="champion").route().variant == "backend-default"
    with pytest.raises(InputError, match="policy"):
        role.route(policy="greedy")


def test_after_an_experiment_a_role_serves_its_champion(role):
    role.start_experiment(challenger="brief")
    role.promote()
    fill(role, "backend-default", 50, 50)
    assert Counter(role.route().prompt for _ in range(50)) == {"Be brief.": 50}


def test_the_prompt_commands(cli):
    Path("p.txt").write_text("From a file.")
    cli("prompts", "add", "app", "--role", "docs", "--starters")
    cli("prompts", "add", "app/docs", "mine", "--prompt-file", "p.txt")
    cli("prompts", "add", "app/docs", "mine", "--default")
    [found] = json.loads(cli("prompts", "list", "app", "mine", "--format", "json").stdout)[
        "prompts"
    ]
    assert (found["role"], found["prompt"], found["default"]) == ("docs", "From a file.", True)
    assert cli("prompts", "best", "app/docs").stdout == "mine\n"
    tried = ["--tried", "mine,docs-concise"]
    assert cli("prompts", "best", "app", "--role", "docs", *tried).stdout == "docs-default\n"
    Board("app/docs").record("mine", success=True, id="r1")
    assert "r1" in cli("cases", "app/docs", "--format", "json").stdout


def test_a_newcomer_takes_no_traffic_from_a_variant_that_was_never_registered(board):
    board.record("old", success=True)
    board.register("new", prompt="Be new.")
    assert (board.route().variant, board.best().id) == ("old", "old")
    assert (board.next_best("old").id, board.register("bare").prompt) == ("new", "")
    board.register("old", prompt="Be old.")
    assert (board.route().prompt, board.variant("bare").prompt) == ("Be old.", "Be old.")


def test_a_start_that_is_refused_leaves_no_challenger_behind(cli, role):
    variants = {"wrong": lambda case: 0, "right": lambda case: 1}
    cases = [{"id": number} for number in range(20)]
    bakeoff.Eval("offline", cases=cases, variants=variants, score=lambda output, case: output).run()
    before = role.variants()
    start = ("experiment", "start", role.name, "--from-eval", "offline", "--fraction")
    assert "fraction" in cli(*start, "10", code=2).stderr
    assert role.variants() == before
    assert cli(*start, "0.1").stderr == ""
    assert role.experiment().challenger == "right"
    assert "--restart" in cli(*start, "0.1").stderr
    assert (
        "Did you mean 'right'"
        in cli("prompts", "best", role.name, "--tried", "rigt", code=2).stderr
    )


def test_an_evals_winner_goes_live_in_one_command(cli, server):
    server.answer = lambda asked: "yes" if "carefully" in str(asked.body) else "no"
    careful = [
        {"role": "system", "content": "Read carefully."},
        {"role": "user", "content": "{{q}}"},
    ]
    bakeoff.Eval(
        "offline",
        cases=[{"q": str(number)} for number in range(20)],
        prompts={"plain": "{{q}}", "careful": careful},
        models=[bakeoff.Model("tiny", base_url=server.url, temperature=0.5)],
        score=lambda output, case: output == "yes",
    ).run()
    board, winner = Board("app", seed=0), bakeoff.show("offline").verdict.variant
    for _ in range(2):
        cli("experiment", "start", "app", "--control", "old", "--from-eval", "offline")
    assert [event.kind for event in board.history()] == ["start"]
    routed = {each.variant: each for each in (board.route() for _ in range(100))}
    live = routed[winner]
    assert (live.prompt, live.model, live.messages) == ("Read carefully.", "tiny", careful)
    assert (live.model_settings["temperature"], routed["old"].prompt) == (0.5, "")
    assert board.role("docs").register_from_eval("offline", id="next").model == "tiny"
    with pytest.raises(InputError, match="unknown variant"):
        board.register_from_eval("offline", "nope")


def test_settings_narrow_from_the_file_to_the_call(monkeypatch):
    configure(
        'fraction = 0.2\nmin_samples = 7\nthreshold = 0.3\nwindow = "2h"\n'
        '[boards.app]\nmin_samples = 8\n[boards."app/"]\nthreshold = 0.4\n'
    )
    Path("deep").mkdir()
    monkeypatch.chdir("deep")

    def terms(board, **given):
        board.start_experiment("a", "b", **given)
        found = board.experiment().terms
        return found.fraction, found.min_samples, found.threshold, found.window

    assert terms(Board("other")) == (0.2, 7, 0.3, 7200)
    assert terms(Board("app").role("")) == (0.2, 8, 0.4, 7200)
    assert terms(Board("app", fraction=0.5), window=60) == (0.5, 8, 0.3, 60)


def test_prompts_can_be_declared_in_the_file(cli):
    entry = '[[prompts]]\nboard = "app"\nrole = "docs"\nid = "{}"\n{}\n'.format
    configure(entry("one", 'prompt = "One."') + entry("two", 'prompt = "Two."\ndefault = true'))
    assert cli("prompts", "best", "app/docs").stdout == "two\n"
    configure(entry("one", "") + entry("two", 'prompt = "Three."'))
    assert Board("app").variant("one").prompt == "Three."


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("fraction = ", "line 1|end of document"),
        ("fraction = 2", "fraction must be"),
        ("fractoin = 0.2", "Did you mean 'fraction'"),
        ('enabled = "perhaps"', "enabled must be true or false"),
        ("[weights]\nspeed = 1", "speed"),
        ("[weights]\nsuccess = 0\nrating = 0\ntokens = 0", "weights must not all be 0"),
        ("boards = 3", r"\[boards.NAME\]"),
        ("[boards.other]\nthreshold = 0", r"\[boards.other\]: threshold"),
        ('[[boards.app.prompts]]\nid = "a"', r"as \[\[prompts\]\]"),
        ('[[prompts]]\nid = "a"', "needs a `board`"),
        ('[[prompts]]\nboard = "app"\nid = "a"\npromt = "x"', "Did you mean 'prompt'"),
        ('[[prompts]]\nboard = "app"\nid = "a"\n' * 2, "'a' twice"),
    ],
)
def test_a_fault_in_the_file_is_named(text, problem):
    configure(text)
    with pytest.raises(InputError, match=rf"bakeoff\.toml.*({problem})"):
        Board("app")


def test_disabled_records_nothing_and_serves_the_champion(role):
    board = Board("app")
    board.start_experiment("a", "b")
    board.promote()
    board.start_experiment("b", "c", fraction=0.9)
    configure("enabled = false")
    off = Board("app")
    routed = [off.route(key) for key in range(30)]
    assert {(each.variant, each.reason) for each in routed} == {("b", "disabled")}
    assert {off.role("backend").route().variant for _ in range(30)} == {"backend-default"}
    off.rate(off.record(routed[0], success=True), 1)
    off.record("b", success=True)
    assert (board.outcomes(), sum(arm.units for arm in board.experiment().arms)) == ([], 0)
    with pytest.raises(InputError, match="score"):
        off.record("b", score=2)


def offline(server, wording):
    server.answer = lambda asked: "yes" if "carefully" in str(asked.body) else "no"
    cases = [{"q": str(number), "expected": "yes"} for number in range(20)]
    prompts = {"old": "Answer {{q}}", "new": wording}
    models = [bakeoff.Model("tiny", base_url=server.url)]
    score = bakeoff.scorers.exact()
    bakeoff.Eval("offline", cases, prompts=prompts, models=models, score=score).run(quiet=True)


def test_a_champion_is_not_reworded_or_unseated_by_starting_again(cli, server):
    offline(server, "Read carefully.")
    start = ("experiment", "start", "app", "--from-eval", "offline")
    cli(*start, "--control", "tiny:old")
    assert Board("app").variant("tiny:old").prompt == "Answer {{q}}"
    Board("app").promote()
    assert "--replace" in cli(*start, "--restart", code=2).stderr
    offline(server, "Read carefully, but untested.")
    assert "would reword tiny:new" in cli(*start, code=2).stderr
    assert {Board("app").route().prompt for _ in range(20)} == {"Read carefully."}
    cli("prompts", "add", "app", "newer", "--from-eval", "offline")
    cli("experiment", "start", "app", "--challenger", "newer,third")
    terms = Board("app").experiment().terms
    assert (terms.control, terms.challengers) == ("tiny:new", ["newer", "third"])


def test_a_control_from_elsewhere_never_inherits_its_challengers_prompt(cli, server):
    offline(server, "Read carefully.")
    done = cli("experiment", "start", "app", "--control", "current", "--from-eval", "offline")
    assert "current takes no prompt" in done.stderr
    assert Board("app").register("current", model="small").prompt == ""


def test_a_role_may_be_named_apart_and_an_empty_board_says_what_there_is(cli):
    Board("agents").role("docs").register("brief", prompt="Be brief.")
    assignment, variant = cli("route", "agents", "--role", "docs").stdout.split()
    cli("record", "agents", "--role", "docs", variant, "--success")
    cli("rate", "agents", assignment, "-1", "--role", "docs")
    assert len(Board("agents/docs").outcomes("brief")) == 1
    assert "roles: agents/docs" in cli("route", "agents", code=2).stderr
    assert "Did you mean 'agents'" in cli("route", "agnts", code=2).stderr
