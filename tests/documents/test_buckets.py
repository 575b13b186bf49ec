"""S3 is a real SeaweedFS. GCS and Azure are scripted, with only the two requests that reading needs."""

import json
import socket
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from diagnosis.documents import MAX_DOCUMENT_BYTES
from ingest.documents import buckets
from ingest.documents.models import Prefix
from ingest.documents.polling import poll_due, problem
from tests.documents.conftest import Task, error_pb, wait
from tests.support.processes import free_port
from tests.support.s3 import S3

pytestmark = [pytest.mark.django_db, pytest.mark.sqlite_only]

BOOM = error_pb("boom")
MODIFIED = "Thu, 01 Jan 2026 00:00:00 GMT"


@pytest.fixture(scope="module")
def s3():
    with S3() as server:
        yield server


@pytest.fixture
def bucket(s3, settings, monkeypatch):
    settings.ERROR_LOCATIONS = ["s3://flyte", "s3://absent"]
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    return s3.bucket


def test_only_the_documents_directly_in_the_prefix_are_read(bucket):
    for path in ("0/error-a.pb", "0/error.pb", "0/outputs.pb", "0/n1/error.pb", "01/error.pb", "error.pb"):
        bucket.put(f"direct/{path}", error_pb(path))
    task = Task("s3://flyte/direct/0/").end()
    poll_due()
    assert (task.messages, problem(task.job)) == (["0/error-a.pb", "0/error.pb"], "")

    bucket.put("direct/0/error.pb", error_pb("overwritten"))
    wait(10)
    poll_due()
    assert task.messages == ["0/error-a.pb", "0/error.pb", "overwritten"]


def test_an_oversized_document_is_not_downloaded(bucket):
    bucket.put("large/error-a.pb", bytes(MAX_DOCUMENT_BYTES + 1), use_multipart=False)
    bucket.put("large/error-b.pb", BOOM)
    task = Task("s3://flyte/large").end()
    poll_due()
    assert task.messages == ["It is larger than the limit of 10 MiB.", "boom"]
    assert Prefix.objects.get().bytes_read == len(BOOM)


def test_a_wrong_key_and_a_missing_bucket_are_told_apart(bucket, monkeypatch):
    missing = Task("s3://absent/0").end()
    poll_due()
    assert "NoSuchBucket" in problem(missing.job)

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    buckets.client.cache_clear()
    refused = Task("s3://flyte/0").end()
    poll_due()
    assert problem(refused.job).endswith("The store answered 403 Forbidden (SignatureDoesNotMatch).")


def test_a_store_that_was_down_is_read_when_it_is_back(bucket, s3, monkeypatch):
    bucket.put("down/error.pb", BOOM)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    task = Task("s3://flyte/down").end()
    poll_due()
    assert "could not be reached" in problem(task.job)

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.env["AWS_ENDPOINT_URL"])
    buckets.client.cache_clear()
    wait(10)
    poll_due()
    assert (task.messages, problem(task.job)) == (["boom"], "")


def test_a_store_that_never_answers_is_given_up_on(bucket, monkeypatch):
    monkeypatch.setattr(buckets, "TIMEOUT", timedelta(seconds=0.2))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        task = Task("s3://flyte/0").end()
        poll_due()
    assert "did not answer in time" in problem(task.job)


@pytest.mark.parametrize(
    ("url", "partial", "remedy"),
    [
        ("s3://flyte", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("gs://flyte", "GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS"),
        ("abfs://flyte", "AZURE_CLIENT_ID", "AZURE_STORAGE_ACCOUNT_KEY"),
    ],
)
def test_no_store_is_opened_without_a_whole_set_of_credentials(settings, monkeypatch, url, partial, remedy):
    monkeypatch.setattr(buckets, "from_url", lambda *_, **__: pytest.fail("it would ask the metadata address"))
    monkeypatch.setenv(partial, "set")
    settings.ERROR_LOCATIONS = [url]
    task = Task(f"{url}/0").end()
    poll_due()
    assert f"There are no credentials for it. Set {remedy}, or " in problem(task.job)


@pytest.fixture
def scripted():
    """Answers the paths in `.pages`, whatever their query."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.pages.get(unquote(urlsplit(self.path).path))
            self.send_response(404 if body is None else 200)
            for name, value in {"Content-Length": len(body or b""), "ETag": '"1"', "Last-Modified": MODIFIED}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body or b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_gcs(scripted, settings, monkeypatch):
    key = {"gcs_base_url": scripted.url, "disable_oauth": True}
    key |= dict.fromkeys(("client_email", "private_key", "private_key_id"), "")
    monkeypatch.setenv("GOOGLE_SERVICE_ACCOUNT_KEY", json.dumps(key))
    for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):  # should the key ever be overlooked
        monkeypatch.setenv(name, scripted.url.removeprefix("http://"))
    entry = f"<Key>0/error.pb</Key><Size>{len(BOOM)}</Size><LastModified>2026-01-01T00:00:00Z</LastModified>"
    listing = f"<ListBucketResult><Contents>{entry}</Contents></ListBucketResult>"
    scripted.pages = {"/flyte": listing.encode(), "/flyte/0/error.pb": BOOM}
    settings.ERROR_LOCATIONS = ["gs://flyte"]
    task = Task("gs://flyte/0").end()
    poll_due()
    assert (task.messages, problem(task.job)) == (["boom"], "")


@pytest.mark.parametrize("url", ["abfs://flyte", "abfss://flyte@account.dfs.core.windows.net"])
def test_azure(scripted, settings, monkeypatch, url):
    monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", scripted.url)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "account")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "a2V5")
    monkeypatch.setenv("AZURE_MSI_ENDPOINT", scripted.url)  # should the key ever be overlooked
    properties = f"<Last-Modified>{MODIFIED}</Last-Modified><Content-Length>{len(BOOM)}</Content-Length>"
    blob = f"<Blob><Name>0/error.pb</Name><Properties>{properties}<Content-Type>a/b</Content-Type></Properties></Blob>"
    listing = f"<EnumerationResults><Blobs>{blob}</Blobs></EnumerationResults>"
    scripted.pages = {"/flyte": listing.encode(), "/flyte/0/error.pb": BOOM}
    settings.ERROR_LOCATIONS = [url]
    task = Task(f"{url}/0").end()
    poll_due()
    assert (task.messages, problem(task.job)) == (["boom"], "")
