"""One job, and its parts."""

import json

import pytest

from firstfault.cli import main
from history.models import Job
from tests.access.helpers import RECORDINGS, recorded


def explained(capsys, path):
    assert main(["explain", "--json", str(path)]) == 0
    return json.loads(capsys.readouterr().out)["jobs"][0]


def part(api, job, name, **query):
    response = api.get(f"/api/v1/jobs/{job.uid}/{name}/", query)
    assert response.status_code == 200, response.text
    return response.json()


def test_a_job_is_what_explain_prints_and_more(api, job, capsys):
    served = api.get(f"/api/v1/jobs/{job.uid}/").json()
    printed = explained(capsys, RECORDINGS / "pytorch-flyte-error-documents")
    assert {name: served[name] for name in printed} == printed
    assert served["first_failure"]["evidence"]
    assert (served["cluster"], served["url"]) == ("prod", f"http://testserver/jobs/{job.uid}/")

    assert part(api, job, "incidents")["results"] == printed["incidents"]
    assert part(api, job, "findings")["results"] == printed["findings"]
    assert part(api, job, "retries") == printed["retries"]


def test_a_row_agrees_with_its_job(api, job):
    served = api.get(f"/api/v1/jobs/{job.uid}/").json()
    [row] = api.get("/api/v1/jobs/", {"namespace": job.namespace, "name": job.name}).json()["results"]
    for name in row.keys() & served.keys() - {"first_failure", "latest_failure", "retries", "findings"}:
        assert row[name] == served[name], name
    assert row["latest_failure"] == served["latest_failure"] | {"evidence": [], "node_labels": {}}
    assert row["retries"] == served["retries"] | {"history": []}
    assert row["incident_count"] == len(row["recent_incidents"]) == len(served["incidents"])


def test_replicas_pods_and_the_timeline_name_the_first_failure(api, job):
    failure = job.saved.verdict.first_failure
    replicas = part(api, job, "replicas")["results"]
    assert [lane["replica"] for lane in part(api, job, "timeline")["lanes"]] == [each["name"] for each in replicas]
    [first] = [replica for replica in replicas if any(mark.get("first") for mark in replica["marks"])]
    assert (first["name"], first["pods"]) == (failure.replica, [failure.pod])
    [pod] = [pod for pod in part(api, job, "pods")["results"] if pod["name"] == failure.pod]
    assert pod["node"] == failure.node
    assert pod["container_runs"][0]["finished_at"]


def test_a_lost_node_shows_in_nodes_and_events(api):
    job = recorded("job-node-lost")
    lost = [
        node["name"]
        for node in part(api, job, "nodes")["results"]
        if any((each["type"], each["status"]) == ("Ready", "Unknown") for each in node["conditions"])
    ]
    assert lost == [job.saved.verdict.first_failure.node]
    events = part(api, job, "events", limit=200)["results"]
    assert ("Node", lost[0], "NodeNotReady") in {(each["kind"], each["name"], each["reason"]) for each in events}


def test_evidence_leads_to_its_line_of_the_log(api):
    job = recorded("job-rank-raises")
    failure = job.saved.verdict.first_failure
    step = next(step for step in failure.evidence if step.line)
    [log] = part(api, job, "logs", pod_uid=step.pod_uid)["results"]
    text = api.get(log["text_url"])
    assert text["Content-Type"].startswith("text/plain")
    assert failure.message in text.text.split("\n")[step.line - 1]


def test_a_missing_log_says_why(api, job):
    job.logs.update(missing="The pod was gone.", text="")
    log = part(api, job, "logs")["results"][0]
    assert (log["missing"], log["text_url"]) == ("The pod was gone.", None)
    assert api.get(f"/api/v1/jobs/{job.uid}/logs/{log['id']}/").json()["error"]["message"] == "The pod was gone."


def test_a_log_is_served_only_under_its_own_job(api, job):
    other = recorded("job-healthy")
    assert api.get(f"/api/v1/jobs/{other.uid}/logs/{job.logs.first().id}/").status_code == 404


def test_an_export_explains_the_same(api, job, tmp_path, capsys):
    response = api.get(f"/api/v1/jobs/{job.uid}/export/")
    assert response["Content-Disposition"] == f'attachment; filename="{job.name}.tar.gz"'
    (tmp_path / "job.tar.gz").write_bytes(response.content)
    assert explained(capsys, tmp_path / "job.tar.gz")["first_failure"]["pod"] == job.saved.verdict.first_failure.pod


def test_a_run_gathers_its_attempts(api):
    recorded("job-autoscaler-metaflow"), recorded("job-healthy")
    [run] = api.get("/api/v1/runs/").json()["results"]
    assert (run["system"], [each["run"]["attempt"] for each in run["attempts"]]) == ("metaflow", [1, 2])
    assert run["state"] == Job.objects.get(attempt=2).state
    assert api.get(f"/api/v1/runs/{run['id']}/").json() == run
    assert len(api.get("/api/v1/jobs/", {"run_id": run["id"]}).json()["results"]) == 2


@pytest.mark.parametrize("path", ["jobs/absent/", "jobs/%00/", "runs/absent/", "runs/%00/", "jobs/absent/logs/1/"])
def test_what_does_not_exist_is_a_404(api, path):
    assert api.get(f"/api/v1/{path}").json()["error"]["code"] == "not_found"
