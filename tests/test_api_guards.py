"""Who may use the server, from where, and how much."""

import re
import socket
import subprocess
import sys
import time

import httpx
import pytest
from serving import serving

from bakeoff.web import limits
from bakeoff.web.tokens import PASS_SECONDS, Tokens

ADMIN, APP = "admin-0123456789abcdef", "app-0123456789abcdef"
RECORD, OUTCOME = "/api/boards/b/record", {"variant": "a", "success": True}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def unlocked(tmp_path_factory):
    with serving(cwd=tmp_path_factory.mktemp("unlocked")) as served:
        yield served


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    (folder / "token").write_text(f"{APP}\n")
    with serving("--app-token-file", "token", cwd=folder, env={"BAKEOFF_ADMIN_TOKEN": ADMIN}) as s:
        yield s
        assert s.log() == ""


def test_it_binds_to_loopback(unlocked):
    assert unlocked.url.startswith("http://127.0.0.1:")
    assert unlocked.http.get("/health").json() == {"status": "ok"}


def test_another_address_needs_a_token(cli):
    assert "needs a token" in cli("serve", "--host", "0.0.0.0", "--port", 0, code=2).stderr


def test_a_weak_token_is_refused_and_not_printed(cli, monkeypatch):
    monkeypatch.setenv("BAKEOFF_APP_TOKEN", "hunter2")
    done = cli("serve", "--port", 0, code=2)
    assert "BAKEOFF_APP_TOKEN: a token is 16" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.slow
def test_a_port_in_use_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1], code=2)
    assert "Choose another --host or --port" in done.stderr


def test_a_missing_extra_is_one_line():
    code = "import sys; sys.modules['litestar'] = None; from bakeoff.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "serve"], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert (done.returncode, line.endswith("pip install '.[web]'")) == (2, True)


def test_each_endpoint_asks_for_its_rights(locked):
    paths = locked.http.get("/api/openapi.json", headers=bearer(APP)).json()["paths"]
    endpoints = [("get", "/"), *((method, path) for path in paths for method in paths[path])]

    def allowed(headers, refusal):
        return {
            path.removeprefix("/api/boards/{board}")
            for method, path in endpoints
            if locked.http.request(method, re.sub("{.*}", "x", path), headers=headers).status_code
            != refusal
        }

    for headers in (
        {},
        {"authorization": "Bearer"},
        bearer(ADMIN[:-1]),
        {"cookie": f"bakeoff={ADMIN}"},
    ):
        assert allowed(headers, 401) == {"/health"}
    for headers in (bearer(APP), {"x-api-key": APP}):
        assert allowed(headers, 403) == {
            *("/health", "/route", "/record", "/record/batch", "/rate", "/best"),
            *("/ofrep/v1/evaluate/flags", "/ofrep/v1/evaluate/flags/{key}"),
        }
    assert allowed(bearer(ADMIN), 401) == allowed(bearer(ADMIN), 403) == allowed({}, None)


@pytest.mark.parametrize(
    "path", ["b%2Fstandings%2F/route", "b/route%2F..%2Fstandings", "b/standings?x=/route"]
)
def test_a_path_that_only_resembles_an_apps_is_the_admins(locked, path):
    assert locked.http.get(f"/api/boards/{path}", headers=bearer(APP)).status_code == 403


def test_a_token_is_never_sent_back(locked):
    answer = locked.http.post(RECORD, json={"assignment": APP, "score": 1}, headers=bearer(APP))
    assert "[redacted]" in answer.text


def test_a_browser_signs_in_with_the_admin_token(locked):
    with httpx.Client(base_url=locked.url, trust_env=False) as browser:
        form = browser.get('/boards/b?tab="><i>')
        assert (form.status_code, 'type="password"' in form.text) == (401, True)
        assert "<i>" not in form.text
        for token in (APP, "", "é"):
            assert browser.post("/api/sign-in", data={"token": token}).status_code == 401
        assert not browser.cookies
        for asked, led_to in {"/b?x=1": "/b?x=1", "//x.test": "/", "/\\x.test": "/"}.items():
            signed = browser.post("/api/sign-in", data={"token": ADMIN, "next": asked})
            assert (signed.status_code, signed.headers["location"]) == (303, led_to)
        cookie = signed.headers["set-cookie"]
        assert {"httponly", "samesite=strict"} <= set(cookie.lower().split("; "))
        assert ADMIN not in cookie
        for origin, status in {locked.url: 200, "http://127.0.0.1:1": 403}.items():
            answer = browser.post(RECORD, json=OUTCOME, headers={"origin": origin})
            assert answer.status_code == status


def test_a_pass_ends_with_its_time_or_its_token(monkeypatch):
    tokens = Tokens(ADMIN)
    given, later = tokens.new_pass(), time.time() + PASS_SECONDS + 1
    assert tokens.honours(given)
    assert not tokens.honours(f"9{given}")
    assert not Tokens(ADMIN + "2").honours(given)
    assert not Tokens(app=APP).honours(Tokens(app=APP).new_pass())
    monkeypatch.setattr(time, "time", lambda: later)
    assert not tokens.honours(given)


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://other.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"},
        {"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"},
        {"host": "rebound.test", "origin": "http://rebound.test"},
        {"host": "127.0.0.1.rebound.test"},
        {"host": "localhost.rebound.test:80"},
    ],
    ids=str,
)
def test_other_origins_and_rebound_names_can_neither_read_nor_write(unlocked, headers):
    answers = [
        unlocked.http.post("/api/boards/foreign/record", json=OUTCOME, headers=headers),
        unlocked.http.options(RECORD, headers=headers),
        *(unlocked.http.get(path, headers=headers) for path in ("/", "/api/boards")),
    ]
    assert [answer.status_code for answer in answers] == [403] * 4
    assert not any("access-control-allow-origin" in answer.headers for answer in answers)
    assert unlocked.http.get("/api/boards/foreign/standings").status_code == 404


def test_local_names_and_links_from_elsewhere_work(unlocked):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    for headers in (link, {"host": "localhost:9"}, {"host": "[::1]:9"}):
        assert unlocked.http.get("/api/boards", headers=headers).status_code == 200
    assert unlocked.http.post(RECORD, json=OUTCOME, headers=link).status_code == 403


@pytest.mark.parametrize("path", ["/", "/health", "/api/absent"])
def test_every_answer_allows_only_its_own_scripts(unlocked, locked, path):
    for served in (unlocked, locked):
        headers = served.http.get(path).headers
        policy = headers["content-security-policy"].split("; ")
        assert {"script-src 'self'", "frame-ancestors 'none'"} <= set(policy)
        assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("sent", [bytes, lambda body: iter([body])], ids=["whole", "chunked"])
def test_a_body_has_a_limit(unlocked, sent):
    body = b'{"variant": "a", "success": true}'.ljust(limits.BODY_BYTES)
    assert unlocked.http.post(RECORD, content=sent(body)).status_code == 200
    assert unlocked.http.post(RECORD, content=sent(body + b" ")).status_code == 413


def test_nesting_has_a_limit_that_strings_do_not_count_towards(unlocked):
    deep = unlocked.http.post(RECORD, content=b"[" * 100_000)
    assert (deep.status_code, deep.json()) == (400, {"error": "JSON nests at most 32 deep."})
    assert unlocked.http.post(RECORD, json={"variant": "a", "error": '"[' * 99}).status_code == 200


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"null", b'{"variant": "\xff"}', b'"\\ud800"'])
def test_a_malformed_body_is_a_bad_request(unlocked, body):
    assert unlocked.http.post(RECORD, content=body).status_code == 400
