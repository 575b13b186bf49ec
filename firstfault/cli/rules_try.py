"""`firstfault rules try`: which verdicts a site file would change. It saves nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from diagnosis import site
from diagnosis.site import PREFIX, Site
from diagnosis.verdict import FirstFailure, Verdict
from diagnosis.words import count, with_rank
from firstfault import site_file
from firstfault.cli import CommandError, terminal
from firstfault.cli.database import open_database
from ingest.files.explaining import verdict_on
from ingest.files.limits import Unreadable
from ingest.files.reading import read_each

_OF_PROGRESS = ("step", "total_steps", "loss", "checkpoint_step", "steps_redone")


class VerdictPair(NamedTuple):
    before: Verdict | None  # None if only one of the two site files knows the job's kind
    after: Verdict | None


def run(file: str, paths: list[str]) -> int:
    try:
        new = site_file.read(file)
    except site_file.BadSite as error:
        raise CommandError(terminal.clean(str(error))) from None
    total, trials = _on_files(new, paths) if paths else _on_history(new)
    changed, used = 0, set()
    for pair in trials:
        used |= {step.rule for failure in _failures(pair.after) for step in failure.evidence}
        if lines := list(_differences(pair)):
            changed += 1
            terminal.show("\n".join(map(terminal.clean, lines)) + "\n")
    terminal.show(f"{changed:,} of {count(total, 'verdict')} would change. Nothing was saved.")
    added = [each for each in new.signatures if each.role == "cause" and each not in site.current().signatures]
    if idle := [each.id for each in added if PREFIX + each.id not in used]:
        terminal.show(f"These signatures gave no first failure: {', '.join(idle)}.")
    return 0


def _on_files(new: Site, paths: list[str]) -> tuple[int, Iterator[VerdictPair]]:
    if "-" in paths:
        raise CommandError("The input is read twice, so it cannot be standard input. Save it to a file.")
    before = _explained(paths)
    with site.using(new):
        after = _explained(paths)
    keys = dict.fromkeys([*before, *after])
    return len(keys), (VerdictPair(before.get(key), after.get(key)) for key in keys)


def _explained(paths: list[str]) -> dict[tuple[int, str], Verdict]:
    try:
        recordings = enumerate(read_each(paths))
    except Unreadable as error:
        raise CommandError(terminal.clean(f"Cannot read {error}.")) from None
    return {(number, job.root.uid): verdict_on(job, each) for number, each in recordings for job in each.jobs()}


def _on_history(new: Site) -> tuple[int, Iterator[VerdictPair]]:
    open_database()
    from history import trials
    from history.models import Job

    return Job.objects.diagnosed().count(), (VerdictPair(*pair) for pair in trials.under(new))


def _failures(verdict: Verdict | None) -> list[FirstFailure]:
    return [incident.first_failure for incident in verdict.incidents] if verdict else []


def _differences(pair: VerdictPair) -> Iterator[str]:
    before, after = _lines(pair.before), _lines(pair.after)
    if (job := pair.after or pair.before) and before != after:
        yield f"{job.kind} {'/'.join(filter(None, (job.namespace, job.name)))}"
        yield from (f"  - {line}" for line in before if line not in after)
        yield from (f"  + {line}" for line in after if line not in before)


def _lines(verdict: Verdict | None) -> list[str]:
    """The parts of a verdict that a person would notice, as lines to compare."""
    if verdict is None:
        return []
    lines = [f"{verdict.state}, {count(verdict.incident_count, 'incident')}"]
    for failure in _failures(verdict):
        who = with_rank(failure.pod or "no pod", failure.rank)
        lines += [f"{who}: {failure.category}, {failure.confidence} confidence: {failure.message}"]
        lines += [f"retry: {failure.retry}", f"advice: {failure.advice or 'none'}"]
        lines += [f"runbook: {failure.runbook}"] if failure.runbook else []
        lines += [f"rule: {step.rule}" for step in failure.evidence if (step.rule or "").startswith(PREFIX)]
    lines += [f"finding: {finding.code}" for finding in verdict.findings]
    figures = {name: getattr(verdict.progress, name, None) for name in _OF_PROGRESS}
    lines += [f"{name}: {value}" for name, value in figures.items() if value is not None]
    return list(dict.fromkeys(lines))
