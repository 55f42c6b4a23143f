"""Training runs, their groups, and the two results made of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
from msgspec.structs import asdict

from bakeoff.records.result import Shown
from bakeoff.records.standings import Verdict

Kind: TypeAlias = Literal["evaluation", "training"]
Measure: TypeAlias = Literal["return", "normalized"]
Seed: TypeAlias = int | str
Positive: TypeAlias = Annotated[int, msgspec.Meta(ge=1)]

MEASURES: tuple[Measure, ...] = ("return", "normalized")
CUT_SHORT = frozenset({"killed", "crashed", "failed", "running", "preempted"})
DRIFT_SEVERITIES = {"unknown-preset": "error", "protocol-mismatch": "warning"}


class ReportOptions(msgspec.Struct, frozen=True):
    """The flags of `bakeoff training report`. Paths and lists of names are checked where used."""

    pattern: str | None = None
    metric: str | None = None
    lower_is_better: bool = False
    episodes: Kind = "training"
    step_size: Positive | None = None
    reference: Any = None
    manifest: Any = None
    fail_on_drift: Any = None
    group_by: Literal["algo-env", "preset"] = "algo-env"
    algo: Any = None
    env: Any = None
    min_seeds: Positive | None = None
    baseline: str | None = None
    sort_by: str | None = None
    descending: bool = False
    top_k: Positive | None = None


class LeaderboardOptions(ReportOptions, frozen=True):
    rank_by: str = "best"
    resamples: Annotated[int, msgspec.Meta(ge=100, le=1_000_000)] = 2000
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class Reference(NamedTuple):
    """The returns that normalise to 0 and to `scale`."""

    random: float
    human: float
    scale: float = 1

    def normalized(self, value: float) -> float:
        return (value - self.random) / (self.human - self.random) * self.scale


class Manifest(msgspec.Struct, frozen=True):
    """What a benchmark's runs should have been."""

    suite: str | None = None
    protocol: str | None = None
    presets: frozenset[str] = frozenset()
    reference: Reference | None = None
    game: str | None = None
    best_metric: str | None = None
    best_metric_mode: str | None = None


class Curve(msgspec.Struct, frozen=True):
    steps: list[int]
    values: list[float]


class Band(msgspec.Struct, frozen=True):
    """A group's mean curve, with its 95% interval over seeds if there are several."""

    steps: list[int]
    mean: list[float]
    low: list[float] | None
    high: list[float] | None


class TrainingRun(msgspec.Struct, gc=False):
    """`name` is what the run's files call its configuration, where they name no algorithm."""

    run_id: str
    group: str = ""
    algo: str | None = None
    env: str | None = None
    seed: Seed | None = None
    preset: str | None = None
    suite: str | None = None
    protocol: str | None = None
    name: str | None = None
    state: str | None = None
    source: str = ""
    metric: str = ""
    return_kind: Kind = "evaluation"
    latest_step: int | None = None
    best_step: int | None = None
    latest_return: float | None = None
    best_return: float | None = None
    best_minus_latest_return: float | None = None
    latest_normalized: float | None = None
    best_normalized: float | None = None
    best_minus_latest_normalized: float | None = None
    best_checkpoint: str | None = None
    best_checkpoint_metric: str | None = None
    episodes: int | None = None
    episode_return_mean: float | None = None
    episode_return_std: float | None = None
    drift: tuple[str, ...] = ()
    reference: Reference | None = None
    curve: Curve | None = None
    normalized_curve: Curve | None = None

    def latest(self, measure: Measure) -> float | None:
        return self.latest_return if measure == "return" else self.latest_normalized

    def best(self, measure: Measure) -> float | None:
        return self.best_return if measure == "return" else self.best_normalized

    @property
    def is_measured(self) -> bool:
        return self.latest_return is not None or self.latest_normalized is not None


