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
        self._kube, self._closed = kube, False
        self._responses, self._threads = {}, []
        for kind in ("Job", "Pod"):
            start = kube.request("GET", kube.path(kind))["metadata"]["resourceVersion"]
            self._threads.append(threading.Thread(target=self._read, args=(kind, start), daemon=True))
            self._threads[-1].start()

    def _open(self, kind, since):
        with self._lock:
            if self._closed:
                return None
            self._responses[kind] = self._kube.open("GET", self._kube.path(kind), watch="true", resourceVersion=since)
            return self._responses[kind]

    def _read(self, kind, since):
        """The API server ends a watch that is read too slowly, as on a busy machine, so this resumes it."""
        while (response := self._open(kind, since)) is not None:
            with contextlib.suppress(urllib3.exceptions.HTTPError):
                for line in response:
                    event = json.loads(line) | {"at": time.time()}
                    metadata = event["object"]["metadata"]
                    metadata.pop("managedFields", None)
                    name, since = metadata["labels"].get("job-name", metadata["name"]), metadata["resourceVersion"]
                    with self._lock:
                        self._events[name].append(event)
                        self._changed[name].notify_all()

    def until(self, name, condition):
        """Whether the Job's events came to meet the condition, and those events."""
        with self._lock:
            events = self._events[name]
            return bool(self._changed[name].wait_for(lambda: condition(events), PATIENCE)), list(events)

    def close(self):
        with self._lock:
            self._closed = True
            for response in self._responses.values():
                with contextlib.suppress(RuntimeError, ValueError, OSError):  # it has just ended
                    response.shutdown()
        for thread in self._threads:
            thread.join()
