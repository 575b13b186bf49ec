"""Formats a verdict for the terminal."""

import shutil
import textwrap
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

from diagnosis import words
from diagnosis.categories import BLAMES, CATEGORIES
from diagnosis.goodput.words import cost_line, goodput_line, step_of_total
from diagnosis.logs import omissions
from diagnosis.logs.lines import read_line, strip_colour
from diagnosis.masking import mask
from diagnosis.times import duration
from diagnosis.verdict import FINISHED, Affected, Finding, FirstFailure, Incident, Step, Verdict
from diagnosis.words import ROLES, claim, count, listed, replica_label, why_not_counted
from firstfault.cli.terminal import clean, paint

Texts = Mapping[tuple[str, str, int], str]  # logs, by pod UID, container and restart

LINES_BEFORE, LINES_AFTER = 6, 2
MOST_LISTED = 8
MOST_CELLS = 20
_STATES = {"failed": "red", "succeeded": "green", "running": "blue", "deleted": "dim"}
_SEVERITIES = {"info": "blue", "warning": "yellow", "critical": "red"}


def render(verdict: Verdict, texts: Texts) -> str:
    sections = [_heading(verdict)]
    for incident in _shown_in_full(verdict.incidents):
        failure = incident.first_failure
        sections += [_answer(incident, verdict.incident_count), _reasoning(failure.evidence)]
        sections += [_excerpt(failure, texts), _ranks(incident), _others(incident)]
    if not verdict.incidents:
        sections.append(_no_incident(verdict))
    sections += [_history(verdict), _training(verdict), _meter(verdict), *map(_finding, verdict.findings)]
    return "\n\n".join(filter(None, ("\n".join(section) for section in sections)))


def _shown_in_full(incidents: list[Incident]) -> list[Incident]:
    """The first incident, preceded by the latest if that has a different cause."""
    if not incidents:
        return []
    first, last = incidents[0].first_failure, incidents[-1].first_failure
    same = (first.category, first.fingerprint) == (last.category, last.fingerprint)
    return incidents[:1] if same else [incidents[-1], incidents[0]]


def _heading(verdict: Verdict) -> Iterator[str]:
    state = paint(verdict.state.upper(), f"bold {_STATES.get(verdict.state, 'yellow')}")
    yield f"{paint(verdict.name, 'bold')}  {state}"
    ended = verdict.ended_at and f"ended {verdict.ended_at:%Y-%m-%d %H:%M} UTC"
    if verdict.ended_at and (start := verdict.started_at or verdict.created_at):
        ended = f"{ended} after {duration(max((verdict.ended_at - start).total_seconds(), 0))}"
    run = verdict.run and f"{verdict.run.system.title()} {verdict.run.name}"
    attempt = verdict.run and verdict.run.attempt and f"attempt {verdict.run.attempt}"
    sizes = _count(verdict.replicas, "replica"), _count(verdict.gpus, "GPU")
    yield from _wrapped(_joined(verdict.kind, verdict.namespace, *sizes, ended, run, attempt), "dim")
    yield from _wrapped(verdict.reason and f"Its status says: {words.controller_reason(verdict)}", "dim")


def _no_incident(verdict: Verdict) -> Iterator[str]:
    yield from _wrapped(f"No failure is in sight{'' if verdict.state in FINISHED else ' so far'}.", "bold")
    if verdict.retries.countable and not verdict.retries.exact:
        yield from _wrapped("Part of the job's life was not seen, so a pod may have failed then.", "yellow")