class TrainingGroup(msgspec.Struct, kw_only=True):
    """One configuration in one environment, over its seeds. Only a leaderboard sets `rank`."""

    rank: int | None = None
    latest_rank: int | None = None
    group: str
    algo: str | None
    env: str | None
    preset: str | None
    suite: str | None
    protocol: str | None
    source: str
    return_kind: Kind
    runs: int
    seed_count: int
    seeds: list[Seed]
    best_return_max: float | None = None
    best_return_mean: float | None = None
    best_return_rank: int | None = None
    latest_return_mean: float | None = None
    latest_return_low: float | None = None
    latest_return_high: float | None = None
    latest_return_rank: int | None = None
    latest_return_median: float | None = None
    latest_return_min: float | None = None
    latest_return_max: float | None = None
    latest_return_std: float | None = None
    latest_return_iqr: float | None = None
    latest_return_stderr: float | None = None
    latest_return_ci95: float | None = None
    best_minus_latest_return_gap: float | None = None
    best_over_latest_return_ratio: float | None = None
    delta_vs_baseline_return: float | None = None
    ratio_vs_baseline_return: float | None = None
    best_normalized_max: float | None = None
    best_normalized_mean: float | None = None
    best_normalized_rank: int | None = None
    latest_normalized_mean: float | None = None
    latest_normalized_low: float | None = None
    latest_normalized_high: float | None = None
    latest_normalized_rank: int | None = None
    latest_normalized_median: float | None = None
    latest_normalized_min: float | None = None
    latest_normalized_max: float | None = None
    latest_normalized_std: float | None = None
    latest_normalized_iqr: float | None = None
    latest_normalized_stderr: float | None = None
    latest_normalized_ci95: float | None = None
    best_minus_latest_normalized_gap: float | None = None
    best_over_latest_normalized_ratio: float | None = None
    delta_vs_baseline_normalized: float | None = None
    ratio_vs_baseline_normalized: float | None = None
    mean_curve_peak: float | None = None
    mean_curve_peak_step: int | None = None
    mean_curve_peak_std: float | None = None
    drifted_runs: int | None = None
    unknown_preset_runs: int | None = None
    protocol_mismatch_runs: int | None = None
    curve: Band | None = None
    members: list[TrainingRun] = []

    @property
    def label(self) -> str:
        """The group's name where its environment goes without saying."""
        return self.group.replace(f"::{self.env}", "", 1)

    def pool(self, measure: Measure) -> tuple[str, Kind]:
        """What groups must share to be ranked together."""
        return (self.env or "" if measure == "return" else "", self.return_kind)


class Criterion(NamedTuple):
    """What a leaderboard can rank by: a group's field, with `{}` for the measure."""

    field: str
    heading: str
    is_spread: bool = False


CRITERIA: Mapping[str, Criterion] = {
    "best": Criterion("best_{}_max", "Best"),
    "best-mean": Criterion("best_{}_mean", "Mean best"),
    "latest": Criterion("latest_{}_mean", "Latest"),
    "gap": Criterion("best_minus_latest_{}_gap", "Gap"),
    "median": Criterion("latest_{}_median", "Median"),
    "stability": Criterion("latest_{}_std", "SD", is_spread=True),
    "confidence": Criterion("latest_{}_ci95", "Margin", is_spread=True),
    "iqr": Criterion("latest_{}_iqr", "IQR", is_spread=True),
    "delta-vs-baseline": Criterion("delta_vs_baseline_{}", "Δ"),
    "ratio-vs-baseline": Criterion("ratio_vs_baseline_{}", "Ratio"),
}


class Unreadable(msgspec.Struct, frozen=True):
    """A run that is corrupt or diverged, and so is in no figure."""

    run_id: str
    reason: str
    algo: str | None = None
    env: str | None = None


class Drift(msgspec.Struct, frozen=True):
    suite: str | None
    protocol: str | None
    runs: int
    drifted_runs: int
    unknown_preset_runs: int
    protocol_mismatch_runs: int
    severity: str
    drifted_presets: list[str]
    fail_reasons: list[str]


class Move(msgspec.Struct, frozen=True):
    group: str
    env: str | None
    delta: float


class Baseline(msgspec.Struct, frozen=True):
    name: str
    measure: Measure
    top_movers: list[Move]
    top_regressions: list[Move]


class EnvVerdict(Verdict):
    """The verdict in one environment, on each group's mean at `step`."""

    env: str | None = None
    return_kind: Kind = "evaluation"
    step: int | None = None
    measure: Measure = "return"
    means: dict[str, float] = {}


class Overall(msgspec.Struct, frozen=True):
    """An algorithm's normalised scores over the environments that all those compared share."""

    algo: str
    envs: int
    seeds_min: int
    iqm: float
    iqm_low: float | None
    iqm_high: float | None
    mean: float
    mean_low: float | None
    mean_high: float | None
    median: float
    median_low: float | None
    median_high: float | None
    optimality_gap: float
    optimality_gap_low: float | None
    optimality_gap_high: float | None
    probability_of_improvement: dict[str, float]


class TrainingResult(Shown, kw_only=True):
    metric: str
    lower_is_better: bool
    normalized_scale: float | None
    baseline: Baseline | None
    drift: Drift | None
    unreadable: list[Unreadable]
    notes: list[str]

    def to_dict(self, curves: bool = False) -> dict[str, Any]:
        """What `--format json` prints. With `curves`, every run and group has its own."""
        hidden = {"members", "reference", *(() if curves else ("curve", "normalized_curve"))}
        data = asdict(self)
        for name in data.keys() & {"runs", "groups", "entries"}:
            rows = map(asdict, data[name])
            data[name] = [{k: v for k, v in row.items() if k not in hidden} for row in rows]
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(data))
        return plain


class TrainingReport(TrainingResult):
    runs: list[TrainingRun]
    groups: list[TrainingGroup]


class Leaderboard(TrainingResult):
    """`verdict` is across environments if `overall` has rows, or else the only one's."""

    rank_by: str
    measure: Measure
    entries: list[TrainingGroup]
    verdict: Verdict | None
    verdicts: list[EnvVerdict]
    overall: list[Overall]
