"""Runs that record no environment, whose returns must still not be ranked across several."""

import re
from collections.abc import Sequence

from bakeoff.readers.training.pattern import without_suffix
from bakeoff.readers.training.reading import Reading
from bakeoff.records.splitting import split
from bakeoff.records.training import TrainingRun

_GYM_ID = re.compile(r"(?<![A-Za-z0-9])[A-Z][A-Z0-9]*[a-z][A-Za-z0-9]*-v[0-9]+")


def settle_environments(reading: Reading) -> None:
    """For when no pattern says what the paths mean."""
    runs = [run for run in reading.runs if run.env is None]
    ids = [set(_GYM_ID.findall(_file(run))) - {run.algo} for run in runs]
    # Every path must have one, since a lone DrQ-v2 is an algorithm.
    if all(len(found) == 1 for found in ids):
        for run, [env] in zip(runs, ids, strict=True):
            run.env = env
            reading.remark("The environment was read from the path (see --pattern)", env)
    elif _are_repeated(runs):
        for run in runs:
            run.env = _file(run)
            text = "Kept apart, as they repeat runs and name no environment (see --pattern)"
            reading.remark(text, run.env)
    else:
        reading.are_envs_unclear = _are_crossed([_file(run) for run in runs if not run.algo])


def _file(run: TrainingRun) -> str:
    return without_suffix(run.run_id.partition("#")[0])


def _are_repeated(runs: Sequence[TrainingRun]) -> bool:
    """Such as hopper.csv and walker.csv, which both hold ppo's seed 1."""
    named = (run for run in runs if run.source == "table" and run.algo)
    namesakes = split(named, lambda run: (run.algo, run.preset, run.seed)).values()
    return any(len(set(map(_file, each))) > 1 for each in namesakes)


def _are_crossed(paths: Sequence[str]) -> bool:
    """Whether two words vary on their own, as in sac/walk, sac/run and td3/walk."""
    words = {tuple(re.split("[/_]", re.sub("[0-9]+", "", path))) for path in paths}
    varying = [
        place
        for place in range(max(map(len, words), default=0))
        if len({(len(each), *each[:place], *each[place + 1 :]) for each in words}) < len(words)
    ]
    return len(varying) > 1