def _answer(incident: Incident, incidents: int) -> Iterator[str]:
    failure = incident.first_failure
    if incidents > 1:
        yield paint(f"Incident {incident.number} of {incidents}", "dim")
    title = CATEGORIES[failure.category].title
    who = words.with_rank(failure.pod or "", failure.rank, failure.local_rank)
    yield from _wrapped(f"{who} {claim(failure)}: {title}" if who else title, "bold red", "✖ ")
    yield from _wrapped(failure.message, "bold", "  ")
    code = failure.location and words.line_of_code(failure.location, whole_path=True)
    yield from _wrapped(_joined(code, *words.particulars(failure)), "", "  ")
    details = _joined(
        BLAMES[failure.blame],
        words.certainty(failure),
        failure.actor and failure.actor not in failure.message and f"by {failure.actor}",
        failure.node and f"on {failure.node}",
        failure.exit_code is not None and f"exit {failure.exit_code}",
        _clock(failure.at),
        incident.recovered_at and "restarted",
    )
    yield from _wrapped(details, "", "  ")
    yield from _wrapped(cost_line(incident.cost), "", "  ")
    for line in words.correction_lines(incident):
        yield from _wrapped(line, "yellow", "  ")
    if failure.tied_with:
        yield from _wrapped(f"Too close in time to order against {listed(failure.tied_with, 4)}.", "yellow", "  ")
    if failure.rival:
        yield from _wrapped(words.doubt(failure.rival), "yellow", "  ")
    yield from _wrapped(words.next_step(failure), "cyan", "  → ")
    if failure.runbook:
        yield f"    Runbook: {clean(failure.runbook)}"


def _reasoning(steps: list[Step]) -> Iterator[str]:
    if steps:
        yield paint("Why", "bold")
    for number, step in enumerate(steps, 1):
        yield from _wrapped(step.text, "", f"  {number}. ")


def _step_to_quote(failure: FirstFailure, texts: Texts) -> Step | None:
    """The step whose log to quote: the error's line, else the end of the pod's log, else a peer's line."""
    steps = [s for s in failure.evidence if texts.get((s.pod_uid or "", s.container or "", s.restart or 0), "").strip()]
    lines = [step for step in steps if step.line and not step.document]
    best = [step for step in lines if step.pod == failure.pod or failure.message in step.text]
    if best or failure.blame == "cluster":
        return next(iter(best), None)
    ends = [step for step in steps if step.pod == failure.pod and not step.document and not failure.by_elimination]
    return next(iter(ends or lines), None)


def _excerpt(failure: FirstFailure, texts: Texts) -> Iterator[str]:
    step = _step_to_quote(failure, texts)
    if step is None:
        return
    lines = texts[step.pod_uid or "", step.container or "", step.restart or 0].removesuffix("\n").split("\n")
    numbers = omissions.file_numbers(lines)
    centre = bisect_right(numbers, step.line) if step.line else len(lines)
    shown = range(max(centre - LINES_BEFORE, 1) - 1, min(centre + LINES_AFTER, len(lines)))
    yield paint("Log", "bold") + "  " + paint(_joined(step.pod, step.container, _count(step.restart, "restart")), "dim")
    for place in shown:
        number = numbers[place]
        gutter = f"{'>' if number == step.line else ' '} {number:>{len(str(numbers[shown[-1]]))}} │ "
        # Mask again: removing colour codes and JSON quoting can reveal a secret that the first pass missed.
        text = _cut(clean(mask(_without_prefixes(lines[place]))), _width() - len(gutter))
        yield paint(gutter, "dim") + paint(text, "red" if number == step.line else "")


def _without_prefixes(raw: str) -> str:
    """Removes timestamps and logger names to save width. The rank stays, since ranks' lines interleave."""
    lines = [line for line in read_line(0, strip_colour(raw)) if line.text.strip()]
    if not lines:
        return ""
    rank = lines[-1].task or lines[-1].rank
    return f"[rank{rank}] {lines[-1].text}" if rank else lines[-1].text


def _ranks(incident: Incident) -> Iterator[str]:
    groups = words.rank_groups_to_show(incident)
    if groups:
        yield paint("Ranks", "bold")
    for group in groups:
        yield from _wrapped(words.group_line(group), "", "  ✖ " if group.role == "cause" else "  ○ ")


