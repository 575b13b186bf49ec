"""A lost gap begins at the last proof that the watch was current. A connection may be dead long before it breaks."""

import contextlib
from types import SimpleNamespace

import pytest

from diagnosis.times import moment
from ingest.cluster.client import ListMeta, Page
from ingest.cluster.config import Cluster, ShardConfig
from ingest.cluster.discovery import PODS, Endpoint
from ingest.cluster.errors import Silent, Unreachable
from ingest.models import Shard, Stream
from ingest.watch import leases, plan, reading, timestamping, writing
from ingest.watch.reports import Inbox

BOOKMARK = b'{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "6"}}}'


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0, woke=0)  # also a PauseDetector
    for module in (reading, timestamping):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: clock.now))
    monkeypatch.setattr(reading, "FIRST_PAUSE", 0)
    return clock


def gaps(clock, stream, *watches):
    """Those that a reader reports if its version has expired after these watches."""
    refusals = [lambda code=code: [b'{"type": "ERROR", "object": {"code": %d}}' % code] for code in (410, 403)]
    bodies, inbox = iter([*watches, *refusals]), Inbox()
    client = SimpleNamespace(
        pages=lambda *_, **__: iter([Page(ListMeta("9"), [])]),
        open=lambda *_, **__: contextlib.nullcontext(SimpleNamespace(lines=next(bodies))),
        close=lambda: None,
    )
    reading.Reader(client, inbox, clock, plan.Scope(PODS), stream).run(Endpoint(PODS, "v1"))
    return [report.gap for report in inbox.take(99, wait=0.01) if report.gap]


@pytest.mark.parametrize("lines", [[], [BOOKMARK]])
def test_it_begins_at_a_freeze_and_not_at_what_was_read_on_waking(clock, lines):
    def frozen():
        clock.now = clock.woke = 2000.0
        return lines

    assert gaps(clock, Stream(), frozen) == [(1000, 2000, True)]


@pytest.mark.parametrize("error", [Unreachable, Silent])
def test_it_begins_at_the_last_line_and_not_when_the_connection_broke(clock, error):
    def falls_silent():
        clock.now = 1005.0
        yield BOOKMARK
        clock.now = 1025.0
        raise error("reset")

    assert gaps(clock, Stream(), falls_silent) == [(1005, 1025, True)]


@pytest.mark.parametrize("namespaces", [(), ("research",)], ids=["the same stream", "other namespaces"])
def test_it_begins_at_the_last_line_and_not_when_the_holder_died(db, clock, namespaces):
    def take_over(namespaces):
        shard = ShardConfig(Cluster("lab", namespaces=namespaces), 0)
        assert leases.available(shard)
        lease = leases.acquire(shard)
        streams = writing.open_streams(lease, shard, plan.scopes(shard), "https://lab")
        lease.release()
        return next(stream for scope, stream in streams.items() if scope.resource == PODS)

    take_over(())
    Stream.objects.update(state="watching", resource_version="5", heard_at=moment(960), reached_at=moment(960))
    Shard.objects.update(caught_up_at=moment(985))
    assert gaps(clock, take_over(namespaces))[0] == (960, 1000, True)
