"""What the Job controller says, read from the raw objects with none of our code."""

INDEX = "batch.kubernetes.io/job-completion-index"
INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"
INDEX_IGNORED = "batch.kubernetes.io/job-index-ignored-failure-count"


def annotation(pod, key):
    return int(pod["metadata"].get("annotations", {}).get(key, 0))


def is_true(item, *types):
    conditions = item.get("status", {}).get("conditions", [])
    return next((c for c in conditions if c["type"] in types and c["status"] == "True"), None)


class Controller:
    def __init__(self, events):
        latest = {event["object"]["metadata"]["uid"]: event for event in events}
        self.job = next((e["object"] for e in latest.values() if e["object"]["kind"] == "Job"), {})
        self.status = self.job.get("status", {})
        pod_events = [event for event in latest.values() if event["object"]["kind"] == "Pod"]
        self.all_pods = [event["object"] for event in pod_events]  # in the order of their creation
        self.pods = [event["object"] for event in pod_events if event["type"] != "DELETED"]
        unfinished = [pod for pod in self.pods if pod["status"]["phase"] in ("Pending", "Running")]
        unfinished.sort(key=lambda pod: annotation(pod, INDEX))
        self.terminating = [pod for pod in unfinished if "deletionTimestamp" in pod["metadata"]]
        self.active = [pod for pod in unfinished if pod not in self.terminating]
        self.running = [pod for pod in self.active if pod["status"]["phase"] == "Running"]

    @property
    def failure(self):
        """The reason that it gave up for, or ""."""
        return (is_true(self.job, "FailureTarget", "Failed") or {}).get("reason", "")

    @property
    def over(self):
        return bool(is_true(self.job, "FailureTarget", "Failed", "SuccessCriteriaMet", "Complete"))

    @property
    def caught_up(self):
        """Its status describes the pods as they are now. It decides on them in the same pass that writes it."""
        published = [self.status.get(key, 0) for key in ("ready", "terminating")]
        actual = [sum(bool(is_true(pod, "Ready")) for pod in self.active), len(self.terminating)]
        unrecorded = [pod for pod in self.pods if pod["metadata"].get("finalizers") and pod not in self.active]
        waits_for_phase = self.job["spec"]["podReplacementPolicy"] == "Failed"
        if waits_for_phase:
            unrecorded = [pod for pod in unrecorded if pod not in self.terminating]
        return published == actual and not unrecorded and not self.status.get("uncountedTerminatedPods")

    @property
    def failed_indexes(self):
        spans = [part.split("-") for part in (self.status.get("failedIndexes") or "").split(",") if part]
        return {index for span in spans for index in range(int(span[0]), int(span[-1]) + 1)}

    @property
    def worst_index(self):
        """The most failures of any index. The controller writes the count on the index's next pod, if it gets one."""
        told = {annotation(pod, INDEX): annotation(pod, INDEX_FAILURES) for pod in self.all_pods}
        return max(count + (index in self.failed_indexes) for index, count in told.items())
