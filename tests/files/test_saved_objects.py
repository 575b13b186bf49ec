"""Objects as people really save them read like clean ones."""

import codecs
import gzip
import json
import re

import pytest
import yaml

from ingest.files.reading import read
from tests.files.samples import events, last_objects, write

OBJECTS = last_objects()
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}
JSON = json.dumps(LIST, indent=4) + "\n"
DOCUMENTS = [yaml.dump(obj, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)) for obj in OBJECTS]
YAML = "---\n".join(DOCUMENTS)


def facts(path):
    return sorted((seen.fact for seen in read([path]).observations), key=lambda fact: (fact.uid, fact.version))


def typed_lists():
    for kind, version in {(obj["kind"], obj["apiVersion"]) for obj in OBJECTS}:
        items = [{k: v for k, v in o.items() if k not in ("kind", "apiVersion")} for o in OBJECTS if o["kind"] == kind]
        yield json.dumps({"kind": f"{kind}List", "apiVersion": version, "items": items})


SAVED = {
    "bom.json": codecs.BOM_UTF8 + JSON.encode(),
    "powershell.json": JSON.replace("\n", "\r\n").encode("utf-16"),
    "powershell.yaml": YAML.replace("\n", "\r\n").encode("utf-16"),
    "no-mark.json": JSON.encode("utf-16-be"),
    "documents.yaml": YAML,
    "appended.yaml": "".join(DOCUMENTS),
    "unquoted-dates.yaml": YAML.replace("'20", "20").replace("Z'\n", "Z\n"),
    "typed-lists.json": "\n".join(typed_lists()),
    "floats.json": json.dumps(json.loads(JSON, parse_int=float)),
    "floats.yaml": re.sub(r"(: \d+)\n", r"\1.0\n", YAML),
    "array.json": json.dumps(OBJECTS),
    "concatenated.json": "".join(json.dumps(obj, indent=4) for obj in OBJECTS),
    "watch-events.json": "\n".join(json.dumps({"type": "ADDED", "object": obj}, indent=4) for obj in OBJECTS),
    "cut-off.json": JSON[:-40],
    "cut-off.yaml": YAML + 'note: "half a',
    "pasted.txt": f"me@laptop:~/runs$ kubectl get all -o yaml\n{YAML}me@laptop:~/runs$ \n",
    "pasted.json": f"PS C:\\Users\\me> kubectl get all -o json\nWarning: v1 Endpoints is deprecated\n{JSON}",
    "commented.yaml": YAML.replace("\nkind:", "\n# type of object\nkind:"),
    "fenced.txt": f"```yaml\n{YAML}```\n",
    "yaml-in.json": YAML,
    "no-suffix": JSON,
    "packed.json.gz": gzip.compress(JSON.encode()),
    "unpacked-by-a-browser.json.gz": JSON,
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    found = facts(write(tmp_path_factory.mktemp("clean"), {"all.json": JSON}))
    assert len(found) >= 7
    return found


@pytest.mark.parametrize("name", SAVED)
def test_it_reads_like_a_clean_file(name, clean, tmp_path):
    assert facts(write(tmp_path, {name: SAVED[name]}) / name) == clean


def test_a_cut_off_watch_keeps_every_whole_line(tmp_path):
    lines = [json.dumps(event) + "\n" for event in events()]
    write(tmp_path, {"whole.jsonl": "".join(lines[:-1]), "cut.jsonl": "".join(lines)[:-50]})
    assert facts(tmp_path / "cut.jsonl") == facts(tmp_path / "whole.jsonl")
    assert f"cut.jsonl: line {len(lines)} is cut off" in read([tmp_path / "cut.jsonl"]).warnings[0]


def test_a_gzip_file_that_is_still_being_written_is_read_as_far_as_it_goes(tmp_path):
    packed = gzip.compress("".join(json.dumps(event) + "\n" for event in events()).encode())
    recording = read([write(tmp_path, {"watch.jsonl.gz": packed[:-200]})])
    assert [job.root.name for job in recording.jobs()] == ["pretrain"]
    assert "cut off" in recording.warnings[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bad.json", json.dumps([{"kind": "Pod", "metadata": {"name": "odd"}, "status": 3}, *OBJECTS])),
        ("bad.jsonl", "\n".join([json.dumps(OBJECTS[0]), '{"kind": "Po', *map(json.dumps, OBJECTS[1:])])),
        ("bad.yaml", "kind: [Pod\nodd: }\n---\n" + YAML),
    ],
    ids=["object", "line", "document"],
)
def test_one_malformed_part_is_named_and_hides_nothing_else(name, text, clean, tmp_path):
    path = write(tmp_path, {name: text}) / name
    assert facts(path) == clean
    [warning] = read([path]).warnings
    assert name in warning


def test_an_old_job_with_no_pods_says_that_its_limit_was_reached_and_blames_no_pod(explain, tmp_path):
    old = """
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: mnist, namespace: kubeflow, creationTimestamp: 2021-03-04T10:00:00Z}
spec:
  backoffLimit: 3.0
  tfReplicaSpecs:
    Ps: {replicas: 1.0, restartPolicy: OnFailure, template: {spec: {containers: [{name: tensorflow}]}}}
    Worker: {replicas: 2, restartPolicy: OnFailure, template: {spec: {containers: [{name: tensorflow}]}}}
status:
  conditions:
  - type: Failed
    status: "True"
    reason: TFJobFailed
    message: TFJob mnist has failed because it has reached the specified backoff limit
    lastTransitionTime: 2021-03-04T10:20:00Z
"""
    [job] = explain(write(tmp_path, {"tfjob.yaml": old}))
    assert (job["kind"], job["state"], job["retries"]["limit"]) == ("TFJob", "failed", 3)
    assert job["retries"]["counted"] >= job["retries"]["fails_at"]
    assert (job["first_failure"]["pod"], job["first_failure"]["confidence"]) == (None, "low")
