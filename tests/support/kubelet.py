"""Plays the scheduler and the kubelet: runs nothing, but writes the pod status that they would."""

import secrets
from datetime import UTC, datetime

from tests.support.kube import ApiError
from tests.support.pod_logs import PodLogs


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Kubelet:
    """Each method takes a pod as any earlier call returned it, and returns it as it is afterwards.

    `container` is a name, and defaults to the pod's first.
    """

    def __init__(self, kube):
        self.kube = kube
        self.logs = PodLogs(kube.cluster.certificate, kube.cluster.key)
        self._default_node = None

    def add_node(self, name="", labels=None):
        name = name or f"gpu-node-{secrets.token_hex(3)}"
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.logs.port}},
            "capacity": {"cpu": "64", "memory": "512Gi", "pods": "110", "nvidia.com/gpu": "8"},
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": now()}],
        }
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name} | (labels or {})}
        return self.kube.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})

    def bind(self, pod, node=None):
        if not node:
            node = self._default_node = self._default_node or self.add_node()
        target = {"kind": "Node", "name": node["metadata"]["name"]}
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod["metadata"]["name"]}}
        self.kube.request("POST", f"{self.kube.path_of(pod)}/binding", binding | {"target": target})
        return self._current(pod)

    def run(self, pod, node=None):
        """Binds the pod if it has no node, and starts all of its containers."""
        pod = self._bound(pod, node)
        done = {"state": {"terminated": _exit({"startedAt": now()}, 0)}, "ready": True, "started": False}
        initial = [_new_status(container) | done for container in pod["spec"].get("initContainers", [])]
        statuses = [_new_status(container) | _started() for container in pod["spec"]["containers"]]
        return self._report(pod, statuses, initContainerStatuses=initial)

    def fail_readiness(self, pod):
        pod = self._current(pod)
        return self._report(pod, [status | {"ready": False} for status in pod["status"]["containerStatuses"]])

    def hold(self, pod, reason="ImagePullBackOff", message=""):
        """Leaves the pod Pending on its node, with its containers waiting."""
        pod = self._bound(pod, None)
        waiting = {"state": {"waiting": {"reason": reason, "message": message}}}
        return self._report(pod, [_new_status(c) | waiting for c in pod["spec"]["containers"]], phase="Pending")

    def exit(self, pod, code=1, *, reason="", message="", container=""):
        """Ends a container. If the restart policy will bring it back, the pod stays Running: call `restart`."""
        pod = self._current(pod)
        _terminate(_status_of(pod, container), code, reason, message)
        return self._report(pod, pod["status"]["containerStatuses"])

    def oom(self, pod, *, container=""):
        return self.exit(pod, 137, reason="OOMKilled", container=container)

    def back_off(self, pod, *, container=""):
        """Puts a container that has exited into CrashLoopBackOff."""
        pod = self._current(pod)
        status = _status_of(pod, container)
        waiting = {"reason": "CrashLoopBackOff", "message": "back-off 10s restarting failed container"}
        status |= {"lastState": {"terminated": status["state"]["terminated"]}, "state": {"waiting": waiting}}
        return self._report(pod, pod["status"]["containerStatuses"])

    def restart(self, pod, *, container=""):
        """Starts a container that has exited again, in place."""
        pod = self._current(pod)
        status = _status_of(pod, container)
        last = status["state"].get("terminated") or status["lastState"]["terminated"]
        status |= _started() | {"lastState": {"terminated": last}, "restartCount": status["restartCount"] + 1}
        return self._report(pod, pod["status"]["containerStatuses"])

    def evict_under_pressure(self, pod, message="The node was low on resource: memory."):
        """The kubelet's own eviction, which leaves the pod in place as Failed."""
        pod = self._current(pod)
        target = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet", "message": message}
        pod["status"]["conditions"].append(target | {"lastTransitionTime": now()})
        return self._report(pod, _stop_all(pod, 137), phase="Failed", reason="Evicted", message=message)

    def finish_deletion(self, pod, code=143):
        """Stops the containers of a pod that was deleted or evicted, and lets it go."""
        pod = self._current(pod)
        assert "deletionTimestamp" in pod["metadata"], "nobody has deleted this pod"
        if pod["status"]["phase"] not in ("Failed", "Succeeded"):
            statuses = _stop_all(pod, code)
            pod = self._report(pod, statuses, phase="Succeeded" if statuses and _all_succeeded(statuses) else "Failed")
        try:
            self.kube.delete(pod, gracePeriodSeconds=0, preconditions={"uid": pod["metadata"]["uid"]})
        except ApiError as error:
            if error.status != 404:  # a finished pod goes as soon as its last finalizer does
                raise
        return pod

    def write(self, pod, *lines, container="", at=None):
        """Adds lines (text or bytes) to the log of the container's latest run, stamped now or `at`."""
        self.logs.write(_status_of(self._current(pod), container)["containerID"], lines, at or datetime.now(UTC))

    def lose_log(self, pod, *, container=""):
        """As when the runtime has removed the container: its log is answered with an excuse and status 200."""
        self.logs.lose(_status_of(self._current(pod), container)["containerID"])

    def _current(self, pod):
        current = self.kube.get(pod)
        assert current, f"{pod['metadata']['name']} is gone"
        assert current["metadata"]["uid"] == pod["metadata"]["uid"], f"{pod['metadata']['name']} was replaced"
        return current

    def _bound(self, pod, node):
        pod = self._current(pod)
        return pod if pod["spec"].get("nodeName") else self.bind(pod, node)

    def _report(self, pod, statuses, **fields):
        old = pod["status"]
        ready = str(bool(statuses) and all(status["ready"] for status in statuses))
        conditions = {condition["type"]: condition for condition in old.get("conditions", [])}
        for name, value in {"Initialized": "True", "ContainersReady": ready, "Ready": ready}.items():
            if conditions.get(name, {}).get("status") != value:
                conditions[name] = {"type": name, "status": value, "lastTransitionTime": now()}
        status = {
            "phase": _phase(pod["spec"]["restartPolicy"], statuses),
            "startTime": old.get("startTime") or now(),
            "hostIP": "127.0.0.1",
            "conditions": list(conditions.values()),
            "containerStatuses": statuses,
        }
        self.logs.track(pod, statuses)  # first, since a watcher asks for the log the moment that it sees the status
        return self.kube.patch_status(pod, status | fields)


