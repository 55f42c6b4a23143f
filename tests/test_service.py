"""An HTTP service as a variant."""

import json
from pathlib import Path

import pytest
from sandboxed import cells

import bakeoff

CASE = {"id": "a", "question": 'Say "hi"\n{{x}}', "count": 2, "expected": "hi"}


def service_eval(url, body="{{question}}", **settings):
    variants = {"bot": bakeoff.Service(url, body, **settings)}
    return bakeoff.Eval("bots", [CASE], variants=variants, score=bakeoff.scorers.exact())


def test_the_body_is_filled_and_the_answer_found(server, monkeypatch):
    monkeypatch.setenv("BOT_PASS", key := "made-up-key-of-the-bot")
    server.answer = lambda _: {"data": [{"text": "hi"}], "usage": {"usd": 0.5}}
    body = {"q": "Q: {{question}}", "n": "{{count}}", "fixed": [True]}
    settings = {"answer": "data.0.text", "cost_usd": "usage.usd", "api_key_env": "BOT_PASS"}
    [cell] = cells(service_eval(server.url, body, **settings))
    [asked] = server.asked
    assert asked.body == {"q": f"Q: {CASE['question']}", "n": 2, "fixed": [True]}
    assert asked.headers["authorization"] == f"Bearer {key}"
    assert (cell["score"], cell["cost_usd"], cell["input_tokens"]) == (1, 0.5, None)


@pytest.mark.parametrize(
    ("reply", "status", "error"),
    [
        ({"other": 1}, "failed", "nothing at 'text'"),
        ((200, b"<html>", {}), "failed", "nothing at 'text'"),
        ((422, {"detail": "too vague"}, {}), "failed", "too vague"),
        ((503, {}, {}), "unmeasured", "HTTP 503"),
        ((401, {}, {}), "unmeasured", "the key was refused"),
        ((307, {}, {"location": "/elsewhere"}), "unmeasured", "redirects are not followed"),
        (None, "unmeasured", "no whole reply"),
    ],
)
def test_failures_and_outages_are_told_apart(reply, status, error, server):
    server.answer = lambda _: reply
    [cell] = cells(service_eval(server.url, answer="text"))
    assert (cell["status"], len(server.asked)) == (status, 1)
    assert error in cell["error"]


def test_a_key_in_a_header_is_not_stored(server):
    server.answer = lambda asked: (401, {"error": f"no {asked.headers['authorization']}"}, {})
    [cell] = cells(service_eval(server.url, headers={"Authorization": "Bearer made-up-header"}))
    assert cell["error"].endswith("no Bearer [redacted]")


def test_resume_calls_again_only_if_the_service_changed(server):
    server.answer = lambda _: (200, b"hi", {})
    for resume, body, count in ((False, "a", 1), (True, "a", 1), (True, "b", 2)):
        assert service_eval(server.url, body).run(resume=resume).rows[0].score == 1
        assert len(server.asked) == count


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"body": "{{qestion}}"}, "Did you mean 'question'"),
        ({"api_key_env": "UNSET"}, "set UNSET"),
        ({"key_header": "x-key"}, "needs `api_key_env`"),
        ({"answer": 0}, "`answer` must be text"),
        ({"headers": {"x-count": 1}}, "'x-count' must be text"),
        ({"headers": {"x-name": "two\nlines"}}, "'x-name'.*cannot be sent"),
        ({"url": "http://127.0.0.1:port/"}, "must look like"),
    ],
)
def test_mistakes_are_refused_before_any_call(settings, message, server):
    with pytest.raises(bakeoff.InputError, match=message):
        service_eval(**{"url": server.url} | settings).run()
    assert server.asked == []


def test_a_service_can_be_declared_in_yaml(cli, server):
    server.answer = lambda asked: {"text": asked.body["q"]}
    Path("eval.yaml").write_text(
        "cases: [{expected: hi}]\nscore: exact\nvariants:\n"
        f"  bot: {{url: '{server.url}', body: {{q: '{{{{expected}}}}'}}, answer: text}}"
    )
    assert json.loads(cli("run", "eval.yaml", "--format", "json").stdout)["rows"][0]["score"] == 1
