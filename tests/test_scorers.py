"""The built-in scorers, on answers as models give them."""

import dataclasses
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff import scorers
from bakeoff.readers.rows import read_rows
from bakeoff.records.errors import InputError
from bakeoff.scorers import choice, contains, exact, json_match, number, regex

quick = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("scorer", "output", "expected", "passes"),
    [
        (exact(), " Paris\n", "Paris", True),
        (exact(), "paris", "Paris", False),
        (exact(ignore_case=True), "STRASSE", "Straße", True),
        (exact(), 18, "18", True),
        (exact(), None, "None", False),
        (contains(), "It is Paris.", "Paris", True),
        (contains(), "red", ["red", "blue"], False),
        (contains(ignore_case=True), {"colors": "Blue, Red"}, ["red", "blue"], True),
        (regex(r"\d{3}"), "a 123", None, True),
        (regex(r"\d{3}"), None, None, False),
        (regex(r"is (\w+)", field="expected"), "It is Rome. No, it is Paris", "Paris", True),
        (regex(r"is (\w+)", field="expected"), "Paris", "Paris", False),
        (number(abs_tol=0.01), "3.15", 3.14, True),
        (number(abs_tol=0.01), "3.16", 3.14, False),
        (number(rel_tol=0.1), "-109", -100, True),
        (number(rel_tol=0.1), "0/0", 1, False),
        (choice(options=["yes", "no"]), "Yes, there is no doubt.", "yes", True),
        (choice(options=["yes", "no"]), "Yes or no", "yes", False),
        (choice(options=["yes", "no"]), "I know nothing", "no", False),
        (choice(options=["spam", "not spam"]), "This is not spam.", "not spam", True),
        (choice(options=[1, 2, 3]), "The answer is 2.", 2, True),
        (choice(options=[1, 2, 3]), "The answer is 2.5", 2, False),
        (choice(options=[-1, 1]), "The answer is -1.", 1, False),
        (json_match(), 'Here:\n```json\n{"b": 1.0, "a": "```"}\n```', {"a": "```", "b": 1}, True),
        (json_match(), 'A 5" nail: ```\n[1]\n```', "[1]", True),
        (json_match(), "```python\nx = 1\n```\nGives:\n```json\n[1]\n```", "[1]", True),
        (json_match(), {"a": (1, 2)}, '{"a": [1, 2]}', True),
        (json_match(), '{"a": [true]}', {"a": [1]}, False),
        (json_match(), '{"a": 1, "b": 2}', {"a": 1}, False),
        (json_match(), "{broken", {"a": 1}, False),
        (json_match(subset=True), '{"a": [{"x": 1, "y": 2}], "b": 2}', {"a": [{"x": 1}]}, True),
        (json_match(subset=True), "{}", {"a": None}, False),
        (json_match(subset=True), "[1, 2]", [1], False),
    ],
)
def test_scores(scorer, output, expected, passes):
    scorer.check({"expected": expected})
    assert scorer(output, {"expected": expected}) is passes


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("So she has $1,234.", "2 * 617 = <<2*617=1234>>1234\n#### 1,234"),
        ("9 * 2\nA: 18", 18.0),
        (18.0, "18"),
        ({"answer": 18, "steps": 3}, 18),
        (r"\boxed{1{,}234} after 3 steps", 1234),
        (r"\boxed{\$18} after 3 steps", 18),
        (r"\boxed{-\frac{1}{2}}", -0.5),
        ("**Final answer:** 18 eggs in 2 days", 18),
        ("The answer is **18** eggs in 2 days", 18),
        ("The answer is 9 * 2 = 18.", 18),
        ("The answer is 17. Wait, the answer is 18, not 17.", 18),
        ("Answer: with 9 eggs she makes 18", 18),
        ("#### 1. Count the eggs\nShe makes 18", 18),
        ("It is −$5.", -5),
        ("It is $-5", -5),
        ("That leaves 10-3", 3),
        ("about .5", "1/2"),
        ("so...5", 5),
        ("1.5e3", 1500),
        ("25%", 25),
    ],
)
def test_number_finds_the_answer(output, expected):
    assert number()(output, {"expected": expected}) is True


@pytest.mark.parametrize(
    "output",
    [None, True, "", "-1", "11", "1.5", "1/0", [2, 1], "2 or 1", "The answer is 1 or 2", "1, so 2"],
)
def test_number_rejects(output):
    assert number()(output, {"expected": 1}) is False


@quick
@given(st.integers(-(10**30), 10**30), st.sampled_from(["{}", "3 make {:,}.", "#### {:,}\n2 ok"]))
def test_number_is_exact_at_any_size(value, form):
    assert number()(form.format(value), {"expected": value})
    assert not number()(form.format(value + 1), {"expected": value})


