import json

import msgspec
import pytest

from diagnosis import runs, tracking
from diagnosis.objects.merging import merge
from diagnosis.objects.observing import Malformed, observe
from tests.diagnosis.scenes import template

SECRET = "correct-horse-battery"
ENV = [{"name": "DB", "value": SECRET}, {"name": "RANK", "value": "3"}]
CONTAINER = {"name": "main", "env": ENV, "command": ["train", "--password"], "args": [SECRET]}
POD_SPEC = {"containers": [CONTAINER], "initContainers": [CONTAINER]}
METADATA = {
    "name": "x",
    "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(ENV[:1]), "api-token": SECRET},
}


def pod(version=1, **status):
    metadata = {"name": "p", "uid": "u", "resourceVersion": str(version)}
    return observe("MODIFIED", {"kind": "Pod", "metadata": metadata, "status": status}, 1e9 + version).fact


def exit_state(code, id, reason="Error"):
    return {"terminated": {"exitCode": code, "containerID": id, "reason": reason}}


@pytest.mark.parametrize(
    ("kind", "api_version", "spec"),
    [
        ("Pod", "v1", POD_SPEC),
        ("Job", "batch/v1", {"template": {"metadata": METADATA, "spec": POD_SPEC}}),
        ("TrainJob", "trainer.kubeflow.org/v1alpha1", {"trainer": CONTAINER, "initializer": {"model": {"env": ENV}}}),
        (
            "RayJob",
            "ray.io/v1",
            {"runtimeEnvYAML": f"env_vars:\n  DB: {SECRET}", "entrypoint": f"run --token={SECRET}"},
        ),
        ("RayCluster", "ray.io/v1", {"headGroupSpec": {"rayStartParams": {"redis": SECRET}}}),
        ("Workload", "kueue.x-k8s.io/v1beta2", {"podSets": [{"template": {"spec": POD_SPEC}}]}),
    ],
)
def test_no_environment_value_or_secret_argument_is_kept(kind, api_version, spec):
    raw = json.dumps({"kind": kind, "apiVersion": api_version, "metadata": METADATA, "spec": spec}).encode()
    observation = observe("ADDED", raw, None)
    assert SECRET.encode() not in observation.object + msgspec.json.encode(observation.fact)


def test_harmless_variables_are_kept():
    assert observe("ADDED", {"kind": "Pod", "spec": POD_SPEC}, None).fact.env == {"RANK": "3"}


@pytest.mark.parametrize("digits", ["9" * 20, "9" * 5000])
def test_an_absurd_number_is_read_as_none(digits):
    spec = {"containers": [{"resources": {"limits": {"nvidia.com/gpu": digits}}}]}
    fact = observe("ADDED", {"kind": "Pod", "metadata": {"resourceVersion": digits}, "spec": spec}, 7.0).fact
    assert (fact.version, fact.gpus) == (7000, 0)


@pytest.mark.parametrize("raw", [b"{", b"[]", b'{"kind": "Pod", "status": {"phase": []}}', b'{"kind": "Event"}'])
def test_a_malformed_object_is_refused_by_name(raw):
    with pytest.raises(Malformed):
        observe("ADDED", raw, None)


def test_nulls_read_as_unset():
    assert observe("ADDED", b'{"kind": "Pod", "metadata": {"name": "p", "labels": null}}', None).fact.labels == {}


def test_another_vendors_job_is_not_ours():
    assert observe("ADDED", {"kind": "Job", "apiVersion": "example.com/v1"}, None) is None


def test_a_stale_object_does_not_overwrite_a_newer_one():
    assert merge(pod(2, phase="Failed"), pod(1, phase="Running")).phase == "Failed"


def test_an_exit_is_kept_when_last_state_vanishes_or_repeats_state():
    first, second = exit_state(1, "a"), exit_state(2, "b")
    sightings = [
        pod(1, containerStatuses=[{"name": "c", "restartCount": 0, "state": {"waiting": {}}, "lastState": first}]),
        pod(2, containerStatuses=[{"name": "c", "restartCount": 1, "state": second, "lastState": second}]),
        pod(
            3,
            containerStatuses=[
                {"name": "c", "restartCount": 1, "state": exit_state(137, "", "ContainerStatusUnknown")}
            ],
        ),
    ]
    merged = merge(merge(*sightings[:2]), sightings[2])
    assert [(run.restart, run.exit_code) for run in merged.runs] == [(0, 1), (1, 2)]


CPU_ONLY = {"spec": {"containers": [{"name": "main"}]}}
FLYTE = {"project": "p", "domain": "d", "execution-id": "e", "node-id": "n0"}


@pytest.mark.parametrize(
    ("spec", "labels", "rule", "tracked"),
    [
        ({"template": CPU_ONLY}, {}, "training", False),
        ({"template": template()}, {}, "training", True),
        ({"template": CPU_ONLY, "parallelism": 2}, {}, "training", True),
        ({"template": CPU_ONLY}, FLYTE, "training", True),
        ({"template": CPU_ONLY}, {"app.kubernetes.io/part-of": "metaflow"}, "training", True),
        ({"template": CPU_ONLY}, {}, "all", True),
        ({"template": template()}, {}, "labelled", False),
        ({"template": CPU_ONLY}, {"firstfault/track": "true"}, "labelled", True),
        ({"template": template()}, {"firstfault/track": "false"}, "all", False),
    ],
)
def test_which_plain_jobs_are_tracked(scene, spec, labels, rule, tracked):
    scene.create("Job", spec, labels=labels)
    assert tracking.is_tracked(scene.facts[0], rule) is tracked


def test_flyte_attempts_share_a_run_but_a_subworkflows_node_of_the_same_id_does_not(scene):
    for name in ("e-n0-0", "e-n0-2", "e-n3-0-n0-0"):
        scene.create("Job", {}, name, labels=FLYTE)
    first, third, nested = map(runs.run_of, scene.facts)
    assert (first.key == third.key, first.key == nested.key, first.attempt, third.attempt) == (True, False, 1, 3)


def test_flyte_2_counts_attempts_from_one(scene):
    scene.create("Job", {}, labels={"project": "p", "domain": "d", "run": "r", "action": "a", "attempt": "1"})
    assert runs.run_of(scene.facts[0]).attempt == 1
