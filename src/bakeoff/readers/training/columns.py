"""The names that trainers give to returns, steps and the rest. Earlier names are preferred."""

import re
from collections.abc import Iterable
from pathlib import Path

from bakeoff.records.errors import InputError
from bakeoff.records.fields import fold
from bakeoff.records.training import Kind, Seed

RETURNS = """
    eval/mean_reward eval_return_mean eval_return eval_reward eval/episode_reward
    eval/episode_return evaluation_return evaluation/episode_reward_mean test_return test_reward
    return returns reward score mean_return mean_reward return_mean reward_mean final_return
    episode_return episode_reward value
    rollout/ep_rew_mean charts/episodic_return train_return training_return train_reward
    train/mean_reward episode_reward_mean
""".split()  # noqa: SIM905
# CleanRL logs every training episode's return under this tag, with no averaging.
EACH_EPISODE = "charts/episodic_return"
NORMALIZED = ["hns", "human_normalized_score", "normalized_score", "normalised_score", "normalized"]
STEPS = """
    global_step time/total_timesteps total_timesteps timesteps_total timesteps timestep env_steps
    env_step step steps frames frame iteration epoch
""".split()  # noqa: SIM905
IDENTITY = {
    "algo": ["algo", "algorithm", "method", "agent", "variant"],
    "env": ["env", "env_id", "env_name", "environment", "game", "task"],
    "seed": ["seed", "random_seed"],
    "preset": ["preset", "preset_name"],
    "name": ["run_id", "run", "run_name", "name"],
}

_TRAINING = re.compile(
    r"^(?!.*(eval|(?<!la)test))(.*(train|rollout|episodic)|episode_reward_mean$)", re.I
)


class Absent(InputError):
    """A file is sound, but does not hold what is to be ranked."""

    def __init__(self, path: Path | str, metric: str | None, names: Iterable[str] = ()) -> None:
        super().__init__(f"{path}: holds no {repr(metric) if metric else 'returns'}.")
        self.names = list(names)


def find(wanted: Iterable[str], names: Iterable[str]) -> str | None:
    """The name that is the first of those wanted, whatever its case and punctuation."""
    names = list(names)
    folded = {_folded(name): name for name in reversed(names)}
    for each in wanted:
        if each in names or _folded(each) in folded:
            return each if each in names else folded[_folded(each)]
    return None


def metric_among(names: Iterable[str], metric: str | None) -> str | None:
    return find([metric] if metric else RETURNS, names)


def kind_of(metric: str) -> Kind:
    """A return is taken to be an evaluation's unless its name says otherwise."""
    return "training" if _TRAINING.match(metric) else "evaluation"


def seed_from(value: object) -> Seed | None:
    """7, "07" and 7.0 are one seed."""
    if value is None or type(value) is int:
        return value
    text = str(value).strip()
    whole = re.fullmatch(r"(-?[0-9]{1,40})([.,]0{1,2})?", text)
    return int(whole[1]) if whole else text or None


def _folded(name: str) -> str:
    return fold(name.replace("/", "").replace(".", ""))
