"""What columns are usually called."""

import re
from collections.abc import Iterable

from bakeoff.readers.columns import Table
from bakeoff.records.errors import unknown
from bakeoff.records.validation import listed

# Within a tuple, an earlier group of names is preferred to a later one.
VARIANT = (
    "variant variantid variantname",
    "model modelname modelid modelnameorpath llm agent agentname system method candidate config "
    "configuration provider harness promptname promptid promptversion promptvariant",
    "experiment run runname runid",
)
CASE = (
    "case caseid casename testcase testcaseid",
    "instanceid taskid sampleid questionid exampleid itemid problemid docid testid queryid",
    "id",
    "task taskname instance sample example item problem test testname",
    "question query input",
    "prompt",
)
SCORE = (
    "score correct iscorrect passed pass resolved solved success accuracy acc exactmatch em reward "
    "grade result value outcome f1"
)
REP = "rep repeat repetition trial epoch attempt seed run runid sample iteration"
METRIC = "metric metricname scorer"
TASK = "task taskname dataset benchmark suite"
STATUS = "status"
ERROR = "error errormessage exception"
OUTPUT = "output response completion prediction generation modeloutput"
PROMPT = "prompt input"
# For each figure: its names, with the factor that gives its unit.
FIGURES = {
    "latency_ms": {
        "latencyms durationms timems elapsedms responsetimems": 1,
        "latencys latencysec latencyseconds durations durationsec durationseconds times timesec "
        "timeseconds elapseds elapsedseconds seconds": 1000,
    },
    "cost_usd": {"costusd cost usd totalcost totalcostusd": 1},
    "input_tokens": {"inputtokens prompttokens tokensin": 1},
    "output_tokens": {"outputtokens completiontokens tokensout": 1},
}
TIME = "latency duration time elapsed"
# In a wide table, numbers under these names describe the case.
ABOUT_THE_CASE = (
    "answer expected target label gold reference difficulty level year length weight index idx row "
    f"note notes comment comments remarks {ERROR} "
    f"tokens totaltokens {REP} {TIME} {' '.join(CASE)} "
    + " ".join(names for own in FIGURES.values() for names in own)
)

_INDEX = re.compile(r"column 1|Unnamed: 0")
_USAGE = re.compile(
    r"(.+?)(?:(?:cost|latency|duration)(?:usd|ms|s)?|(?:input|output|total)?tokens)"
)


def key_of(name: str) -> str:
    """`Latency (ms)` and `latency_ms` are the same name."""
    return re.sub(r"[\W_]", "", name.casefold())


def called(columns: Iterable[str], names: str) -> list[str]:
    """The columns with any of these names, in the order of the names."""
    order = {name: place for place, name in enumerate(names.split())}
    found = [column for column in columns if key_of(column) in order]
    return sorted(found, key=lambda column: order[key_of(column)])


def is_index(name: str) -> bool:
    """Whether it is the first column, left unnamed by pandas or R."""
    return bool(_INDEX.fullmatch(name))


def usage_among(columns: list[str]) -> list[str]:
    """Such as `small_cost` beside `small` or `small_score`, in a wide table."""
    owners = {key_of(name).removesuffix("score") for name in columns}
    matches = {name: _USAGE.fullmatch(key_of(name)) for name in columns}
    return [name for name, match in matches.items() if match and match[1] in owners]


def named(table: Table, wanted: str | None, kind: str = "column") -> list[str]:
    """The columns that a flag names, with commas between them."""
    found = []
    for name in listed(wanted or (), table.columns):
        alike = [each for each in table.columns if key_of(each) == key_of(name)]
        if name not in table.columns and len(alike) != 1:
            raise unknown(kind, name, table.columns, table.source)
        found.append(name if name in table.columns else alike[0])
    return list(dict.fromkeys(found))
