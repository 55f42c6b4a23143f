"""Outages: what is waited out, what is tried again, and what stops a variant."""

import asyncio
import errno
import json
import socket
import threading
import time
import urllib.request
from collections import Counter
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from model_server import completion
from test_backends import local, message, run, tokens

import bakeoff
from bakeoff import Model


def error(status, text="no", headers=None, **fields):
    return status, {"error": {"message": text, **fields}}, headers or {}


def at_first(server, *replies):
    """The server gives these replies, and then echoes."""
    left = list(replies)
    server.answer = lambda asked: left.pop(0) if left else asked.prompt


@pytest.fixture
def closed_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.mark.parametrize(
    "reply",
    [
        *map(error, (408, 409, 429, 500, 502, 503, 529)),
        error(400, headers={"x-should-retry": "true"}),
        error(402, headers={"retry-after": "0.001"}),
        error(429, headers={"retry-after": "soon"}),
        error(429, headers={"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}),
        error(200, code=502),
        error(200, code=429),
        error(200, type="overloaded_error"),
        {"choices": [{"message": {"content": "par"}, "error": {"code": 502, "message": "no"}}]},
        completion("par", ending="error"),
        None,
        (200, b'{"choi', {"content-length": 99, "connection": "close"}),
        *((200, body, {}) for body in (b"<html>\xff", b"", b"null", b"[]", b"{}", b"[" * 10**5)),
        completion({"text": "q0"}),
    ],
)
def test_an_outage_is_tried_again(server, reply):
    at_first(server, reply)
    ran = run(local(server))
    assert [attempt.status for attempt in ran.attempts] == ["unmeasured", "ok"]
    assert (ran.row.score, len(server.asked)) == (1, 2)


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("wrong", "ok"),
        (error(400, code="context_length_exceeded"), "failed"),
        (error(400, "input length and `max_tokens` exceed context limit"), "failed"),
        (error(500, type="exceed_context_size_error"), "failed"),
        (error(200, code="context_length_exceeded"), "failed"),
        (error(403, "m requires moderation. Your input was flagged", code=403), "failed"),
        (error(400, code="content_filter"), "failed"),
        (error(403, "Your account has been flagged"), "unmeasured"),
        (error(400, "Unsupported value: temperature"), "unmeasured"),
        (error(429, "Request too large for m on tokens per min (TPM)"), "unmeasured"),
        (error(429, headers={"retry-after": "3600"}), "unmeasured"),
        (error(500, headers={"x-should-retry": "false"}), "unmeasured"),
        ((200, b" " * 999, {"content-length": 2**30}), "unmeasured"),
    ],
)
def test_nothing_else_gets_a_second_chance(server, reply, status):
    at_first(server, reply)
    assert [attempt.status for attempt in run(local(server)).attempts] == [status]
    assert len(server.asked) == 1


@pytest.mark.parametrize(("retries", "status", "calls"), [(3, 503, 4), (3, 429, 8), (0, 429, 1)])
def test_a_lasting_outage_is_unmeasured_and_not_zero(server, retries, status, calls):
    server.answer = lambda asked: error(status, "try later")
    ran = run(local(server), options={"retries": retries, "retry_delay": 0.0001})
    assert (ran.row.unmeasured, ran.row.failed, ran.row.score) == (1, 0, None)
    assert len(server.asked) == calls
    assert "try later" in ran.notes


def test_every_attempt_keeps_its_cost(server):
    at_first(server, completion("par", ending="error"), {"usage": tokens(10, 2), "choices": 5})
    row = run(local(server, price=(1e5, 1e6))).row
    assert (row.score, row.input_tokens, row.cost_usd, row.cost_is_lower_bound) == (1, 30, 9, False)


@pytest.mark.parametrize(("reply", "is_lower_bound"), [(None, True), (error(429), False)])
def test_a_lost_reply_may_have_been_charged(server, reply, is_lower_bound):
    at_first(server, reply)
    row = run(local(server, price=(1e5, 1e6))).row
    assert (row.cost_usd, row.cost_is_lower_bound) == (3, is_lower_bound)


