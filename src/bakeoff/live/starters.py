"""Four prompts to begin a role with, which differ in how they go about a task."""

from bakeoff.records.live import LiveVariant
from bakeoff.records.names import GENERIC

_CONCERNS = {
    "backend": "server-side code, where correct behaviour under load and stable interfaces matter",
    "frontend": "user interfaces, where clarity, accessibility and every screen size matter",
    "testing": "tests, which should fail when the behaviour is wrong and only then",
    "security": "security, where any input may be hostile and any secret may leak",
    "devops": "builds and deployment, where each change must be repeatable and reversible",
    "data": "data work, where no record may be lost, doubled or silently altered",
    "docs": "documentation, which a newcomer must be able to follow as written",
    "review": "code review, where real faults matter more than matters of taste",
    GENERIC: "whatever task you are given",
}
ROLES = list(_CONCERNS)
_MANNERS = {
    "default": "Do what is asked, and say what you did.",
    "concise": "Take the shortest path that fully does the job. Leave out preamble, alternatives "
    "and anything that was not asked for.",
    "methodical": "First restate the goal and list the steps. Take them one at a time, and check "
    "each result before you go on.",
    "defensive": "Before you act, name what could go wrong: bad input, edge cases, partial "
    "failure. Handle each, and say what you could not rule out.",
}


def starters(role: str) -> list[LiveVariant]:
    concern = _CONCERNS.get(role, f"{role} tasks")
    return [
        LiveVariant(
            id=f"{role}-{name}", name=name.title(), prompt=f"You work on {concern}. {manner}"
        )
        for name, manner in _MANNERS.items()
    ]
