"""Finds everything that went wrong in a job, pod by pod."""

from diagnosis.failures import disruptions, exits, memory, starts, whole_job
from diagnosis.failures.failure import Failure
from diagnosis.story import Story


def find(story: Story) -> list[Failure]:
    failures = list(whole_job.failures(story))
    for pod in story.pods:
        removal = disruptions.removal(story, pod)
        failures += starts.failures(story, pod)
        failures += exits.failures(story, pod, removal)
        if removal:
            failures.append(removal)
    failures = memory.explain_kills(story, failures)
    # Without a time, a failure goes with the earliest that has one.
    earliest = min((failure.at for failure in failures if failure.at), default=0.0)
    for failure in failures:
        failure.at = failure.at or earliest
    return sorted(failures, key=lambda f: (f.at, f.life.round, f.seen, f.pod.name if f.pod else "", f.life, f.role))