def test_passing_the_timeout_is_a_failure(server):
    over = threading.Event()
    server.answer = lambda asked: over.wait(30) and None
    ran = run(local(server), timeout=0.05)
    over.set()
    assert (ran.row.failed, ran.row.cost_usd, len(ran.attempts)) == (1, None, 1)
    assert "timed out after 0.05 s" in ran.notes


def test_an_endless_reply_is_dropped(server):
    server.answer = lambda asked: "x" * (33 * 2**20)
    assert "larger than 32 MB" in run(local(server)).notes


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("limit", "wait"),
    [
        (lambda: error(429, headers={"Retry-After": "0.2"}), 0.2),
        (lambda: error(503, headers={"Retry-After": "0.2"}), 0.2),
        (lambda: error(429, headers={"retry-after-ms": "200", "retry-after": "3600"}), 0.2),
        (lambda: (429, [error(429, details=[{"retryDelay": "0.2s"}])[1]], {}), 0.2),
        slow(lambda: error(429, headers={"Retry-After": "2"}), 2),
        slow(lambda: error(429, headers={"Retry-After": formatdate(time.time() + 2, 0, True)}), 1),
        slow(
            lambda: error(429, headers={"Retry-After": time.asctime(time.gmtime(time.time() + 2))}),
            1,
        ),
    ],
)
def test_retry_after_is_waited_out_outside_the_latency(server, limit, wait):
    times = []

    def answer(asked):
        times.append(time.perf_counter())
        return limit() if len(times) == 1 else asked.prompt

    server.answer = answer
    row = run(local(server), on_attempt=lambda attempt: times.append(time.perf_counter())).row
    limited, _, asked_again, answered = times
    assert row.score == 1
    assert asked_again - limited >= wait * 0.9
    # The wait and the latency are disjoint parts of the same span, however slow the machine.
    assert wait * 0.9 + row.latency_ms_mean / 1000 <= answered - limited


def test_retry_after_holds_back_the_other_cells(server):
    times = []

    def answer(asked):
        times.append(time.perf_counter())
        return error(429, headers={"retry-after": "0.2"}) if len(times) == 1 else asked.prompt

    server.answer = answer
    assert run(local(server), cases=2, concurrency=1, options={"retries": 0}).row.unmeasured == 1
    assert times[1] - times[0] >= 0.19


@pytest.mark.parametrize("headers", [{}, {"retry-after": "0"}, {"retry-after-ms": "5"}])
def test_concurrency_falls_to_what_the_server_allows(server, headers):
    slots = threading.Semaphore(3)

    def answer(asked):
        if not slots.acquire(blocking=False):
            return error(429, headers=headers)
        time.sleep(0.005)
        slots.release()
        return asked.prompt

    server.answer = answer
    row = run(local(server), cases=150, concurrency=32).row
    assert (row.successes, row.unmeasured) == (150, 0)
    assert len(server.asked) < 300


def test_a_limit_that_lets_some_calls_through_loses_no_cell(server):
    limited = error(429, headers={"retry-after-ms": "1"})

    def answer(asked):
        # By bad luck alone, one cell could meet the limit on all of its 25 tries.
        is_last = sum(each.prompt == asked.prompt for each in server.asked) == 25
        return limited if len(server.asked) % 3 and not is_last else asked.prompt

    server.answer = answer
    assert run(local(server), cases=80).row.successes == 80


def test_many_brief_limits_in_a_row_lose_no_cell(server):
    at_first(server, *[error(429, headers={"retry-after-ms": "1"})] * 20)
    assert run(local(server), cases=10).row.successes == 10


@pytest.mark.parametrize("headers", [{}, {"retry-after-ms": "1"}])
@pytest.mark.parametrize("answers", [0, 20])
def test_a_limit_that_never_lifts_is_not_waited_out_by_every_cell(server, answers, headers):
    limited = error(429, headers=headers)
    server.answer = lambda asked: limited if len(server.asked) > answers else asked.prompt
    ran = run(local(server), cases=200, options={"retry_delay": 0.0001})
    assert ran.row.unmeasured >= 180
    assert len(server.asked) < answers + 150
    assert "rate limited" in ran.notes


def test_a_model_that_works_gets_the_whole_concurrency(server):
    together = threading.Barrier(24, timeout=30)

    def answer(asked):
        if asked.prompt != "q0":
            together.wait()
        return asked.prompt

    server.answer = answer
    assert run(local(server), cases=25, concurrency=24).row.successes == 25


