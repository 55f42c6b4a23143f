"""A gate's report: as a summary for a pull request, and as JUnit XML."""

from bakeoff.records.gate import GateReport
from bakeoff.records.numbers import Scale, counted
from bakeoff.records.splitting import split
from bakeoff.render.blocks import Column, Layout, Line, Table, Tone, column, informative
from bakeoff.render.text import for_xml

_TONES: dict[str, Tone] = {"passed": "good", "inconclusive": "unsure"}
_CASES_SHOWN, _VARIANTS_SHOWN = 10, 10


def lay_out_gate(report: GateReport) -> Layout:
    rows, scale = report.rows, Scale(report.bounded)
    against = f" against {report.baseline}" if report.baseline else ""
    yield Line(f"Gate · {report.source}{against}", "title")
    yield Line(report.text, _TONES.get(report.verdict, "bad"), is_verdict=True)
    intervals = [
        "" if row.difference_low is None
        else f"{scale.change(row.difference_low)} to {scale.change(row.difference_high)}"
        for row in rows
    ]  # fmt: skip
    measures = [
        column("Baseline", rows, lambda row: scale.score(row.baseline)),
        column("Now", rows, lambda row: scale.score(row.score)),
        column("Change", rows, lambda row: scale.change(row.difference)),
        Column("Interval", intervals, tone="quiet"),
        column("Cases", rows, lambda row: f"{row.pairs:,}"),
    ]
    names = Column("Variant", [row.variant for row in rows], "name")
    yield Table(
        [names, Column("Result", [row.finding for row in rows], "name"), *informative(measures)]
    )
    yield [
        Line(f"{', '.join(row.variant for row in alike)}: {reasons}.")
        for reasons, alike in split(rows, lambda row: "; ".join(row.reasons)).items()
        if reasons
    ]
    for row in [row for row in rows if row.worse][:_VARIANTS_SHOWN]:
        worse = row.worse[:_CASES_SHOWN]
        part = f"; these are the first {len(worse)}" if len(worse) < len(row.worse) else ""
        yield Line(f"{row.variant} got worse on {counted(len(row.worse), 'case')}{part}:")
        yield Table(
            [
                Column("Case", [change.case for change in worse], "name"),
                column("Baseline", worse, lambda change: scale.score(change.baseline)),
                column("Now", worse, lambda change: scale.score(change.score)),
            ]
        )
    yield [Line(note, "quiet") for note in report.notes]


def junit(report: GateReport) -> str:
    """One test a variant."""
    from xml.etree.ElementTree import Element, SubElement, tostring

    unsure = "failure" if report.rules.strict else "skipped"
    tags = {"regressed": "failure", "incomplete": "error", "inconclusive": unsure, "new": "skipped"}
    found = [tags.get(row.finding) for row in report.rows]
    suite = Element(
        "testsuite", name=for_xml(f"bakeoff gate {report.source}"), tests=str(len(found))
    )
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(found.count(tag)))
    for row, own in zip(report.rows, found, strict=True):
        case = SubElement(suite, "testcase", classname="bakeoff.gate", name=for_xml(row.variant))
        if own:
            detail = SubElement(case, own, message=for_xml("; ".join(row.reasons)))
            detail.text = for_xml(
                "\n".join(f"{c.case}: {c.baseline:g} to {c.score:g}" for c in row.worse)
            )
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suite, "unicode")}\n'
