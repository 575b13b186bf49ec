"""A job's facts in, its verdict out. Duplicates and the order of the facts do not change the answer."""

import msgspec

from diagnosis import compaction, detectors, findings, namespace_deletion
from diagnosis.context import JobContext
from diagnosis.corrections.applying import corrected, detached
from diagnosis.facts import JobFacts
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.goodput.accounting import account
from diagnosis.health import dcgm_faults, dcgm_memory, dcgm_peers  # noqa: F401  (importing registers their rules)
from diagnosis.incidents.describing import IncidentAnalysis, describe
from diagnosis.incidents.grouping import group
from diagnosis.objects import schema
from diagnosis.objects.pods import accelerators
from diagnosis.patience import DEFAULT_PATIENCE, Patience
from diagnosis.pods import main_runs
from diagnosis.progress.report import progress
from diagnosis.retries import retries, spent
from diagnosis.shortening import shortened
from diagnosis.state import state
from diagnosis.timeline import timeline
from diagnosis.times import earliest, latest, moment
from diagnosis.tolerances import EVIDENCE_DUE, STAMP
from diagnosis.verdict import FINISHED, Diagnosis, State, Verdict


def diagnose(facts: JobFacts, now: float, patience: Patience = DEFAULT_PATIENCE) -> Diagnosis:
    context = JobContext(compaction.without_compacted(facts), now, patience)
    analyses = _analyses(context)
    if revised := namespace_deletion.backdated(context, analyses):
        context = JobContext(revised, now, patience)
        analyses = _analyses(context)
    now_state = state(context, analyses)  # before corrections, which change a cause but never the job's state
    analyses = corrected(context, analyses)
    verdict = _verdict(context, analyses, now_state)
    job = DiagnosedJob(context, analyses, verdict)
    verdict.findings = findings.find(job)
    if analyses and analyses[-1].cause.by_elimination:
        # Schedule another diagnosis: if the missing evidence has still not come by then, that is evidence too.
        job.has_lasted(analyses[-1].group.last, EVIDENCE_DUE + STAMP)
    lanes = timeline(context, analyses)
    if context.series.segments:
        account(context, verdict, lanes, last_evidence(context.facts))
    return Diagnosis(verdict, lanes, earliest(*job.deadlines), spent(context, analyses))


def last_evidence(facts: JobFacts) -> float:
    """The latest time in the input, which serves as "now" when diagnosing a recording."""
    return max(last_own_evidence(facts), facts.saved_at or 0.0)


def last_own_evidence(facts: JobFacts) -> float:
    """The latest time in the job's own facts."""
    times: list[float | None] = [log.summary.last_at for log in facts.logs]
    times += [document.at for document in facts.documents]
    for fact in (facts.root, *facts.controllers, *facts.pods, *facts.events):
        times += [fact.seen, fact.deleting_seen, fact.gone_seen, *(condition.seen for condition in fact.conditions)]
    for pod in facts.pods:
        times += [pod.ended_seen, *(wait.seen for wait in pod.waits), *(r.finished_seen or r.seen for r in pod.runs)]
    return latest(*times, *(event.last_at for event in facts.events)) or 0.0


def _analyses(context: JobContext) -> list[IncidentAnalysis]:
    return describe(context, group(context, detectors.find(context)))


def _verdict(context: JobContext, analyses: list[IncidentAnalysis], now_state: State) -> Verdict:
    root, ending = context.facts.root, context.ending
    incidents = [analysis.incident for analysis in analyses]
    if incidents and now_state == "failed":
        incidents[-1].ended_job = True
    ended = ending.at if ending else last_own_evidence(context.facts) if now_state in FINISHED else None
    starts = (context.started_at(pod, run) for pod in context.pods for run in main_runs(pod)[:1])
    return Verdict(
        kind=context.kind.root.kind,
        namespace=root.namespace,
        name=root.name,
        uid=root.uid,
        state=now_state,
        reason=shortened(ending.message or ending.reason).rstrip(":") if ending else "",
        created_at=moment(root.created),
        started_at=moment(earliest(*starts)),
        ended_at=moment(ended or None),
        replicas=sum(role.replicas for role in context.kind.roles) or len(context.replicas),
        gpus=_gpus(context),
        run=context.run,
        first_failure=incidents[0].first_failure if incidents else None,
        latest_failure=incidents[-1].first_failure if incidents else None,
        incidents=incidents,
        incident_count=len(incidents) + sum(compacted.incidents for compacted in context.facts.folds),
        retries=retries(context, analyses),
        progress=progress(context.series, root),
        detached_corrections=detached(context.facts, incidents),
    )


def _gpus(context: JobContext) -> int:
    """The GPUs that the spec requests, or else those of the pods, since a runtime or webhook may add the request."""
    asked = 0
    for role in context.kind.roles:
        try:
            template = msgspec.convert(role.template, schema.Pod)
        except msgspec.ValidationError:
            continue
        asked += role.replicas * sum(accelerators(container.resources) for container in template.spec.containers)
    return asked or sum(pods[-1].gpus for pods in context.replicas.values())
