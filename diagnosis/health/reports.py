"""Turns one condition, event, label or taint into a fault, if it reports one."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from diagnosis.health import agents, xids
from diagnosis.health.faults import NodeFault
from diagnosis.logs import details
from diagnosis.logs.summary import Gpu
from diagnosis.rulebook import RuleSet

_LONGEST_MESSAGE = 400
_INDEX = re.compile(r"\bgpu[-:. _]?(\d{1,2})(?![\w-]|:\d)", re.IGNORECASE)
# Only broken hardware is described in these words.
_HARDWARE = {
    "f(?:allen|ell).?off|gpu.?(?:is.?)?lost": "a GPU that fell off the bus",
    "double.?bit|_DBE_": "a double-bit ECC error",
    "uncorrect(?:able|ed)": "an uncorrectable memory error",
    "remap\\w*.?fail": "a row of memory that could not be remapped",
    "count.?mismatch": "a missing GPU",
}
_NOT_ZERO = r"(?![\w ]{0,30}[:=] ?0\b)"  # a report may list counters
_ALL_CLEAR = re.compile(r"is now: (?:False|Unknown)|\bno (?:\w+ ){0,3}(?:errors?|failures?|issues?)\b", re.IGNORECASE)
_HARMLESS = re.compile(r"throttl|clocks?.event|(?:thermal|power).violation|non.?fatal", re.IGNORECASE)


class NodeReport(NamedTuple):
    place: agents.ReportPlace
    name: str
    value: str
    reason: str = ""
    message: str = ""
    old_xids: frozenset[int] = frozenset()  # Xids of an earlier fault, which the reason may still name

    @property
    def text(self) -> str:
        if self.place in ("label", "taint"):
            return f"{self.name}={self.value} {self.message}".strip().removesuffix("=")
        return ": ".join(filter(None, (self.name, self.reason, self.message)))

    @property
    def row(self) -> agents.Row | None:
        return agents.row_for(self.place, self.name, self.value, self.reason or self.message)

    @property
    def xids(self) -> list[int]:
        is_about_xids = re.search("(?<!s)xid|logsxid", self.name, re.I) is not None
        old = self.old_xids.difference(xids.named_in(self.message, is_about_xids=is_about_xids))
        return [code for code in xids.named_in(self.text, is_about_xids=is_about_xids) if code not in old]

    @property
    def broken_hardware(self) -> str | None:
        """The hardware fault that the text describes, if any."""
        matches = (what for words, what in _HARDWARE.items() if re.search(f"(?:{words}){_NOT_ZERO}", self.text, re.I))
        return next(matches, None)

    @property
    def names_a_fault(self) -> bool:
        return self.broken_hardware is not None or xids.worst(self.xids) in xids.MEANINGS


READINGS = RuleSet[[NodeFault, NodeReport], NodeFault]("What does the text of a node's report add?")
FALSE_ALARMS = RuleSet[[NodeReport], bool]("Does the text of a node's report show that it is no fault?")


def read(report: NodeReport, node: str, start: float) -> NodeFault | None:
    row = report.row
    if row is None or row.meaning in ("repair", "nothing") or FALSE_ALARMS.any(report):
        return None
    fault = NodeFault(
        node=node,
        source=row.source,
        category=row.category,
        summary=row.summary,
        message=" ".join(report.text.split())[:_LONGEST_MESSAGE],
        start=start,
        sure=row.meaning == "fault",
        rule=row.site_id,
    )
    return READINGS.revise(fault, report) if fault.category == "gpu_hardware" else fault


@FALSE_ALARMS.rule("only-harmless-xids")
def only_harmless_xids(report: NodeReport) -> bool:
    """If a report names only Xids that applications cause, or that merely follow another error or show wear, it is not
    a node fault.
    """
    return bool(report.xids) and xids.worst(report.xids) is None


@FALSE_ALARMS.rule("all-clear-event")
def all_clear(report: NodeReport) -> bool:
    """An event that only says that a condition has cleared is not a fault."""
    return report.place == "event" and _ALL_CLEAR.search(report.message) is not None


@FALSE_ALARMS.rule("text-names-no-fault")
def names_no_fault(report: NodeReport) -> bool:
    """A general-purpose report is not a fault unless its text names a hardware Xid or broken hardware."""
    return report.row is not None and report.row.meaning == "unclear" and not report.names_a_fault


@FALSE_ALARMS.rule("only-slow-or-non-fatal")
def only_slow(report: NodeReport) -> bool:
    """A report of throttling, or of an error that the driver calls non-fatal, is not a fault unless it also names
    broken hardware.
    """
    return _HARMLESS.search(report.text) is not None and not report.names_a_fault


@READINGS.rule("hardware-in-words")
def hardware_in_words(fault: NodeFault, report: NodeReport) -> NodeFault | None:
    """If a report has words such as "double-bit" or "uncorrectable", the fault is sure,
    whichever agent reports it.
    """
    return replace(fault, summary=what, sure=True) if (what := report.broken_hardware) else None


@READINGS.rule("xid-in-report")
def xid_in_report(fault: NodeFault, report: NodeReport) -> NodeFault | None:
    """If a report names Xids, the worst one decides what the fault is and whether it is sure."""
    code = xids.worst(report.xids)
    if code is None:
        return None
    is_sure = xids.is_sure(code) if code in xids.MEANINGS else fault.sure
    return replace(fault, xid=code, summary=xids.summary(code), sure=is_sure)


@READINGS.rule("gpu-in-report")
def gpu_in_report(fault: NodeFault, report: NodeReport) -> NodeFault | None:
    """If a report names a GPU by its index, UUID or PCI address, the fault is tied to that GPU."""
    gpu, indexes = details.gpu(report.text) or Gpu(), set(_INDEX.findall(report.text))
    gpu = replace(gpu, index=int(indexes.pop()) if len(indexes) == 1 else None)
    return replace(fault, gpu=gpu) if gpu != Gpu() else None
