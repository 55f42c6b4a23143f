"""What is sent to a model, and what is made of its reply: text, tokens and cost."""

import datetime

import pytest
from genai_prices import Usage, calc_price
from model_server import completion

import bakeoff
from bakeoff import Model


def run(*models, cases=1, options=None, **declared):
    """Runs an eval that an echo passes. Returns the first row, all rows, and every attempt."""
    attempts = []
    fields = {
        "prompt": "{{q}}" if models else None,
        "score": bakeoff.scorers.exact("q"),
        "on_attempt": attempts.append,
        "runner_options": {"retry_delay": 0.001} | (options or {}),
    }
    rows = [{"id": f"c{n}", "q": f"q{n}"} for n in range(cases)]
    standings = bakeoff.Eval("t", rows, models=models, **fields | declared).run(quiet=True)
    return Ran(standings, attempts)


class Ran:
    def __init__(self, standings, attempts):
        self.standings, self.attempts = standings, attempts
        self.row = standings.rows[0]
        self.rows = {row.variant: row for row in standings.rows}
        self.notes = " ".join(standings.notes)


def local(server, name="m", **settings):
    return Model(name, base_url=server.url, **settings)


def message(*blocks, ending="end_turn", **usage):
    """An Anthropic reply."""
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usage = {"input_tokens": 10, "output_tokens": 2} | usage
    return {"type": "message", "content": content, "stop_reason": ending, "usage": usage}


@pytest.mark.parametrize(
    ("model", "variable", "sent", "limit"),
    [
        ("openai/gpt-5-mini", "OPENAI", "gpt-5-mini", "max_completion_tokens"),
        ("gemini/gemini-2.5-flash", "GEMINI", "gemini-2.5-flash", "max_tokens"),
        ("openrouter/openai/gpt-5", "OPENROUTER", "openai/gpt-5", "max_tokens"),
        ("ollama/qwen3:8b", "OLLAMA", "qwen3:8b", "max_tokens"),
        ("ollama/gpt-4-alias", "OLLAMA", "gpt-4-alias", "max_tokens"),
        ("vllm/openai/gpt-oss-20b", "VLLM", "openai/gpt-oss-20b", "max_tokens"),
        ("llama.cpp/m", "LLAMACPP", "m", "max_tokens"),
    ],
)
def test_each_preset_sends_its_dialect(server, monkeypatch, model, variable, sent, limit):
    monkeypatch.setenv(f"{variable}_BASE_URL", server.url + "/")
    monkeypatch.setenv(f"{variable}_API_KEY", "preset-key-0001")
    ran = run(Model(model, max_tokens=7, temperature=0), system="Be brief.")
    [asked] = server.asked
    assert ran.row.score == 1
    assert asked.path == "/v1/chat/completions"
    assert asked.headers["authorization"] == "Bearer preset-key-0001"
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "q0"}]
    assert asked.body == {"model": sent, "messages": messages, limit: 7, "temperature": 0}


@pytest.mark.parametrize(
    ("name", "limit"), [("org/m", "max_tokens"), ("o3", "max_completion_tokens")]
)
def test_a_base_url_takes_any_name_and_extra_params(server, name, limit):
    run(local(server, name, max_tokens=7, params={"top_p": 0.5}))
    [asked] = server.asked
    assert asked.body == {"model": name, "messages": asked.body["messages"], limit: 7, "top_p": 0.5}


@pytest.mark.parametrize("path", ["", "/v1", "/v1/messages"])
def test_anthropic_gets_its_headers_a_limit_and_a_top_level_system(server, monkeypatch, path):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1") + path)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "preset-key-0002")
    server.answer = lambda asked: message("q", "0")
    assert run("anthropic/claude", system="Be brief.").row.score == 1
    [asked] = server.asked
    assert asked.path == "/v1/messages"
    assert asked.headers["x-api-key"] == "preset-key-0002"
    assert asked.headers["anthropic-version"] == "2023-06-01"
    assert asked.body == {
        "model": "claude",
        "max_tokens": 4096,
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "q0"}],
    }


