"""The errors in DCGM's metrics, as faults of their nodes."""

from collections.abc import Iterator
from typing import NamedTuple

from diagnosis.context import JobContext
from diagnosis.health import xids
from diagnosis.health.dcgm import SOURCE, ErrorKind, GpuError, Report
from diagnosis.health.faults import NodeFault
from diagnosis.health.sources import FAULT_SOURCES
from diagnosis.words import gpu_name


class _Meaning(NamedTuple):
    summary: str
    message: str  # a template with {gpu} and {value}
    sure: bool


_MEANINGS: dict[ErrorKind, _Meaning] = {
    "double_bit": _Meaning("a double-bit ECC error", "The count of double-bit errors on {gpu} rose by {value}.", True),
    "remap_failure": _Meaning("a row of memory that could not be remapped", "Remapping failed on {gpu}.", True),
    # A job can survive these three, and the last may be a problem of the exporter itself.
    "remapped_row": _Meaning(
        "an uncorrectable memory error", "The count of rows remapped for such errors on {gpu} rose by {value}.", False
    ),
    "nvlink": _Meaning("an NVLink error", "The count of NVLink recovery errors on {gpu} rose by {value}.", False),
    "silent": _Meaning("a loss of contact", "{gpu} stopped reporting, and the node's other GPUs went on.", False),
}


@FAULT_SOURCES.rule("faults-in-dcgm")
def in_dcgm(context: JobContext) -> Iterator[NodeFault]:
    """A GPU is faulty if DCGM's metrics show a new Xid that is not a harmless one, an error count that rose, or that it
    alone stopped reporting.
    """
    errors = (error for report in context.attached(SOURCE, Report) for error in report.errors)
    for error in dict.fromkeys(errors):  # two incidents may have found the same one
        if meaning := _meaning(error):
            yield NodeFault(
                node=error.node,
                source="DCGM",
                category="gpu_hardware",
                summary=meaning.summary,
                message=meaning.message.format(gpu=gpu_name(error.gpu), value=error.value),
                start=error.at,
                end=error.at,  # as with an event, nothing says how long it lasted
                last_event=error.at,
                sure=meaning.sure,
                xid=error.value if error.kind == "xid" else None,
                gpu=error.gpu,
                pod=error.pod,
            )


def _meaning(error: GpuError) -> _Meaning | None:
    if error.kind != "xid":
        return _MEANINGS[error.kind]
    if error.value in xids.HARMLESS:
        return None
    message = "The last Xid of {gpu} changed to {value}."
    return _Meaning(xids.summary(error.value), message, xids.is_sure(error.value))