def test_number_reproduces_the_published_gsm8k_labels(shared):
    scorer = number("ground_truth")
    counts = dict.fromkeys(
        ["6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"], 0
    )
    for place, case in read_rows(shared / "data/public/cases/gsm8k_model_solutions_1-650.jsonl"):
        for model in counts:
            passed = scorer(case[model]["solution"], case)
            assert passed == case[model]["is_correct"], place
            counts[model] += passed
    assert list(counts.values()) == [145, 263, 224, 368]


def test_number_reads_every_gsm8k_target(shared):
    for place, case in read_rows(shared / "data/public/cases/gsm8k_test.jsonl"):
        assert number("answer")(int(case["answer"].split("#### ")[1].replace(",", "")), case), place


@pytest.mark.parametrize(
    ("output", "picked"),
    [
        ("B", "B"),
        ("(b)", "B"),
        ("**B.**", "B"),
        ("The answer is B", "B"),
        ("the answer is b.", "B"),
        ("The answer is A because C is too small.", "A"),
        ("The correct option is **(C)**, a gas.", "C"),
        ("Answer: B, A is wrong", "B"),
        ("Answer: B and I am sure", "B"),
        ("B) A large dog", "B"),
        ("B. Vitamin C", "B"),
        ("The answer is B. It cannot be A or C.", "B"),
        ("A good guess would be C.", "C"),
        ("I think A is right", "A"),
        ("A is correct.", "A"),
        ("It is B, not C.", "B"),
        ("A. wrong\nB. right\nAnswer:\nB", "B"),
        (r"\boxed{\text{D}}", "D"),
        ('{"answer": "D"}', "D"),
        ("A dog barks.", None),
        ("The answer is a dog.", None),
        ("Answer: A dog", None),
        ("I don't know, e.g. C++", None),
        ("A or B", None),
        ("A, B", None),
        ("A, B, C, D", None),
        ("A) cats and B) dogs", None),
        ("The answer is (A) or (B).", None),
        ("The answer is B/C", None),
        ("The answer is B, C", None),
        ("The answer is B (Paris) or C (Rome).", None),
        ("The answer is B, but it could also be C.", None),
        ("A. cats\nB. dogs", None),
        ("B. Or maybe C.", None),
        ("The answer is not B.", None),
        (None, None),
    ],
)
def test_choice_picks(output, picked):
    passing = [letter for letter in "ABCDEFGHIJ" if choice()(output, {"expected": letter})]
    assert passing == ([picked] if picked else [])


@pytest.mark.parametrize(
    ("scorer", "value", "message"),
    [
        (exact("expcted"), "x", "unknown field 'expcted'. Did you mean 'expected'"),
        (exact(), None, "holds no text"),
        (contains(), " ", "every output contains"),
        (contains(), [], "every output contains"),
        (regex("x", field="expected"), "", "holds no text"),
        (number(), "n/a", "holds no number"),
        (number(), "12,5", "several numbers"),
        (choice(), "Paris", "not among the options"),
        (json_match(), "{'a': 1}", "is not JSON"),
        (json_match(subset=True), {}, "every object"),
    ],
)
def test_check_refuses_unusable_cases(scorer, value, message):
    with pytest.raises(InputError, match=message):
        scorer.check({"expected": value})


def test_cases_may_be_dataclasses():
    case = dataclasses.make_dataclass("Case", ["answer"])(18)
    assert number("answer")("18", case)
    with pytest.raises(InputError, match="Choose from: answer"):
        number().check(case)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("regex", {"pattern": "("}, "not a regular expression"),
        ("number", {"abs_tol": -1}, "0 or more"),
        ("number", {"rel_tol": "tight"}, "rel_tol"),
        ("exact", {"ignore_case": "no"}, "ignore_case"),
        ("choice", {"options": "yes, no"}, "Give a list"),
        ("choice", {"options": ["a", "A"]}, "different labels"),
    ],
)
def test_bad_settings_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        scorers.BY_NAME[name](**options)


def test_settings_are_json_that_tells_scorers_apart():
    for name in ("exact", "contains", "regex", "number", "choice", "json_match"):
        assert json.loads(msgspec.json.encode(scorers.BY_NAME[name]("x")))["scorer"] == name
    assert number(abs_tol="1e-6") == number(abs_tol=1e-6)


pieces = ["answer is ", "#### ", "```", "\\boxed{", "\\frac{1}{0}", "e999", *'A1,./-= \n"[']
outputs = st.one_of(
    st.lists(st.sampled_from(pieces) | st.text(max_size=2)).map("".join),
    st.none() | st.floats() | st.binary() | st.dictionaries(st.integers(), st.none()),
)


@quick
@given(outputs)
def test_no_output_raises(output):
    for scorer in (exact(), contains(), number(rel_tol=0.1), json_match(), choice(options=[1, 2])):
        assert isinstance(scorer(output, {"expected": "1"}), bool)
