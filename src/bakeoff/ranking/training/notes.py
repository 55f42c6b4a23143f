"""What a reader should know before trusting the figures."""

import unicodedata

from bakeoff.readers.training.reading import Reading
from bakeoff.records.fields import fold
from bakeoff.records.numbers import some
from bakeoff.records.splitting import split
from bakeoff.records.training import TrainingGroup

_EXAMPLES = 3


def remark_on_groups(groups: list[TrainingGroup], reading: Reading) -> None:
    files = {run.run_id.partition("#")[0] for run in reading.runs}
    for group in groups:
        runs = group.members
        for run in runs:
            if not run.is_measured:
                reading.remark("Not evaluated, so counted as no seed", run.run_id)
            elif run.latest_return is None:
                reading.remark("Only normalised scores are recorded", run.run_id)
            if run.state not in (None, "finished"):
                reading.remark(f"Marked {run.state}", run.name or run.run_id)
        if len(groups) > 1 and runs[0].seed is None:
            reading.remark("No seed is recorded, so each stands alone (see --pattern)", group.group)
        if group.env is None and len(files) > 1 and not reading.are_envs_unclear:
            text = "No environment is recorded, so these are ranked as if in one (see --pattern)"
            reading.remark(text, group.group)
        if group.preset == "multiple":
            reading.remark("Several presets are pooled (see --group-by preset)", group.group)
        if group.seed_count < sum(run.is_measured for run in runs):
            reading.remark("A seed is repeated, and counts once", group.group)
        ends = [run.latest_step for run in runs if run.latest_step]
        if ends and min(ends) < 0.9 * max(ends):
            reading.remark("Latest mixes runs that stopped at different steps", group.group)


def remark_on_spelling(groups: list[TrainingGroup], reading: Reading) -> None:
    def plain(name: str) -> str:
        return fold(unicodedata.normalize("NFKC", name)).rstrip(".,;")

    for field in ("algo", "env"):
        names = sorted({getattr(group, field) for group in groups} - {None})
        for twins in split(names, plain).values():
            if len(twins) > 1:
                spellings = " and ".join(map(repr, twins))
                reading.remark("Kept apart, though they may be one name misspelled", spellings)


def notes_of(reading: Reading) -> list[str]:
    return [
        f"{text}: {some(subjects, 1 if len(subjects[0]) > 24 else _EXAMPLES)}."
        for text, subjects in reading.remarks.items()
        if subjects
    ]
