import json
import random
from pathlib import Path

import pytest

from diagnosis.documents import MAX_DOCUMENT_BYTES, read_document, write_document

DATA = Path(__file__).parents[1] / "data"
RECORDED = sorted(path for path in DATA.rglob("error*") if path.is_file())
FLYTE = next(path for path in RECORDED if path.name.startswith("error-")).read_bytes()
ELASTIC = (DATA / "bundles/raise-record/errors/train-worker-1/error.json").read_text()


@pytest.fixture(scope="module")
def errors_pb2():
    return pytest.importorskip("flyteidl.core.errors_pb2")


def encode(errors_pb2, **fields):
    return errors_pb2.ErrorDocument(error=errors_pb2.ContainerError(**fields)).SerializeToString()


def test_flyte_documents_decode_as_flyteidl_decodes_them(errors_pb2):
    paths = [path for path in RECORDED if path.suffix == ".pb"]
    assert paths
    for path in paths:
        fact = read_document(path.name, path.read_bytes())
        error = errors_pb2.ErrorDocument.FromString(path.read_bytes()).error
        assert (fact.code, fact.message, fact.origin) == (error.code, error.message, "USER")
        assert (fact.at, fact.recoverable) == (error.timestamp.seconds, error.kind == error.RECOVERABLE)
        assert fact.pod == error.worker or not error.worker


def test_flyteidl_reads_what_we_write(errors_pb2):
    stamp = {"seconds": 1767268800, "nanos": 250_000_000}
    data = encode(errors_pb2, code="SYSTEM", message="é", kind=1, origin=2, timestamp=stamp, worker="w-1")
    fact = read_document("error.pb", data)
    assert (fact.at, fact.origin, fact.recoverable, fact.pod) == (1767268800.25, "SYSTEM", True, "w-1")
    assert write_document(fact) == data


def test_a_flyte_2_document_has_no_time_or_worker_and_still_declares_a_failure(errors_pb2):
    fact = read_document("error.pb", encode(errors_pb2, code="ZeroDivisionError", message="division by 0", origin=1))
    (found,) = fact.summary.failed_attempts
    assert (fact.at, fact.pod, found.declared) == (None, "", True)
    assert (found.logged_error.category, found.logged_error.message, found.logged_error.ambiguous) == (
        "user_error",
        "division by 0",
        True,
    )


def test_the_pod_is_the_worker_or_else_the_given_one_or_else_the_summarys_host(errors_pb2):
    message = "Root Cause (first observed failure):\n  host      : c.job.svc\n"
    named, unnamed = encode(errors_pb2, message=message, worker="a"), encode(errors_pb2, message=message)
    assert read_document("error.pb", named, pod="b").pod == "a"
    assert read_document("error.pb", unnamed, pod="b").pod == "b"
    assert read_document("error.pb", unnamed).pod == "c"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["error.json", "upload"])
def test_a_torchelastic_document_is_read_however_it_was_saved(name, encoding):
    fact = read_document(name, ELASTIC.encode(encoding), pod="w-1")
    assert (fact.format, fact.pod, fact.at, fact.code) == ("torchelastic", "w-1", 1798166284, "1")
    assert fact.message.startswith("Traceback")
    assert (
        fact.summary.failed_attempts[0].logged_error.message
        == "ValueError: corrupt sample in shard-00017.tar at step 5"
    )


def test_a_torchelastic_message_may_be_a_plain_string():
    fact = read_document("error.json", b'{"message": "MemoryError", "timestamp": 1767268800}')
    assert (fact.at, fact.summary.failed_attempts[0].logged_error.category) == (1767268800, "host_oom")


def test_protobuf_is_recognised_even_when_its_length_reads_as_a_brace(errors_pb2):
    data = encode(errors_pb2, code="x" * 121)
    assert data.startswith(b"\n{")
    assert read_document("upload", data).code == "x" * 121


def test_secrets_and_what_postgres_rejects_are_not_kept():
    fact = read_document("error.json", json.dumps({"message": "KeyError: x://a:hunter2@b \0\ud800"}).encode())
    assert fact.message == "KeyError: x://a:[masked]@b ?"


@pytest.mark.parametrize(
    ("name", "data", "problem"),
    [
        ("error.pb", b"", "empty"),
        ("error.pb", FLYTE[:100], "cut off"),
        ("error.pb", b"\x10\x01", "no error"),
        ("error.pb", bytes(MAX_DOCUMENT_BYTES + 1), "limit of 10 MiB"),
        ("error.json", ELASTIC[:100].encode(), "cut off"),
        ("error.json", b"[" * 100_000, "not JSON"),
        ("error.json", b"[]", "not a JSON object"),
        ("error.json", b'{"message": []}', "no error"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_says_what_is_wrong_even_after_export(name, data, problem):
    fact = read_document(name, data, pod="w-1")
    assert problem in fact.problem
    assert read_document(name, write_document(fact)) == fact


@pytest.mark.parametrize("stamp", ["soon", "nan", 10**400, -1, [1]], ids=lambda stamp: str(stamp)[:4])
def test_a_bad_timestamp_spoils_nothing_else(stamp):
    fact = read_document("error.json", json.dumps({"message": "MemoryError", "timestamp": stamp}).encode())
    assert (fact.at, fact.message) == (None, "MemoryError")


def test_every_recorded_document_survives_export():
    facts = [read_document(path.name, path.read_bytes(), pod=path.parent.name) for path in RECORDED]
    assert not any(fact.problem for fact in facts)
    assert [read_document(fact.name, write_document(fact)) for fact in facts] == facts


def test_damaged_bytes_give_a_failure_or_a_problem():
    chance = random.Random(4)
    for _ in range(40):
        data = bytearray(chance.choice([FLYTE, ELASTIC.encode()]))
        data[chance.randrange(30)] = data[-chance.randrange(1, 60)] = chance.randrange(256)
        fact = read_document("upload", bytes(data))
        assert bool(fact.problem) != bool(fact.summary.failed_attempts)
