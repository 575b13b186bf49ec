"""Keeps every change to a namespace's Jobs and pods, with the time that it arrived."""

import contextlib
import json
import threading
import time
from collections import defaultdict

import urllib3

PATIENCE = 120


def version(*items):
    return max((int(item["metadata"]["resourceVersion"]) for item in items), default=0)


def in_step(events):
    """As a watcher would have them whose streams keep up, which here they cannot on a busy machine."""
    ordered, at = [], float("inf")
    for event in sorted(events, key=lambda event: version(event["object"]), reverse=True):
        at = min(at - 1e-4, event["at"])
        ordered.append(event | {"at": at})
    return ordered[::-1]


class Watch:
    def __init__(self, kube):
        self._lock = threading.RLock()
        self._changed = defaultdict(lambda: threading.Condition(self._lock))  # by the name of the Job
        self._events = defaultdict(list)
        self._responses, self._threads = [], []
        for kind in ("Job", "Pod"):
            start = kube.request("GET", kube.path(kind))["metadata"]["resourceVersion"]
            self._responses.append(kube.open("GET", kube.path(kind), watch="true", resourceVersion=start))
            self._threads.append(threading.Thread(target=self._read, args=(self._responses[-1],), daemon=True))
            self._threads[-1].start()

    def _read(self, response):
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            for line in response:
                event = json.loads(line) | {"at": time.time()}
                metadata = event["object"]["metadata"]
                metadata.pop("managedFields", None)
                name = metadata["labels"].get("job-name", metadata["name"])
                with self._lock:
                    self._events[name].append(event)
                    self._changed[name].notify_all()

    def until(self, name, condition):
        """Whether the Job's events came to meet the condition, and those events."""
        with self._lock:
            events = self._events[name]
            return bool(self._changed[name].wait_for(lambda: condition(events), PATIENCE)), list(events)

    def close(self):
        for response, thread in zip(self._responses, self._threads, strict=True):
            response.shutdown()
            thread.join()
