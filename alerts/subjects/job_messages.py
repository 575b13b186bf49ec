"""Composes the messages on jobs. They are read on phones, so the answer comes first, in one column."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from alerts import blocks, hooks, rules
from alerts.blocks import Block, Message
from alerts.models import Kind
from diagnosis import words
from diagnosis.categories import BLAMES, CATEGORIES
from diagnosis.goodput.words import cost_line
from diagnosis.times import duration
from diagnosis.verdict import FINISHED, Finding, FirstFailure, Incident, Verdict
from diagnosis.words import allowed, beside, claim, count, nobody
from history.models import Job

if TYPE_CHECKING:
    from alerts.subjects.jobs import JobNotification

LISTED = 10  # jobs in a digest
MOST_GROUPS = 4  # of ranks
LATE = timedelta(minutes=5)

_HEADLINES = {
    Kind.FAILED: "🔴 {} failed",
    Kind.LOOP: "🔁 {} is in an endless loop",
    Kind.STUCK: "⏳ {} is stuck",
    Kind.LOSS_DIVERGED: "📈 The loss of {} has diverged",
    Kind.NOT_RESUMED: "⏪ {} did not resume from its checkpoint",
    Kind.SLOWED_DOWN: "🐌 {} has slowed down",
    Kind.ON_FAULTY_NODE: "🧯 {} runs on a faulty node",
    Kind.BACKOFF: "🟠 {} has nearly spent its backoff",
    Kind.INCIDENT: "🟡 {} had an incident",
    Kind.CORRECTION: "✏️ Correction on {}",
    Kind.RECOVERED: "🟢 {} has recovered",
}


def single(notification: JobNotification) -> Message:
    job, verdict, now = notification.job, notification.verdict, notification.now
    failure = notification.incident.first_failure if notification.incident else None
    body = [blocks.aside(_identity(job, verdict))]
    if notification.corrects:
        body.append(
            blocks.prose(
                f"An earlier message named {notification.corrects}. {_why_changed(notification.corrects, failure)}"
            )
        )
    if notification.kind == Kind.CORRECTION and notification.incident and notification.is_for_other_routes():
        body.append(blocks.prose("It no longer matches this route."))
    if notification.kind == Kind.RECOVERED:
        gist = _recovery(verdict, now)
        body.append(blocks.prose(gist))
    else:
        findings = _findings(notification, verdict)
        gist = failure.message if failure else findings[0].message if findings else "No failure is seen in it now."
        body += _problem_blocks(notification, verdict, findings, now) or [blocks.prose(gist)]
    if url := _job_url(notification):
        body.append(blocks.link(url, "See the evidence" if failure else "Open the job"))
    return Message(_headline(notification), gist, body, _owners([notification]))


def _why_changed(earlier_culprit: str, failure: FirstFailure | None) -> str:
    if failure and failure.correction:
        return f"{failure.correction.by} has corrected that."
    return (
        "That correction no longer stands."
        if rules.CORRECTED_BY in earlier_culprit
        else "Later evidence has changed that."
    )


def _notes(notification: JobNotification) -> list[str]:
    """People's correction of the incident, and their notes on its error."""
    if notification.incident is None or notification.kind == Kind.RECOVERED:
        return []
    failure = notification.incident.first_failure
    whose = [f"Corrected by {failure.correction.by}."] if failure.correction else []
    notes = [f"Note: {note}" for note in hooks.notes(notification.job, [failure])]
    return whose + words.correction_lines(notification.incident) + notes


