"""Which way of making English plurals is best? Find out with `bakeoff run eval.py`."""

import re

import bakeoff


def add_s(case: dict[str, str]) -> str:
    return case["noun"] + "s"


def spelling_rules(case: dict[str, str]) -> str:
    noun = case["noun"]
    if re.search("(s|x|z|ch|sh)$", noun):
        return noun + "es"
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return re.sub("(?<=[aeil])fe?$", "ve", noun) + "s"


plurals = bakeoff.Eval(
    "plurals",
    cases="cases.csv",
    variants={"add-s": add_s, "spelling-rules": spelling_rules},
    # To enter models too, set their keys and uncomment these lines:
    # prompt="Give the plural of '{{noun}}'. Answer with one lower-case word.",
    # models=["openai/gpt-5-mini", "anthropic/claude-haiku-4-5", "ollama/qwen3"],
    score=bakeoff.scorers.exact("plural"),
)
