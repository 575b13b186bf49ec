"""A job's facts in, its verdict out. Duplicates and the order of the facts do not change the answer."""

import msgspec

from diagnosis import failures, findings, folding, runs
from diagnosis import pods as about
from diagnosis.facts import JobFacts
from diagnosis.findings.situation import Situation
from diagnosis.incidents.describing import Case, describe
from diagnosis.incidents.grouping import group
from diagnosis.objects import schema
from diagnosis.objects.pods import accelerators
from diagnosis.patience import DEFAULT_PATIENCE, Patience
from diagnosis.retries import retries, spent
from diagnosis.state import state
from diagnosis.story import Story
from diagnosis.timeline import timeline
from diagnosis.times import earliest, latest, moment
from diagnosis.verdict import FINISHED, Diagnosis, Verdict

# A verdict that rests on elimination is looked at again, since waiting in vain for evidence tells something too.
_SECOND_LOOK = 16.0


def diagnose(facts: JobFacts, now: float, patience: Patience = DEFAULT_PATIENCE) -> Diagnosis:
    story = Story(folding.unfolded(facts), now, patience)
    cases = describe(story, group(story, failures.find(story)))
    verdict = _verdict(story, cases)
    situation = Situation(story, cases, verdict)
    verdict.findings = findings.find(situation)
    if cases and cases[-1].origin.by_elimination:
        situation.has_lasted(cases[-1].group.last, _SECOND_LOOK)
    return Diagnosis(verdict, timeline(story, cases), earliest(*situation.deadlines), spent(story, cases))


def last_evidence(facts: JobFacts) -> float:
    """What "now" is for a recording."""
    times: list[float | None] = [log.summary.last_at for log in facts.logs]
    times += [document.at for document in facts.documents]
    for fact in (facts.root, *facts.controllers, *facts.pods, *facts.events):
        times += [fact.seen, fact.deleting_seen, fact.gone_seen, *(condition.seen for condition in fact.conditions)]
    for pod in facts.pods:
        times += [pod.ended_seen, *(wait.seen for wait in pod.waits), *(r.finished_seen or r.seen for r in pod.runs)]
    return latest(*times, *(event.last_at for event in facts.events)) or 0.0


def _verdict(story: Story, cases: list[Case]) -> Verdict:
    root, ending, now_state = story.facts.root, story.ending, state(story, cases)
    incidents = [case.incident for case in cases]
    if incidents and now_state == "failed":
        incidents[-1].ended_job = True
    ended = ending.at if ending else last_evidence(story.facts) if now_state in FINISHED else None
    starts = (story.started_at(pod, run) for pod in story.pods for run in about.main_runs(pod)[:1])
    return Verdict(
        kind=story.kind.root.kind,
        namespace=root.namespace,
        name=root.name,
        uid=root.uid,
        state=now_state,
        reason=" ".join((ending.message or ending.reason).split()).rstrip(":")[:400] if ending else "",
        created_at=moment(root.created),
        started_at=moment(earliest(*starts)),
        ended_at=moment(ended or None),
        replicas=sum(role.replicas for role in story.kind.roles) or len(story.replicas),
        gpus=_gpus(story),
        run=runs.run_of(root, story.pods),
        first_failure=incidents[0].first_failure if incidents else None,
        latest_failure=incidents[-1].first_failure if incidents else None,
        incidents=incidents,
        incident_count=len(incidents) + sum(fold.incidents for fold in story.facts.folds),
        retries=retries(story, cases),
    )


def _gpus(story: Story) -> int:
    """As the spec asks, or as the pods do where a runtime or a webhook added the request."""
    asked = 0
    for role in story.kind.roles:
        try:
            template = msgspec.convert(role.template, schema.Pod)
        except msgspec.ValidationError:
            continue
        asked += role.replicas * sum(accelerators(container.resources) for container in template.spec.containers)
    return asked or sum(pods[-1].gpus for pods in story.replicas.values())
