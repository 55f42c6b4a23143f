"""Three small repositories, each with a bug to fix and a check that the agent never sees.

With no key, two stand-ins do the work:

    bakeoff run examples/coding_agents/eval.py

With real agents, and the keys of their providers:

    bakeoff run examples/coding_agents/eval.py --harnesses claude-code,codex,opencode \\
        --models anthropic/claude-sonnet-4-5,openai/gpt-5-mini
"""

import bakeoff

TASKS = {
    "slugify": "slugify keeps punctuation and doubles hyphens. Make it do what its docstring says.",
    "median": "summary reports the wrong latest time, and the wrong median of an even count.",
    "pages": "The first page is skipped, and a last page that is not full is never counted.",
}

coding_agents = bakeoff.Eval(
    "coding-agents",
    cases=[
        {
            "id": name,
            "task": task,
            "workspace": f"tasks/{name}/repo",
            "hidden": f"tasks/{name}/hidden",
        }
        for name, task in TASKS.items()
    ],
    prompt="Fix this in the current folder: {{task}}",
    harnesses=[
        bakeoff.Harness("thorough", ["python3", "stand_in.py"]),
        bakeoff.Harness("hasty", ["python3", "stand_in.py", "--hasty"]),
    ],
    score=bakeoff.scorers.command(["python3", "check.py"], timeout=30),
    timeout=600,
    concurrency=4,
)
