"""The JSON endpoints and OFREP, on a real server."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest
from openfeature import api as openfeature
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext
from serving import serving

import bakeoff
from bakeoff.records.outcome import Outcome
from bakeoff.records.run import Run, RunCase, RunVariant
from bakeoff.store.database import Database
from bakeoff.store.runs import StoredRun
from bakeoff.web import limits

SETTINGS = """
[boards.tuned]
fraction = 0.3

[[prompts]]
board = "declared"
id = "plain"
prompt = "Answer."
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    (folder / "bakeoff.toml").write_text(SETTINGS)
    return folder / "store.db"


@pytest.fixture(scope="module")
def served(store):
    with serving("--store", store, cwd=store.parent) as running:
        yield running
        assert running.log() == ""


class Client:
    """One board's endpoints. Each call checks its status."""

    def __init__(self, served, name):
        self.http, self.base = served.http, f"/api/boards/{quote(name, safe='')}/"

    def get(self, path, status=200, **query):
        return self.checked(self.http.get(self.base + path, params=query), status)

    def post(self, path, status=200, **body):
        return self.checked(self.http.post(self.base + path, json=body or None), status)

    @staticmethod
    def checked(response, status):
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/json"
        return response.json() if status == 200 else response.json()["error"]


@pytest.fixture
def board(request, store):
    return bakeoff.Board(request.node.name, store)


@pytest.fixture
def api(served, board):
    return Client(served, board.name)


def test_a_request_is_routed_recorded_and_rated(api, board):
    api.post("prompts", id="coder", prompt="Write code.")
    api.post("experiment/start", control="coder", challengers=["architect"], fraction=0.5)
    [variant] = {api.post("route", key="user-7")["variant"] for _ in range(10)}
    assignment = api.post("route", key="user-7")
    api.post("rate", id=assignment["id"], rating=1)
    for _ in range(2):
        recorded = api.post("record", assignment=assignment["id"], success=True, latency_ms=840)
    [outcome] = board.outcomes()
    assert (outcome.id, outcome.variant) == (recorded["id"], variant)
    assert (outcome.score, outcome.rating, outcome.latency_ms) == (1, 1, 840)


def test_sending_again_adds_nothing(api, board):
    outcomes = [{"variant": "a", "score": 0.5, "id": f"o{n}"} for n in range(limits.BATCH)]
    api.post("record", **outcomes[0])
    answers = [api.post("record/batch", outcomes=outcomes) for _ in range(2)]
    assert answers == [{"ids": [each["id"] for each in outcomes]}] * 2
    assert len(board.outcomes()) == limits.BATCH
    assert "1000" in api.post("record/batch", 400, outcomes=[*outcomes, outcomes[0]])


def test_a_batch_is_stored_whole_or_not_at_all(served, api, board):
    good = {"variant": "a", "success": True}
    problem = api.post("record/batch", 400, outcomes=[good, good, {"assignment": "x", "score": 1}])
    assert problem == f"outcomes[2]: {board.name}: unknown assignment 'x' in the store."
    api.get("standings", 404)
    # This board takes the number that the undone one had, and must not get its outcomes.
    other = Client(served, "made-next")
    other.post("record", **good)
    api.post("record", **good)
    assert [each.get("standings")["rows"][0]["outcomes"] for each in (api, other)] == [1, 1]


def test_a_bad_request_spoils_no_other_in_its_group(api, board):
    def send(number):
        is_bad = number % 3 == 0
        outcomes = [{"variant": "a", "score": 1, "id": str(number)}, *[{"variant": "a"}] * is_bad]
        api.post("record/batch", 400 if is_bad else 200, outcomes=outcomes)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(send, range(150)))
    assert {int(each.id) for each in board.outcomes()} == {n for n in range(150) if n % 3}


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ({"variant": "a"}, "Give either `success` or a `score`"),
        ({"success": True}, "Give either a variant or an assignment"),
        ({"variant": "a", "score": 2}, "score"),
        ({"variant": "a", "sucess": True}, "sucess"),
        ({"variant": "a", "score": 1, "at": "soon"}, "must be a time"),
    ],
)
def test_a_wrong_outcome_is_explained(served, body, says):
    assert says in Client(served, "wrong").post("record", 400, **body)


def test_an_experiment_is_managed_from_start_to_rollback(served):
    api = Client(served, "tuned")
    started = api.post(
        "experiment/start", control="a", challengers=["b"], min_samples=5, window="1h"
    )
    assert (started["fraction"], started["terms"]["min_samples"]) == (0.3, 5)
    assert "use --replace" in api.post("experiment/start", 400, control="a", challengers=["c"])
    assert api.post("experiment/fraction", fraction=0.5)["fraction"] == 0.5
    api.post("experiment/stop")
    assert "use --force" in api.post("experiment/promote", 400)
    api.post("experiment/promote", force=True)
    assert api.post("route")["variant"] == api.get("experiment")["champion"] == "b"
    api.post("experiment/rollback")
    assert api.post("route")["variant"] == "a"
    kinds = [event["kind"] for event in api.get("experiment/history")["history"]]
    assert kinds == ["start", "fraction", "stop", "promote", "rollback"]


def test_a_role_picks_its_best_prompt_and_then_the_next(api, board):
    for id in ("long", "short"):
        api.post("prompts?role=backend", id=id, prompt=f"Be {id}.")
    api.post("record?role=backend", variant="short", success=True)
    picks = [api.get("best", role="backend", tried=t) for t in ([], ["short"], ["short", "long"])]
    prompts = [pick["variant"] and pick["variant"]["prompt"] for pick in picks]
    assert prompts == ["Be short.", "Be long.", None]
    assert [each["role"] for each in api.get("prompts")["prompts"]] == ["backend"] * 2
    assert api.get("standings") == board.standings().to_dict()


