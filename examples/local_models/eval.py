"""Two prompts x two small local models, on capital cities. docs/local-models.md has the steps."""

import os

import bakeoff

SERVER = os.environ.get("LOCAL_MODELS_URL", "http://127.0.0.1:8000/v1")

capitals = bakeoff.Eval(
    "capitals",
    cases="capitals.csv",
    prompts={
        "question": "What is the capital of {{country}}?",
        "one-word": "Country: {{country}}\nReply with its capital city and nothing else.",
    },
    models=[
        bakeoff.Model(
            f"HuggingFaceTB/SmolLM2-{size}-Instruct",
            base_url=SERVER,
            max_tokens=24,
            temperature=0,
            label=f"SmolLM2-{size}",
        )
        for size in ("135M", "360M")
    ],
    score=bakeoff.scorers.contains("capital"),
    concurrency=1,  # the server answers one request at a time
)
