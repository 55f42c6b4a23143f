"""What an Inspect sample asked, and what came back."""

from typing import Any

import msgspec

from bakeoff.readers.results.parts import Story
from bakeoff.records.encoding import as_text
from bakeoff.records.outcome import Call


class _Message(msgspec.Struct):
    role: str = "user"
    content: str | list[dict[str, Any]] | None = None


class _Choice(msgspec.Struct):
    message: _Message


class _Output(msgspec.Struct):
    choices: list[_Choice] = []
    completion: str | None = None


class _Score(msgspec.Struct):
    explanation: Any = None


class Transcript(msgspec.Struct):
    input: str | list[_Message] = ""
    target: Any = None
    choices: Any = None
    metadata: dict[str, Any] | None = None
    messages: list[_Message] = []
    output: _Output = msgspec.field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    attachments: dict[str, str] = {}


def story_of(sample: Transcript) -> Story:
    def text(message: _Message, kind: str = "text") -> str:
        blocks = message.content or []
        if isinstance(blocks, str):
            blocks = [{"type": "text", "text": blocks}]
        # Long text is kept once, among the attachments, and referred to by its hash.
        texts = (as_text(block.get(kind)) for block in blocks if block.get("type") == kind)
        return "\n".join(sample.attachments.get(t.removeprefix("attachment://"), t) for t in texts)

    given = [_Message(content=sample.input)] if isinstance(sample.input, str) else sample.input
    # The prompt is what the solvers made of the input, up to the model's own first words.
    end = next(
        (n for n, m in enumerate(sample.messages) if m.role == "assistant" and n >= len(given)),
        None,
    )
    prompt = [{"role": m.role, "content": text(m)} for m in sample.messages[:end] or given]
    reply = sample.output.choices[0].message if sample.output.choices else _Message()
    output = sample.output.completion or text(reply)
    reasons = (as_text(score.explanation) for score in (sample.scores or {}).values())
    call = Call(
        output=output,
        reasoning=text(reply, "reasoning") or None,
        notes="\n".join(dict.fromkeys(r for r in reasons if r and r != output)) or None,
    )
    fields = {"choices": sample.choices, "target": sample.target}
    return Story({k: v for k, v in fields.items() if v} | (sample.metadata or {}), prompt, call)