@pytest.mark.parametrize(
    "spent",
    [
        error(429, type="insufficient_quota"),
        error(429, code="project_spend_limit_exceeded"),
        error(429, details={"error_code": "enforced_spend_limit_reached"}),
        error(429, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]),
        error(400, "You have reached your specified API usage limits."),
        error(402),
        error(200, code="insufficient_quota"),
    ],
)
def test_a_spent_quota_stops_that_provider_alone(server, monkeypatch, spent):
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    monkeypatch.setenv("OLLAMA_BASE_URL", server.url)
    server.answer = lambda asked: asked.prompt if asked.model == "c" else spent
    ran = run("vllm/a", "vllm/b", "ollama/c", cases=5, concurrency=1)
    assert Counter(asked.model for asked in server.asked) == {"a": 1, "c": 5}
    assert (ran.rows["vllm/b"].unmeasured, ran.rows["ollama/c"].successes) == (5, 5)
    assert "the quota is spent" in ran.notes
    assert ran.standings.verdict.kind == "incomplete"


@pytest.mark.parametrize(
    "reply",
    [error(404), error(429, details=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}])],
)
def test_trouble_with_one_model_spares_the_providers_others(server, reply):
    server.answer = lambda asked: reply if asked.model == "a" else asked.prompt
    rows = run(local(server, "a"), local(server, "b"), cases=5, concurrency=1).rows
    assert (rows["a"].unmeasured, rows["b"].successes, len(server.asked)) == (5, 5, 6)


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("m", error(401), "key was refused"),
        ("m", (400, [error(400, "API key not valid.")[1]], {}), "key was refused"),
        ("anthropic/m", error(200, type="authentication_error"), "key was refused"),
        ("m", error(404), "unknown model"),
        ("m", error(400, "m is not a valid model ID"), "unknown model"),
        ("m", error(403, code="model_not_found"), "unknown model"),
        ("m", error(500, "model m not found"), "unknown model"),
        ("m", error(400, "Unsupported value: temperature"), "Unsupported value"),
        ("m", (307, b"", {"location": "/elsewhere"}), "redirects are not followed"),
        ("m", completion("", usage=tokens(0, 0)), "empty replies"),
        ("m", completion("\n", usage=tokens(10, 0)), "empty replies"),
        ("m", completion(None, usage={}), "empty replies"),
        ("m", completion("", ending="length", usage=tokens(0, 0)), "empty replies"),
        ("m", {"choices": []}, "empty replies"),
        ("anthropic/m", message(output_tokens=0), "empty replies"),
    ],
)
def test_a_variant_that_cannot_work_stops_early_with_the_cause(server, name, reply, cause):
    server.answer = lambda asked: reply
    ran = run(local(server, name), cases=100, concurrency=64)
    assert len(server.asked) <= 8
    assert (ran.row.unmeasured, ran.row.failed) == (100, 0)
    assert cause in ran.notes


def test_a_few_odd_cases_do_not_stop_a_variant_that_has_answered(server):
    at_first(server, "q0", *[completion("", usage=tokens(10, 0))] * 10)
    row = run(local(server), cases=20, concurrency=1).row
    assert (row.successes, row.unmeasured) == (10, 10)


def test_a_server_that_is_down_is_named(closed_url):
    ran = run(Model("m", base_url=closed_url), cases=30)
    assert ran.row.unmeasured == 30
    assert f"cannot connect to {closed_url}" in ran.notes


def test_a_failed_handshake_is_an_outage(server):
    ran = run(Model("m", base_url=server.url.replace("http", "https")))
    assert (ran.row.unmeasured, server.asked) == (1, [])


@pytest.mark.slow
def test_the_command_says_why_it_stopped_and_resumes(server, cli):
    server.answer = lambda asked: error(401, "Incorrect key")
    Path("eval.py").write_text(
        "import bakeoff\n"
        "e = bakeoff.Eval('t', [{'q': str(n)} for n in range(50)], prompt='{{q}}',"
        f" models=[bakeoff.Model('m', {server.url!r})], score=bakeoff.scorers.exact('q'))"
    )
    assert "Stopped m: the key was refused" in cli("run", "eval.py", code=3).stderr
    at_first(server)
    [row] = json.loads(cli("run", "eval.py", "--resume", "--format", "json").stdout)["rows"]
    assert row["successes"] == 50