def test_prompts_in_the_settings_need_no_registering(served):
    api = Client(served, "declared")
    assert [each["id"] for each in api.get("prompts")["prompts"]] == ["plain"]
    assert api.post("route")["prompt"] == "Answer."


@pytest.mark.slow
def test_results_are_those_of_the_commands(served, store, cli):
    cases = [{"id": str(n), "odd": n % 2} for n in range(20)]
    variants = {"odd": lambda case: case["odd"], "all": lambda case: 1}
    bakeoff.Eval("sums", cases=cases, variants=variants, score=lambda out, _: out).run(store=store)
    api = Client(served, "sums")
    for command, answer in {
        "show sums@1 --by odd": Client(served, "sums@1").get("standings", by="odd"),
        "compare odd all sums": api.get("compare", a="odd", b="all"),
    }.items():
        printed = cli(*command.split(), "--store", store, "--format", "json").stdout
        assert answer == json.loads(printed)
    assert [run["cells"] for run in api.get("runs")["runs"]] == [40]
    assert served.http.get("/api/boards").json()["boards"][0]["board"] == "sums"
    assert "holds an eval's runs" in api.post("record", 400, variant="odd", success=True)
    # What the server has kept of one answer changes neither the next nor a later run's.
    assert [len(api.get("standings", **view)["rows"]) for view in ({"top_k": 1}, {})] == [1, 2]
    bakeoff.Eval("sums", cases=cases[:5], variants=variants, score=lambda o, _: o).run(store=store)
    assert api.get("standings")["cases"] == 5


def test_an_unfinished_runs_standings_are_never_stale(served, store):
    run, api = (
        Run("going", "", 0, 1, 1, 1, 1, [RunVariant("v", {})], "", {}),
        Client(served, "going"),
    )
    with Database(store, create=True) as db:
        stored = StoredRun.create(db, run, [RunCase("1", "", "{}", "{}")])
        assert "not run" in api.get("standings")["notes"][0]
        stored.save([(Outcome("v", "1", "unmeasured", error="quota spent"), [])])
        assert "quota spent" in api.get("standings")["notes"][0]


def test_a_name_is_never_a_path(served, store):
    (store.parent / "scores.csv").write_text("variant,case,score\na,1,1\nb,1,0\n")
    (store.parent / "eval.py").write_text("open('ran', 'w')")
    for name in ("scores.csv", "eval.py", "@1"):
        Client(served, name).get("standings", 404)
        Client(served, name).get("compare", 404, a="a", b="b")
    assert not (store.parent / "ran").exists()


def test_names_are_only_text(served):
    name = "<img src=x> 100%41 é"
    api = Client(served, name)
    api.post("record", variant="<script>", success=True)
    standings = api.get("standings")
    assert (standings["board"], standings["rows"][0]["variant"]) == (name, "<script>")


def test_only_so_many_boards_stay_open(served):
    def open_files():
        return len(list(Path(f"/proc/{served.process.pid}/fd").iterdir()))

    if not Path("/proc/self/fd").exists():
        pytest.skip("this system does not list open files in /proc")
    counts = []
    for turn in "ab":
        for number in range(limits.OPEN_BOARDS):
            Client(served, f"many-{turn}{number}").post("record", variant="a", success=True)
        counts.append(open_files())
    assert counts[1] <= counts[0]


def test_openfeatures_own_client_routes(served, api, board):
    role = board.role("backend")
    role.register("old", prompt="Be kind.", model="openai/gpt-5-mini")
    role.register("new")
    role.start_experiment("old", "new", fraction=0.5)
    openfeature.set_provider_and_wait(OFREPProvider(served.url), board.name)
    client = openfeature.get_client(board.name)
    flags = [
        client.get_string_details(role.name, "unset", EvaluationContext(f"user-{n}"))
        for n in range(40)
    ]
    assert {(flag.value, flag.reason) for flag in flags} == {("old", "SPLIT"), ("new", "SPLIT")}
    assert [flag.value for flag in flags] == [role.route(f"user-{n}").variant for n in range(40)]
    assert flags[0].flag_metadata["prompt"] == "Be kind."
    api.post("record", assignment=flags[0].flag_metadata["assignment"], success=True)
    assert [each.variant for each in role.outcomes()] == [flags[0].value]
    missing = client.get_string_details("absent", "unset")
    assert (missing.value, missing.error_code) == ("unset", "FLAG_NOT_FOUND")


def test_bulk_evaluation_routes_only_on_the_boards_that_are_named(served, board):
    board.register("only")
    context = {"targetingKey": "u", "plan": "free", "boards": [board.name, "absent"]}
    answer = served.http.post("/ofrep/v1/evaluate/flags", json={"context": context})
    found, missing = answer.json()["flags"]
    assert (found["value"], found["reason"]) == ("only", "STATIC")
    assert (missing["key"], missing["errorCode"]) == ("absent", "FLAG_NOT_FOUND")


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("/a", "{", "PARSE_ERROR"),
        ("/a", '{"context": {"targetingKey": []}}', "INVALID_CONTEXT"),
        ("", '{"context": {}}', "INVALID_CONTEXT"),
    ],
)
def test_ofrep_errors_have_their_codes(served, path, body, code):
    answer = served.http.post(f"/ofrep/v1/evaluate/flags{path}", content=body)
    assert (answer.status_code, answer.json()["errorCode"]) == (400, code)
