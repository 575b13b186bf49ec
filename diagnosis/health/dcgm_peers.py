"""The one GPU that differed from a job's others. It is a hint for a person, and never changes the blame."""

from diagnosis.context import JobContext
from diagnosis.health.dcgm import SOURCE, Measure, Outlier, Report, short_name
from diagnosis.incidents.affected import CLOSING, IncidentOutcome
from diagnosis.signals import step
from diagnosis.tolerances import CASCADE
from diagnosis.verdict import Step

_WORDS: dict[Measure, tuple[str, str]] = {
    "utilisation": ("utilisation", "%"),
    "clock": ("SM clock", " MHz"),
    "temperature": ("temperature", " °C"),
}


@CLOSING.rule("gpu-apart-in-hang")
def apart_in_hang(outcome: IncidentOutcome) -> list[Step] | None:
    """If nothing shows the cause of a hang, the explanation names the one GPU whose utilisation was far from all the
    others'. That is a hint, and does not change the blame.
    """
    context, cause, affected = outcome
    if not cause.by_elimination:
        return None
    timeouts = [each.at.timestamp() for each in affected if each.at and each.category == "collective_timeout"]
    for outlier in filter(None, (report.in_hang for report in context.attached(SOURCE, Report))):
        if timeouts and abs(outlier.at - min(timeouts)) <= CASCADE:
            text = f"In the minute before the first timeout, {comparison(outlier)}. That is a lead, and no proof."
            return [evidence(context, outlier, text)]
    return None


def in_slowdown(context: JobContext, since: float) -> Outlier | None:
    """The outlier from the latest query, if that was made during this slowdown and the GPU's pod is still running."""
    for outlier in filter(None, (report.in_slowdown for report in context.attached(SOURCE, Report))):
        pod = context.pod_named(outlier.pod.partition("/")[2], outlier.at)
        if outlier.at >= since and pod and pod.alive:
            return outlier
    return None


def comparison(outlier: Outlier) -> str:
    """Such as "the SM clock of GPU 3 of gpu-node-7 was 345 MHz, against 1,965 to 1,980 MHz on 15 other GPUs"."""
    measure, unit = _WORDS[outlier.measure]
    others = " to ".join(dict.fromkeys(f"{value:,.0f}" for value in (outlier.lowest, outlier.highest)))
    return (
        f"the {measure} of {short_name(outlier.gpu, outlier.node)} was {outlier.value:,.0f}{unit}, "
        f"against {others}{unit} on {outlier.peers:,} other GPUs of the job"
    )


def evidence(context: JobContext, outlier: Outlier, text: str) -> Step:
    return step("node", text, outlier.at, context.pod_named(outlier.pod.partition("/")[2], outlier.at))