def shaped(name, text="no", base=Exception, **fields):
    """An exception as some client library shapes it."""
    return type(name, (base,), fields)(text)


def caused(outer, cause):
    outer.__cause__ = cause
    return outer


def broken(self):
    raise RuntimeError("not set")


def response(status, **fields):
    return SimpleNamespace(status_code=status, **fields)


def raising(problem):
    """Runs a function that raises once, and returns the statuses of its attempts."""
    left = [problem]

    def function(case):
        if left:
            raise left.pop()
        return case["q"]

    return [attempt.status for attempt in run(variants={"f": function}).attempts]


@pytest.mark.parametrize(
    "problem",
    [
        ConnectionResetError(),
        socket.gaierror(),
        OSError(errno.ENETUNREACH, "Network is unreachable"),
        aiohttp.ServerDisconnectedError(),
        shaped("ConnectError"),
        shaped("ReadTimeout"),
        shaped("APIConnectionError", response=property(broken)),
        shaped("RateLimitError", status_code=429, headers=[("a", "b")]),
        shaped("HTTPStatusError", response=response(408)),
        shaped("HTTPError", base=OSError, response=response(503, headers={"Retry-After": 0})),
        shaped("ClientError", response={"ResponseMetadata": {"HTTPStatusCode": 503}}),
        caused(RuntimeError("wrapped"), ConnectionError()),
        ExceptionGroup("tasks", [ConnectionError(), shaped("ServerError", code=500)]),
        bakeoff.Outage("mine"),
    ],
)
def test_an_outage_inside_a_function_is_tried_again(problem):
    assert raising(problem) == ["unmeasured", "ok"]


@pytest.mark.parametrize(
    "problem",
    [
        ValueError("HTTP 503 connection error"),
        FileNotFoundError(errno.ENOENT, "missing"),
        TimeoutError(),
        shaped("BadRequestError", status_code=400),
        shaped("HTTPError", response=response(404)),
        shaped("Unprintable", __str__=broken, status=property(broken)),
        ExceptionGroup("tasks", [ConnectionError(), KeyError("bug")]),
    ],
    ids=lambda problem: type(problem).__name__,
)
def test_any_other_exception_is_the_functions_failure(problem):
    assert raising(problem) == ["failed"]


@pytest.mark.parametrize(
    "problem",
    [
        shaped("AuthenticationError", status_code=401),
        shaped("HTTPError", response=response(429, text='{"type": "insufficient_quota"}')),
    ],
)
def test_a_bad_key_or_spent_quota_inside_a_function_is_not_tried_again(problem):
    assert raising(problem) == ["unmeasured"]


def with_urllib(url, timeout):
    def function(case):
        with urllib.request.urlopen(url, b'{"model": "m"}', timeout):
            return case["q"]

    return function


def with_aiohttp(url, timeout):
    async def function(case):
        limit = aiohttp.ClientTimeout(timeout)
        async with aiohttp.ClientSession(timeout=limit, raise_for_status=True) as session:
            await session.post(url, json={"model": "m"})
        return case["q"]

    return function


@pytest.mark.parametrize("client", [with_urllib, with_aiohttp])
def test_the_errors_of_real_clients_are_told_apart(server, closed_url, client):
    def outcome(answer, url=server.url, timeout=30):
        server.answer = answer
        return run(variants={"f": client(url, timeout)}, options={"retries": 0}).attempts[0].status

    over = threading.Event()
    assert outcome(lambda asked: error(429)) == "unmeasured"
    assert outcome(lambda asked: error(503)) == "unmeasured"
    assert outcome(lambda asked: error(422)) == "failed"
    assert outcome(lambda asked: None) == "unmeasured"
    assert outcome(None, closed_url) == "unmeasured"
    assert outcome(lambda asked: over.wait(30) and None, timeout=0.02) == "unmeasured"
    over.set()


def test_a_functions_own_deadline_is_its_failure():
    async def function(case):
        await asyncio.wait_for(asyncio.Event().wait(), 0.001)

    assert run(variants={"f": function}).row.failed == 1