def _new_status(container):
    return {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0, "ready": False}


def _started():
    identity = f"containerd://{secrets.token_hex(32)}"
    return {"state": {"running": {"startedAt": now()}}, "containerID": identity, "ready": True, "started": True}


def _status_of(pod, container):
    name = container or pod["spec"]["containers"][0]["name"]
    return next(status for status in pod["status"]["containerStatuses"] if status["name"] == name)


def _exit(running, code, reason="", message=""):
    reason = reason or ("Error" if code else "Completed")
    return running | {"exitCode": code, "reason": reason, "message": message, "finishedAt": now()}


def _terminate(status, code, reason="", message=""):
    terminated = _exit(status["state"]["running"], code, reason, message) | {"containerID": status["containerID"]}
    status |= {"state": {"terminated": terminated}, "ready": False, "started": False}


def _stop_all(pod, code):
    statuses = pod["status"].get("containerStatuses", [])
    for status in statuses:
        if "running" in status["state"]:
            _terminate(status, code)
        elif "waiting" in status["state"] and status.get("lastState"):
            status["state"] = status["lastState"]
    return statuses


def _all_succeeded(statuses):
    return all(status["state"].get("terminated", {}).get("exitCode") == 0 for status in statuses)


def _phase(restart_policy, statuses):
    if restart_policy == "Always" or not all("terminated" in status["state"] for status in statuses):
        return "Running"
    if _all_succeeded(statuses):
        return "Succeeded"
    return "Failed" if restart_policy == "Never" else "Running"