def digest(several: Sequence[JobNotification]) -> Message:
    failures = [notification.incident.first_failure for notification in several if notification.incident]
    causes = Counter(map(_cause, failures))
    headline, body = f"🔴 {len(several)} jobs are in trouble", []
    if several[0].kind == Kind.RECOVERED:
        headline = f"🟢 {len(several)} jobs have recovered"
    elif len(causes) == 1 and len(failures) == len(several):
        first, opening = failures[0], "✏️ Correction:" if several[0].kind == Kind.CORRECTION else "🔴"
        headline = f"{opening} {len(several)} jobs hit: {_cause(first)}"
        body.append(blocks.prose(f"{BLAMES[first.blame].capitalize()}. {first.advice}".strip()))
    elif causes:
        body.append(blocks.prose("\n".join(f"{jobs} × {cause}" for cause, jobs in causes.most_common(5))))
    for notification in sorted(several, key=lambda notification: list(Kind).index(notification.kind))[:LISTED]:
        failure = notification.incident and notification.incident.first_failure
        error = f"\n{_process(failure) or 'No pod named'}: {failure.message}" if failure else ""
        error = "" if notification.kind == Kind.RECOVERED else "\n".join([error, *_notes(notification)])
        body += [
            blocks.link(_job_url(notification), _headline(notification)),
            blocks.aside(_identity(notification.job, notification.verdict) + error),
        ]
    if rest := max(0, len(several) - LISTED):
        body += blocks.page_link(f"And {rest} more", "jobs") or [blocks.prose(f"And {rest} more.")]
    return Message(headline, ", ".join(map(_name, several[:LISTED])), body, _owners(several))


def _name(notification: JobNotification) -> str:
    name = (notification.verdict.run and notification.verdict.run.name) or notification.verdict.name
    return name if len(name) <= 80 else f"…{name[-79:]}"


def _headline(notification: JobNotification) -> str:
    if notification.retried_as and notification.kind == Kind.FAILED and notification.retried_as.state not in FINISHED:
        return f"🟡 {_name(notification)} failed, and is being retried"
    return _HEADLINES[notification.kind].format(_name(notification))


def _identity(job: Job, verdict: Verdict) -> str:
    attempt = f"attempt {verdict.run.attempt}" if verdict.run and verdict.run.attempt else ""
    parts = [f"{job.kind} {job.namespace}/{job.name}", attempt, job.cluster, job.owner and f"by {job.owner}"]
    return " · ".join(filter(None, parts))


def _findings(notification: JobNotification, verdict: Verdict) -> list[Finding]:
    """The findings that raised these alerts, or else the job's first finding that is more than `info`."""
    kinds = [alert.kind for alert in notification.alerts]
    own = [finding for kind in dict.fromkeys(kinds) for found, finding in rules.findings(verdict) if found == kind]
    return own[:3] or [finding for finding in verdict.findings if finding.severity != "info"][:1]


def _problem_blocks(
    notification: JobNotification, verdict: Verdict, findings: list[Finding], now: datetime
) -> list[Block]:
    body = []
    if notification.incident:
        failure = notification.incident.first_failure
        body += [blocks.prose(_who(failure)), blocks.code(failure.message), *_processes(notification.incident)]
        cost = f"\n{line}" if (line := cost_line(notification.incident.cost)) else ""
        advice = f"\nFix: {to_do}" if (to_do := words.what_to_do(failure)) else ""
        body.append(blocks.prose(" ".join(_status_sentences(notification, verdict, now)) + cost + advice))
        body += [blocks.link(failure.runbook, "Open the runbook")] if failure.runbook else []
        body += map(blocks.prose, _notes(notification))
    for finding in findings:
        body += _finding(finding, notification.incident.first_failure if notification.incident else None)
    return body


def _finding(finding: Finding, failure: FirstFailure | None) -> list[Block]:
    """A finding's blocks, without what the message has already said about the failure."""
    if failure and finding.code == "repeated_failure":
        return [blocks.prose("The same failure has happened before, so another retry is unlikely to help.")]
    advice = "" if failure and finding.advice == failure.advice else finding.advice
    return [
        blocks.prose(f"{beside(finding, failure)} {advice}"),
        *([blocks.fix(finding.fix)] if finding.fix else []),
    ]


