"""What a model is sent."""

import asyncio
import threading

import pytest

from bakeoff import Eval, InputError, Model


@pytest.fixture
def sent(server):
    def run(prompt, cases=({"q": "hi"},), **fields):
        models = [Model("m", base_url=server.url)]
        Eval("e", cases, prompt=prompt, models=models, score=lambda: 1, **fields).run()
        return server.asked[-1].body["messages"]

    return run


def user(text):
    return {"role": "user", "content": text}


def system(text):
    return {"role": "system", "content": text}


@pytest.mark.parametrize("prompt", ["{{q}}", lambda case: case["q"], [user("{{ case.q }}")]])
def test_case_text_is_never_read_as_a_template(server, prompt):
    text = "{{x}} {% if {# ${x} {x} <b>&amp; \\n \r\n é😀 \n"
    seen = []
    Eval(
        "e",
        [{"q": text, "x": "expanded"}],
        prompt=prompt,
        models=[Model("m", base_url=server.url)],
        score=lambda output, case: seen.append((output, case["q"])) or 1,
    ).run()
    assert server.asked[0].prompt == text
    assert seen == [(text, text)]


@pytest.mark.parametrize(
    ("prompt", "fields", "messages"),
    [
        ("{{q}}", {"system": "Be {{q}}"}, [system("Be hi"), user("hi")]),
        ({"system": "own", "user": "{{q}}"}, {"system": "shared"}, [system("own"), user("hi")]),
        (lambda case: [user("{{q}}")], {"system": "{{q}}"}, [system("hi"), user("{{q}}")]),
        ("{{q}} {{flags.tone}}", {"flags": {"tone": "dry"}}, [user("hi dry")]),
        ('Reply as {"a": 1}', {}, [user('Reply as {"a": 1}')]),
        (
            [user("a"), {"role": "assistant", "content": "b"}, user("{{q}}")],
            {},
            [user("a"), {"role": "assistant", "content": "b"}, user("hi")],
        ),
    ],
)
def test_system_prompts_and_message_lists(sent, prompt, fields, messages):
    assert sent(prompt, **fields) == messages


def test_any_field_can_be_reached(sent):
    case = {"Best Answer": "a", "items": ["x", "y"], "n": None}
    prompt = '{{case["Best Answer"]}} {{best_answer}} {{case.items}} [{{n}}] {{items|join("+")}}'
    assert sent(prompt, [case]) == [user('a a ["x","y"] [] x+y')]


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{{hint}}", "case '2': unknown field 'hint'"),
        ('{{case["No Such"]}}', "unknown field 'No Such'"),
        ("a\n{{q", "line 2"),
        ("{q}", "a field is {{q}}"),
        (lambda case: None, "must be text or a list of messages"),
        ([{"content": "a"}], "must be text or a list of messages"),
    ],
)
def test_a_broken_prompt_fails_before_any_call(sent, server, prompt, message):
    with pytest.raises(InputError, match=message):
        sent(prompt, [{"id": 1, "q": "a", "hint": "h"}, {"id": 2, "q": "b"}])
    assert not server.asked


def test_a_prompt_is_resolved_once_per_case(server):
    resolved = []

    async def prompt(case):
        resolved.append(case["q"])
        return case["q"]

    models = [Model(name, base_url=server.url) for name in "ab"]
    ev = Eval("e", [{"q": "x"}, {"q": "y"}], prompt=prompt, models=models, score=lambda: 0)
    ev.run(reps=2, shots=2)
    assert sorted(resolved) == ["x", "y"]
    assert len(server.asked) == 16


def test_blocking_prompts_overlap(sent):
    barrier = threading.Barrier(3, timeout=30)
    assert sent(lambda: str(barrier.wait() < 3), [{"q": n} for n in range(3)]) == [user("True")]


def test_a_prompt_that_raises_stops_the_others():
    async def prompt(case):
        await asyncio.sleep(0)
        return str(1 / case["q"])

    async def main():
        cases = [{"q": n} for n in range(500)]
        with pytest.raises(ZeroDivisionError):
            await Eval("e", cases, prompt=prompt, dispatch=str, score=lambda: 1).run_async()
        return len(asyncio.all_tasks())

    assert asyncio.run(main()) == 1