@pytest.mark.parametrize(
    ("model", "said"),
    [
        ("gpt-5", "names no provider"),
        (Model("m", base_url="127.0.0.1:1"), "must look like"),
        (Model("m", base_url="http://127.0.0.1:1", params={"d": datetime.date.max}), "be JSON"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused_at_once(model, said):
    with pytest.raises(bakeoff.InputError, match=said):
        run(model)


def tokens(prompt, output, **more):
    return {"prompt_tokens": prompt, "completion_tokens": output} | more


CACHED = {"prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}
REASONED = {"completion_tokens_details": {"reasoning_tokens": 40}, "total_tokens": 150}


@pytest.mark.parametrize(
    ("usage", "fresh_read_written_output", "millionths"),
    [
        (tokens(20, 198, total_tokens=623), (20, None, None, 603), 20 + 6030),
        (tokens(100, 50, **REASONED), (100, None, None, 50), 600),
        (tokens(100, 5, **CACHED), (10, 60, 30, 5), 10 + 6 + 60 + 50),
        (tokens(10, 5, **CACHED), (10, 60, 30, 5), 10 + 6 + 60 + 50),
        (tokens(100, 5, prompt_tokens_details=None), (100, None, None, 5), 150),
        (tokens(100, 5, prompt_tokens_details={"cached_tokens": None}), (100, None, None, 5), 150),
        (tokens(100, 5, cost={"total_cost": 1}), (100, None, None, 5), 150),
        (tokens(-3, "many"), (None, None, None, None), None),
        (tokens(0, 0), (None, None, None, None), None),
        ({}, (None, None, None, None), None),
        ("n/a", (None, None, None, None), None),
    ],
)
def test_chat_usage_is_counted_once(server, usage, fresh_read_written_output, millionths):
    server.answer = lambda asked: completion("q0", usage=usage)
    row = run(local(server, price=(1, 10, 0.1, 2))).row
    counts = row.fresh_input_tokens, row.cache_read_tokens, row.cache_write_tokens
    assert (*counts, row.output_tokens) == fresh_read_written_output
    assert row.cost_usd == (millionths and pytest.approx(millionths / 1e6))
    assert (row.score, len(server.asked)) == (1, 1)


def test_anthropic_cache_counts_are_additional_and_hour_long_writes_cost_more(server):
    server.answer = lambda asked: message(
        "q0",
        cache_read_input_tokens=600,
        cache_creation_input_tokens=300,
        cache_creation={"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200},
    )
    row = run(local(server, "anthropic/claude-sonnet-4-5")).row
    assert (row.input_tokens, row.fresh_input_tokens, row.output_tokens) == (910, 10, 2)
    assert (row.cache_read_tokens, row.cache_write_tokens) == (600, 300)
    assert row.cost_usd == pytest.approx((10 * 3 + 600 * 0.3 + 100 * 3.75 + 200 * 6 + 2 * 15) / 1e6)


@pytest.mark.parametrize(("byok", "cost"), [(True, 0.21), (False, 0.01)])
def test_openrouter_reports_its_own_cost(server, byok, cost):
    usage = tokens(1, 1, cost=0.01, is_byok=byok, cost_details={"upstream_inference_cost": 0.2})
    server.answer = lambda asked: completion("q0", usage=usage)
    assert run(local(server, "openrouter/openai/gpt-5")).row.cost_usd == pytest.approx(cost)


@pytest.mark.parametrize("prompt", [1000, 200_000, 200_001])
@pytest.mark.parametrize(
    ("model", "price_list"),
    [
        ("openai/gpt-5-mini", "openai"),
        ("gemini/gemini-2.5-flash", "google"),
        ("anthropic/claude-sonnet-4-5", "anthropic"),
    ],
)
def test_listed_prices_agree_with_genai_prices(server, model, price_list, prompt):
    chat = completion("q0", usage=tokens(prompt, 2, prompt_tokens_details={"cached_tokens": 600}))
    messages = message("q0", input_tokens=prompt - 600, cache_read_input_tokens=600)
    server.answer = lambda asked: messages if price_list == "anthropic" else chat
    usage = Usage(input_tokens=prompt, output_tokens=2, cache_read_tokens=600)
    listed = calc_price(usage, model.partition("/")[2], provider_id=price_list).total_price
    assert run(local(server, model)).row.cost_usd == pytest.approx(float(listed))


@pytest.mark.parametrize(
    ("name", "price", "cost"),
    [
        ("openai/unlisted", None, None),
        ("ollama/gpt-5-mini", None, None),
        ("ollama/m", (0, 0), 0),
        ("openai/gpt-5-mini", (1e5, 1e6), 3),
    ],
)
def test_a_given_price_wins_and_an_unknown_one_is_null(server, name, price, cost):
    assert run(local(server, name, price=price)).row.cost_usd == cost


THINKING = {"type": "thinking", "thinking": "hmm"}


@pytest.mark.parametrize(
    ("name", "reply", "scored"),
    [
        ("m", completion("q0", reasoning="hmm"), "q0"),
        ("m", completion("q0", reasoning_content="hmm"), "q0"),
        ("m", completion("<think>hmm</think>\n\nq0"), "q0"),
        ("m", completion("hmm</think>q0"), "q0"),
        ("m", completion("Write <think>so</think>."), "Write <think>so</think>."),
        ("m", completion("End with </think>.", reasoning="hmm"), "End with </think>."),
        ("m", completion([THINKING, {"type": "text", "text": "q0"}]), "q0"),
        ("m", completion(None, ending="tool_calls"), ""),
        ("anthropic/m", message(THINKING, {"type": "redacted_thinking"}, "q0"), "q0"),
    ],
)
def test_the_scorer_sees_the_answer_without_the_reasoning(server, name, reply, scored):
    server.answer, seen = lambda asked: reply, []
    run(local(server, name), score=lambda output, case: seen.append(output) or True)
    assert seen == [scored]


def bare(ending):
    return {"choices": [{"finish_reason": ending}], "usage": tokens(10, 2)}


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("m", completion(None, refusal="I cannot."), "refused: I cannot."),
        ("m", completion("q0", ending="content_filter"), "refused"),
        ("m", bare("content_filter: PROHIBITED_CONTENT"), "refused"),
        ("anthropic/m", message("q0", ending="refusal"), "refused"),
        ("m", bare("length"), "cut off"),
        ("m", completion(None, ending="length", reasoning="q0"), "cut off"),
        ("m", completion("<think>q0", ending="length"), "cut off"),
        ("anthropic/m", message(THINKING, ending="max_tokens"), "cut off"),
        ("anthropic/m", message(ending="model_context_window_exceeded"), "cut off"),
    ],
)
def test_no_answer_is_a_failure_that_is_paid_for_and_never_scored(server, name, reply, cause):
    server.answer, seen = lambda asked: reply, []
    ran = run(local(server, name, price=(1e5, 1e6)), score=seen.append)
    assert (ran.row.failed, ran.row.score, ran.row.cost_usd) == (1, 0, 3)
    assert ran.row.cut_off == (cause == "cut off")
    assert cause in ran.notes
    assert (seen, len(server.asked)) == ([], 1)


def test_an_answer_that_was_cut_short_is_scored_and_counted(server):
    server.answer = lambda asked: completion("q0", ending="length")
    row = run(local(server)).row
    assert (row.score, row.failed, row.cut_off) == (1, 0, 1)


@pytest.mark.parametrize(
    ("asked", "served", "substituted"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", False),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", False),
        ("org/small", "org/small@main", False),
        ("qwen3", "qwen3:latest", False),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", True),
        ("qwen3:8b", "qwen3:4b", True),
    ],
)
def test_a_substitute_is_flagged_but_a_snapshot_is_not(server, asked, served, substituted):
    server.answer = lambda _: completion("q0", served)
    ran = run(local(server, asked))
    assert (ran.row.served_models, ran.row.substituted) == ([served], substituted)
    assert (served in ran.notes) == substituted