def _processes(incident: Incident) -> list[Block]:
    """The line of code, the error's figures, how the ranks ended, and any rival cause."""
    failure, groups = incident.first_failure, words.rank_groups_to_show(incident)
    code = [words.line_of_code(failure.location)] if failure.location else []
    ranks = [words.group_line(group) for group in groups[:MOST_GROUPS]]
    if rest := sum(group.count for group in groups[MOST_GROUPS:]):
        ranks.append(f"and {count(rest, 'other rank')}")
    texts = [" · ".join(code + words.particulars(failure)), "\n".join(ranks)]
    asides = [blocks.aside(text) for text in texts if text]
    return asides + ([blocks.prose(words.doubt(failure.rival))] if failure.rival else [])


def _process(failure: FirstFailure) -> str:
    return words.with_rank(failure.pod or "", failure.rank, failure.local_rank)


def _who(failure: FirstFailure) -> str:
    """Says who failed first, with no more certainty than the verdict has."""
    if not (process := _process(failure)):
        who = f"{nobody(failure)}."
    else:
        who = f"{process} {claim(failure)}{f', on {failure.node}' if failure.node else ''}."
    if failure.same_error_pods > 1:
        who += f" The same error hit {failure.same_error_pods:,} pods."
    return f"{who}\n{CATEGORIES[failure.category].title}: {BLAMES[failure.blame]}."


def _status_sentences(notification: JobNotification, verdict: Verdict, now: datetime) -> Iterator[str]:
    incident, retries = notification.incident, verdict.retries
    assert incident
    if followers := len({each.replica for each in incident.victims}):
        yield f"{count(followers, 'other replica')} failed with it."
    if verdict.incident_count > 1:
        yield f"Incident {incident.number} of {verdict.incident_count}."
    if (at := verdict.ended_at or incident.began_at) and now - at > LATE:
        yield f"That was {_since(at, now)} ago."
    if verdict.state in FINISHED:
        spent = retries.countable and retries.fails_at is not None and retries.counted >= retries.fails_at
        yield "It has no retries left." if spent else "Its controller will not retry it."
    else:
        yield f"The job is {verdict.state}."
        # A backoff alert's finding already says this.
        if all(alert.kind != Kind.BACKOFF for alert in notification.alerts):
            yield _retries_left(verdict)
    if later := notification.retried_as:
        yield f"A later attempt, {later.name}, is {later.state}."


def _retries_left(verdict: Verdict) -> str:
    retries = verdict.retries
    if retries.unlimited:
        return "Nothing limits its retries."
    if not retries.countable or retries.fails_at is None or retries.incidents_left is None:
        return retries.rule
    most, at_least = allowed(retries), "" if retries.exact else "at least "
    spent = f"Backoff: {at_least}{min(retries.counted, most)} of {most} spent" if most else "It is allowed no retry"
    if not (left := retries.incidents_left):
        return f"{spent}; the next incident ends it."
    return f"{spent}; it can survive {'' if retries.exact else 'at most '}{count(left, 'more incident')}."


def _recovery(verdict: Verdict, now: datetime) -> str:
    after = f", after {count(verdict.incident_count, 'incident')}" if verdict.incidents else ""
    if verdict.state == "succeeded":
        return f"It has succeeded{after}."
    since = verdict.incidents[-1].recovered_at if verdict.incidents else None
    return (
        f"It is running{after}{f', the last over {_since(since, now)} ago' if since else ''}. {_retries_left(verdict)}"
    )


def _cause(failure: FirstFailure) -> str:
    title = CATEGORIES[failure.category].title
    return f"{title} ({failure.node})" if failure.blame == "cluster" and failure.node else title


def _since(at: datetime, now: datetime) -> str:
    return duration(max(0, (now - at).total_seconds()))


def _job_url(notification: JobNotification) -> str:
    return blocks.page_url(
        "job", notification.verdict.uid, **({"incident": notification.incident.id} if notification.incident else {})
    )


def _owners(several: Sequence[JobNotification]) -> tuple[str, ...]:
    """The owners to mention. An all-clear mentions nobody."""
    return tuple(
        dict.fromkeys(
            notification.job.owner for notification in several if notification.job.owner and not notification.resolves()
        )
    )
