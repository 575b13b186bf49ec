"""Posting error documents."""

import json

import pytest

from dashboard.api import evidence
from history import verdicts
from tests.access.helpers import RECORDINGS, bare_job, person, signed_in, token_client

DOCUMENT = json.dumps({"message": {"message": "ValueError: password=hunter2hunter2", "extraInfo": {}}})


def post(client, job, body=DOCUMENT, query="", content_type="application/x-www-form-urlencoded"):
    return client.post(f"/api/v1/jobs/{job.uid}/documents/?{query}", body, content_type)


@pytest.fixture
def poster(db):
    return token_client(posts_documents=True)


def test_posted_documents_are_stored_once_and_revise_the_verdict(poster, job):
    def sources():
        verdicts.refresh(type(job).objects.get())
        return {step["source"] for step in poster.get(f"/api/v1/jobs/{job.uid}/").json()["first_failure"]["evidence"]}

    job.documents.all().delete()
    assert "document" not in sources()
    files = sorted((RECORDINGS / "pytorch-flyte-error-documents/errors").iterdir())
    for expected in (201, 200):
        assert {post(poster, job, file.read_bytes(), f"name={file.name}").status_code for file in files} == {expected}
    assert type(job).objects.get().due_at
    assert "document" in sources()
    listed = poster.get(f"/api/v1/jobs/{job.uid}/documents/").json()["results"]
    assert [document["name"] for document in listed] == [file.name for file in files]


def test_a_document_is_masked_and_its_format_told_from_its_content(poster):
    stored = post(poster, bare_job(), query="pod=worker-0").json()
    assert (stored["format"], stored["pod"]) == ("torchelastic", "worker-0")
    assert stored["message"].startswith("ValueError")
    assert "hunter2" not in stored["message"]


def test_only_a_token_with_that_right_may_post(api):
    job = bare_job()
    assert post(api, job).status_code == post(signed_in(person(is_superuser=True)), job).status_code == 403
    assert post(token_client("other", posts_documents=True), job).status_code == 404
    assert not job.documents.exists()


@pytest.mark.parametrize(
    ("wrong", "status", "said"),
    [
        ({"body": ""}, 400, "empty"),
        ({"body": DOCUMENT[:-5]}, 400, "cut off"),
        ({"query": "name=../error.pb"}, 400, "name"),
        ({"query": "limit=1"}, 400, "limit"),
        ({"content_type": "multipart/form-data; boundary=x"}, 415, "--data-binary"),
    ],
)
def test_a_document_that_cannot_be_used_is_refused_with_the_reason(poster, wrong, status, said):
    job = bare_job()
    response = post(poster, job, **wrong)
    assert (response.status_code, job.documents.count()) == (status, 0)
    assert said in response.json()["error"]["message"]


def test_a_job_takes_only_so_many_documents(poster, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_DOCUMENTS", 1)
    job = bare_job()
    assert [post(poster, job, query=f"pod=worker-{n}").status_code for n in range(2)] == [201, 409]
