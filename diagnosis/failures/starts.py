"""Pods that could not start."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from diagnosis import pods as about
from diagnosis.categories import Category
from diagnosis.clocks import CLEAR_LEAD, OUT_OF_STEP
from diagnosis.facts import EventFact, PodFact
from diagnosis.failures.exit_codes import NODE_TROUBLE
from diagnosis.failures.failure import BEFORE_START, Failure, Life, step
from diagnosis.story import Story
from diagnosis.times import earliest
from diagnosis.verdict import Source

_WAITS: dict[str, Category] = {
    "ErrImagePull": "image_pull", "ImagePullBackOff": "image_pull", "InvalidImageName": "image_pull",
    "ErrImageNeverPull": "image_pull", "ImageInspectError": "image_pull", "CreateContainerConfigError": "config_error",
    "CreateContainerError": "config_error",
}  # fmt: skip
_ABSENT_OBJECT = re.compile(r'(secret|configmap)s? "[^"]*" not found|references non-existent', re.IGNORECASE)
_ABOUT_VOLUMES = re.compile(r"persistentvolumeclaim|volume node affinity", re.IGNORECASE)
_NO_PASSING_THING = re.compile(r"not found|Multi-Attach")


class Obstacle(NamedTuple):
    """What keeps a pod from starting."""

    category: Category
    message: str
    since: float
    source: Source
    at_once: bool  # it is an error, not a wait that usually ends by itself


def obstacle(story: Story, pod: PodFact) -> Obstacle | None:
    """The furthest one that the pod got to."""
    wait = next((wait for wait in pod.waits if wait.reason in _WAITS), None)
    if wait:
        return Obstacle(_WAITS[wait.reason], _short(wait.message or wait.reason), wait.seen, "condition", True)
    for event in story.events(pod):
        if found := _from_event(event):
            return found
    refusal = next((c for c in reversed(pod.conditions) if c.type == "PodScheduled" and c.status == "False"), None)
    if refusal and refusal.reason != "SchedulingGated":
        return _unschedulable(refusal.message or refusal.reason, refusal.time, "condition")
    scheduling = next((event for event in story.events(pod) if event.reason == "FailedScheduling"), None)
    placed_after_all = not about.has_status(pod) and any(event.source == "kubelet" for event in story.events(pod))
    return _unschedulable(scheduling.message, scheduling.at, "event") if scheduling and not placed_after_all else None


def cleared_at(story: Story, pod: PodFact, found: Obstacle) -> float | None:
    if found.category == "unschedulable":
        return about.scheduled_at(pod)
    return earliest(*(story.started_at(pod, run) for run in pod.runs if run.seen > found.since))


def failures(story: Story, pod: PodFact) -> Iterator[Failure]:
    found = obstacle(story, pod)
    if found is None:
        return
    cleared = cleared_at(story, pod, found)
    if cleared is None and story.lost_sight(pod) < inf:  # for all we know, it started the next moment
        cleared = story.lost_sight(pod)
    until = earliest(cleared, about.over_at(pod), story.ending and story.ending.at, story.now) or 0.0
    lasted = until - found.since >= story.patience.pending or not about.has_status(pod)
    if story.ending and story.ending.by_deadline and until >= story.ending.at - OUT_OF_STEP:
        lasted = lasted or _was_first_of_its_replica(story, pod)  # the wait is what used the time up
    # A mount that failed and then worked is no incident. A pull that did is one, since nothing says that it will.
    if lasted or (found.at_once and (cleared is None or found.source == "condition")):
        failure = as_failure(story, pod, found)
        failure.seen = found.since if found.at_once else found.since + story.patience.pending
        yield failure


def _was_first_of_its_replica(story: Story, pod: PodFact) -> bool:
    return story.replicas[story.replica_of[pod.uid]][0] is pod


def as_failure(story: Story, pod: PodFact, found: Obstacle) -> Failure:
    main = about.main_container(pod)
    restart = sum(story.started_at(pod, run) < found.since - CLEAR_LEAD for run in about.main_runs(pod))
    return Failure(
        role="cause", category=found.category, message=found.message, at=found.since, pod=pod,
        doubtful=found.category in ("image_pull", "config_error") and bool(NODE_TROUBLE.search(found.message)),
        life=Life(main, restart, BEFORE_START), since=about.created_at(pod),
        resumed=story.resumed_at(pod, main, restart - 1),
        steps=[step(found.source, f"{pod.name} could not start: {found.message}", found.since, pod)],
    )  # fmt: skip


def _from_event(event: EventFact) -> Obstacle | None:
    message = _short(event.message)
    if event.reason in ("Failed", "InspectFailed") and re.search(r"pull image|image name|default image tag", message):
        return Obstacle("image_pull", message, event.at, "event", True)
    if event.reason in ("Failed", "FailedMount") and _ABSENT_OBJECT.search(message):
        return Obstacle("config_error", message, event.at, "event", True)
    if event.reason in ("FailedMount", "FailedAttachVolume", "FailedMapVolume"):
        at_once = "failed to sync" not in message and "timed out" not in message
        return Obstacle("volume", message, event.at, "event", at_once)
    if event.reason in ("FailedCreatePodSandBox", "NetworkNotReady"):
        networking = re.search(r"network|cni", message, re.IGNORECASE)
        return Obstacle("network" if networking else "unknown", message, event.at, "event", False)
    return None


def _unschedulable(message: str, since: float, source: Source) -> Obstacle:
    message = _short(re.split(r" (?:no new claims to deallocate, )?preemption:", message)[0])
    if _ABOUT_VOLUMES.search(message):
        return Obstacle("volume", message, since, source, bool(_NO_PASSING_THING.search(message)))
    return Obstacle("unschedulable", message, since, source, False)


def _short(message: str) -> str:
    return " ".join(message.split())[:400]
