"""What an earlier run leaves to a new plan, and what must be done again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import msgspec
from msgspec.structs import replace

from bakeoff.evals.cells import Cell
from bakeoff.records.numbers import counted
from bakeoff.records.outcome import Call, Outcome, Result
from bakeoff.records.run import Run, RunCase
from bakeoff.store.runs import StoredRun

_prompts = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def _changed(old: Run, new: Run, files: str) -> set[str]:
    """The cases of both runs whose files of that kind differ."""
    before, now = old.settings.get(files, {}), new.settings.get(files, {})
    return {case for case in before.keys() & now.keys() if before[case] != now[case]}


class Inheritance:
    """The cells of `earlier` that still stand under the plan `run`.

    A plan that only adds to the earlier run continues it. Any other becomes a new run with copies
    of the cells that stand, so that nothing stored is overwritten and no run mixes two scorers.
    """

    def __init__(
        self, earlier: StoredRun, run: Run, cases: Sequence[RunCase], *, rescore: bool = False
    ) -> None:
        self._earlier, self._run, self._cases = earlier, run, cases
        self._new_workspaces = _changed(earlier.run, run, "workspaces")
        self._is_rescoring = (
            rescore
            or run.scorer != earlier.run.scorer
            or bool(_changed(earlier.run, run, "scored files"))
        )
        self._old_cases = {case.id: case for case in earlier.cases()}
        self._new_cases = {case.id: case for case in cases}
        self._old_variants = {variant.name: variant for variant in earlier.run.variants}
        self._new_variants = {variant.name: variant for variant in run.variants}
        self._variant_change = cache(self._variant_changed)
        self.stale: Counter[str] = Counter()
        self.kept: dict[tuple[str, str, int], Outcome] = {}
        for outcome in earlier.outcomes():
            if not self._is_planned(outcome):
                continue
            if change := self._change(outcome.variant, outcome.case):
                self.stale[change] += 1
            else:
                self.kept[outcome.variant, outcome.case, outcome.rep] = outcome

    def start(self) -> StoredRun:
        """The run to write to, holding every cell that stands."""
        earlier = self._earlier
        if self._only_adds():
            old = earlier.run
            kept = replace(self._run, number=old.number, started_at=old.started_at)
            earlier.extend(replace(kept, continues=old.continues), self._cases)
            return earlier
        self._run.continues = earlier.run.number
        with earlier.db.transaction():
            stored = StoredRun.create(earlier.db, self._run, self._cases)
            stored.save(
                self._copy(outcome, calls)
                for outcome, calls in earlier.results()
                if (outcome.variant, outcome.case, outcome.rep) in self.kept
            )
        return stored

    def remaining(self, cells: Iterable[Cell], stored: StoredRun) -> Iterator[Cell]:
        """The cells that are not measured yet, each with the calls already made for it."""
        case, made = None, {}
        for cell in cells:
            outcome = self.kept.get((cell.variant.name, cell.case.id, cell.rep))
            if outcome and self.is_reused(outcome):
                continue
            if outcome:
                if outcome.case != case:  # cells come case by case
                    case = outcome.case
                    made = {(o.variant, o.rep): calls for o, calls in stored.results_on(case)}
                cell.calls = made[outcome.variant, outcome.rep]
            yield cell

    def reused(self) -> list[Outcome]:
        return list(filter(self.is_reused, self.kept.values()))

    def is_reused(self, outcome: Outcome) -> bool:
        return outcome.status != "unmeasured" and not self._is_rescoring

    def summary(self) -> str:
        reused = rescored = lost = 0
        for outcome in self.kept.values():
            if self.is_reused(outcome):
                reused += 1
            elif outcome.status != "unmeasured" or any(
                call.kind == "answer" and call.score is None
                for call in self._earlier.calls(outcome)
            ):
                rescored += 1
            else:
                lost += 1
        fresh = self._run.cells - len(self.kept) - self.stale.total()
        reasons = {"unmeasured": lost, "not run yet": fresh} | dict(self.stale)
        to_run = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        parts = [f"reusing {counted(reused, 'cell')}"]
        if rescored:
            cause = " (the scorer changed)" if self._is_rescoring else ""
            parts.append(f"scoring {counted(rescored, 'stored output')} again{cause}")
        parts.append(
            f"running {'' if self._run.epsilon is None else 'at most '}{sum(reasons.values()):,}"
            + (f" ({to_run})" if lost or self.stale else "")
        )
        return f"Resuming run {self._earlier.run.number}: {', '.join(parts)}."

    def _is_planned(self, outcome: Outcome) -> bool:
        return (
            outcome.variant in self._new_variants
            and outcome.case in self._new_cases
            and outcome.rep < self._run.reps
        )

    def _change(self, variant: str, case_id: str) -> str | None:
        if change := self._variant_change(variant):
            return change
        old, new = self._old_cases[case_id], self._new_cases[case_id]
        if old.digest != new.digest:
            return "whose case changed"
        if case_id in self._new_workspaces and "harness" in self._new_variants[variant].identity:
            return "whose workspace changed"
        prompt = self._new_variants[variant].prompt
        if prompt is None or old.prompts == new.prompts:
            return None
        is_same = _prompts(old.prompts).get(prompt) == _prompts(new.prompts)[prompt]
        return None if is_same else "whose prompt changed"

    def _variant_changed(self, name: str) -> str | None:
        old, new = self._old_variants[name].identity, self._new_variants[name].identity
        changed = [part for part in new | old if old.get(part) != new.get(part)]
        return f"whose {changed[0]} changed" if changed else None

    def _only_adds(self) -> bool:
        return (
            not self._is_rescoring
            and self._run.reps >= self._earlier.run.reps
            and self._old_variants.keys() <= self._new_variants.keys()
            and self._old_cases.keys() <= self._new_cases.keys()
            and not any(
                self._change(variant, case)
                for variant in self._old_variants
                for case in self._old_cases
            )
        )

    def _copy(self, outcome: Outcome, calls: list[Call]) -> Result:
        answers = [call for call in calls if call.kind == "answer"]
        if not (self._is_rescoring and answers):
            return outcome, calls
        for call in answers:
            call.score = call.dimensions = call.notes = call.error = call.judge_calls = None
        outcome.status, outcome.error = "unmeasured", "not scored yet"
        outcome.score = outcome.dimensions = outcome.judge_cost_usd = None
        outcome.judge_cost_is_lower_bound = False
        outcome.unconfirmed_usd = sum(call.unconfirmed_usd for call in calls)
        return outcome, calls
