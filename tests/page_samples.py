"""A store with something for every view, and markup wherever a user can put text."""

import random
from urllib.parse import quote

import bakeoff

SCRIPT = "<script>window.hacked=1</script>"
# A board's name cannot hold a slash.
BOARD = '<img src=x onerror="window.hacked=1"> 100% ?&#'
PATCH = "diff --git a/sum.py b/sum.py\n--- a/sum.py\n+++ b/sum.py\n@@ -1 +1 @@\n-a - b\n+a + b\n"
HOME = f"/boards/{quote(BOARD, safe='')}"
VIEWS = [
    "/",
    HOME,
    f"{HOME}?by=kind",
    f"{HOME}/cases",
    f"{HOME}/cases?only=failures&page=2",
    f"{HOME}/cases?only=disagreements&a={quote(SCRIPT)}&b=patcher",
    f"{HOME}/case?id={quote(SCRIPT)}0",
    f"{HOME}/compare",
    f"{HOME}/runs",
    f"{HOME}@1",
    "/boards/priced",
    "/boards/priced/case?id=0",
    "/boards/race",
    "/boards/race/cases",
    "/boards/race/compare",
    "/boards/support",
    "/boards/support/experiment",
    "/boards/support/compare",
    "/boards/support/roles",
    "/boards/support?role=backend",
    "/boards/support/experiment?role=backend",
    "/training",
    "/training/runs",
]


def fill(folder):
    """Gives the arguments that serve it."""
    store = folder / "store.db"
    _evals(store)
    board = experiment(store, "support")
    role = board.role("backend")
    role.register("terse", prompt=f"Be brief. {SCRIPT}")
    role.register("thorough", prompt="Check everything.")
    role.record("terse", success=True)
    table = ["variant,case,score,cost_usd"]
    for name, skill, cost in ((SCRIPT, 9, 0.03), ("cheap", 6, 0.001), ("poor", 3, 0.01)):
        table += [f"{name},{case},{int(case % 10 < skill)},{cost}" for case in range(40)]
    (folder / "priced.csv").write_text("\n".join(table))
    bakeoff.import_results(folder / "priced.csv", board="priced", store=store)
    (folder / "reference.csv").write_text("env,random,human\nA,0,50\nB,0,100\n")
    return ["--store", store, "--training", curves(folder), "--reference", folder / "reference.csv"]


def experiment(store, name, requests=400):
    """One in which the challenger has earned its promotion."""
    board, chance = bakeoff.Board(name, store, seed=1), random.Random(2)
    board.start_experiment(control="coder", challenger=SCRIPT, fraction=0.5)
    for _ in range(requests):
        assigned = board.route()
        board.record(assigned, success=chance.random() < (0.4, 0.9)[assigned.variant == SCRIPT])
    return board


def curves(folder):
    chance, rows = random.Random(2), ["algo,env,seed,step,return"]
    for algo, pace in ((SCRIPT, 3), ("ppo", 2)):
        for env, seed, step in ((e, s, t) for e in "AB" for s in range(5) for t in range(1, 21)):
            rows.append(f"{algo},{env},{seed},{step * 1000},{step * pace + chance.gauss(0, 4)}")
    (folder / "curves.csv").write_text("\n".join(rows))
    return folder / "curves.csv"


def _evals(store):
    cases = [{"id": f"{SCRIPT}{n}", "n": n, "kind": [SCRIPT, "plain"][n % 2]} for n in range(120)]

    def shaky(case):
        if case["n"] % 7 == 0:
            raise ValueError(SCRIPT)
        return "right" if case["n"] % 3 else "wrong"

    def score(output, case):
        is_right = "right" in output or (output == PATCH and case["n"] % 2 == 0)
        return bakeoff.Score(is_right, notes=f"Judged: {SCRIPT}", dimensions={SCRIPT: is_right})

    variants = {SCRIPT: lambda case: f"right {SCRIPT}", "shaky": shaky, "patcher": lambda c: PATCH}
    declared = bakeoff.Eval(BOARD, cases=cases, variants=variants, score=score)
    declared.run(store=store, limit=10, reps=2)
    declared.run(store=store)
    bakeoff.Eval("race", cases=cases, variants=variants, score=score).run(store=store, race=True)
