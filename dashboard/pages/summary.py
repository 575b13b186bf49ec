"""A job in Markdown, to paste into a ticket or a chat."""

import re

from dashboard.pages import words
from dashboard.pages.meter import Meter
from diagnosis.goodput.words import cost_line
from diagnosis.verdict import Incident, Verdict
from diagnosis.words import (
    certainty,
    correction_lines,
    doubt,
    group_line,
    line_of_code,
    next_step,
    particulars,
    rank_groups_to_show,
    why_not_counted,
)

_MARKUP = re.compile(r"([\\`*_\[\]<>|~&@])")


def markdown(verdict: Verdict, incident: Incident | None, meter: Meter, cluster: str, url: str) -> str:
    where = "/".join(filter(None, [cluster, verdict.namespace]))
    parts = [f"**{_text(verdict.name)}** ({_text(verdict.kind)} in {_text(where)}): {verdict.state}"]
    if incident:
        failure = incident.first_failure
        headline = ": ".join(words.headline(failure, verdict.replicas))
        facts = [
            f"Incident {incident.number} of {verdict.incidents[-1].number}",
            f"{failure.at:%Y-%m-%d %H:%M:%S} UTC" if failure.at else "",
            f"pod {failure.pod}" if failure.pod else "",
            f"node {failure.node}" if failure.node else "",
        ]
        code = [line_of_code(failure.location)] if failure.location else []
        parts += [
            f"**{_text(headline)}.** {words.BLAMES[failure.blame]}, {_text(certainty(failure))}.",
            _block(failure.message),
            _text(" · ".join(code + particulars(failure))),
            _text(" ".join([", ".join(filter(None, facts)) + ".", *words.aftermath(incident)])),
            "\n".join(f"- {_text(group_line(group))}" for group in rank_groups_to_show(incident)),
            _text(doubt(failure.rival)) if failure.rival else "",
            *map(_text, correction_lines(incident)),
            cost_line(incident.cost),
            f"What to do: {_text(advice)}" if (advice := next_step(failure)) else "",
            f"Runbook: <{failure.runbook}>" if failure.runbook else "",
        ]
    reading = f"{meter.figure} {meter.unit}".strip()
    explanation = f"{why_not_counted(verdict)} {verdict.retries.rule}"
    parts.append(f"Backoff: {reading}. {_text(explanation)}")
    for finding in verdict.findings:
        parts += [
            f"**{finding.severity.title()}:** {_text(f'{finding.message} {finding.advice}')}",
            _block(finding.fix),
        ]
    return "\n\n".join(filter(None, [*parts, url]))


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))


def _block(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}" if text else ""