def _others(incident: Incident) -> Iterator[str]:
    """Lists the other pods, with one line for those that ended in the same way."""
    alike: dict[tuple[str, str], list[Affected]] = defaultdict(list)
    for other in (*incident.victims, *incident.torn_down):
        alike[other.role, "" if other.role == "torn_down" else CATEGORIES[other.category].title].append(other)
    if alike:
        yield paint("Other pods", "bold")
    for (role, title), group in alike.items():
        names = list(dict.fromkeys(_name(other) for other in group))
        many = count(len(names), "victim") if role == "victim" else f"{len(names):,} {ROLES[role]}"
        yield from _wrapped(_joined(f"{many}: {listed(names, 4)}", title), "", "  ○ ")
        if title and group[0].message:
            yield "    " + paint(_cut(clean(group[0].message), _width() - 4), "dim")


def _history(verdict: Verdict) -> Iterator[str]:
    incidents = verdict.incidents[-MOST_LISTED:]
    if len(incidents) < 2:
        return
    yield paint(f"All {verdict.incident_count:,} incidents", "bold")
    if rest := verdict.incident_count - len(incidents):
        yield paint(f"  … and {rest:,} earlier", "dim")
    for incident in incidents:
        failure = incident.first_failure
        line = _joined(_clock(incident.began_at), words.with_rank(_name(failure), failure.rank), failure.message)
        yield _cut(clean(f"  {incident.number}. {line}"), _width())


def _name(who: FirstFailure | Affected) -> str:
    return replica_label(who.replica) if who.replica else who.pod or ""


def _training(verdict: Verdict) -> Iterator[str]:
    if progress := verdict.progress:
        loss = progress.loss is not None and f"loss {progress.loss:.4g}"
        pace = progress.seconds_per_step and f"{progress.seconds_per_step:.3g} s a step"
        saved = progress.checkpoint_step is not None and f"checkpoint at {progress.checkpoint_step:,}"
        yield paint("Progress", "bold")
        yield from _wrapped(_joined(step_of_total(progress), loss, pace, saved), "", "  ")
        yield from _wrapped(f"Goodput {goodput_line(verdict.goodput)}" if verdict.goodput else "", "", "  ")


def _meter(verdict: Verdict) -> Iterator[str]:
    retries = verdict.retries
    if not retries.rule:
        return
    counted, fails_at = retries.counted, retries.fails_at
    tally = f"{'' if retries.exact else 'at least '}{counted} counted"
    if not retries.countable:
        meter, tally = "", ""
    elif fails_at:
        cells = min(fails_at, MOST_CELLS)
        spent = min(-(-counted * cells // fails_at), cells if counted >= fails_at else cells - 1)
        colour = "red" if counted >= fails_at else "yellow"
        meter, tally = (
            f"{paint('■' * spent, colour)}{paint('□' * (cells - spent), 'dim')}  ",
            f"{tally}, fails at {fails_at}",
        )
    else:
        meter, tally = "", f"{tally}, no limit" if retries.unlimited else tally
    free = retries.uncounted and f"{retries.uncounted} more not counted"
    yield f"{paint('Backoff', 'bold')}  {meter}{_joined(tally, free)}".rstrip()
    yield from _wrapped(why_not_counted(verdict), "", "  ")
    yield from _wrapped(retries.rule, "dim", "  ")


def _finding(finding: Finding) -> Iterator[str]:
    yield paint(finding.severity.title(), f"bold {_SEVERITIES[finding.severity]}") + "  " + paint(finding.code, "dim")
    yield from _wrapped(finding.message, "", "  ")
    yield from _wrapped(finding.advice, "cyan", "  → ")
    for line in finding.fix.splitlines():  # never wrapped, so that it can be pasted
        yield "      " + clean(line)


def _wrapped(text: str, styles: str, lead: str = "") -> Iterator[str]:
    lines = textwrap.wrap(
        clean(text), _width(), initial_indent=lead, subsequent_indent=" " * len(lead),
        break_on_hyphens=False, break_long_words=False,
    )  # fmt: skip
    return (paint(line, styles) for line in lines)


def _width() -> int:
    return max(min(shutil.get_terminal_size((120, 0)).columns, 140), 40)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _joined(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)


def _count(number: int | None, noun: str) -> str:
    return count(number, noun) if number else ""


def _clock(at: datetime | None) -> str:
    return f"{at:%H:%M:%S} UTC" if at else ""
