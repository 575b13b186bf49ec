from types import SimpleNamespace

import pytest

from ingest.watch import dating


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(dating, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.fixture
def receive(clock):
    """Dates a change, of a stream that was out from 900 to 1000."""
    dates = dating.Dates(900.0, SimpleNamespace(woke=0))
    dates.resume()

    def receive(stamp, at):
        clock.now = at
        dates.hear()
        return dates.of_replayed(stamp) if dates.is_late else at

    return receive


def test_a_replay_keeps_its_order_and_a_change_with_no_stamp_follows_the_one_before(receive):
    dates = [receive(stamp, at=1000) for stamp in (5, 950, 950, 5, 960)]
    assert [int(date) for date in dates] == [900, 950, 950, 950, 960]
    assert dates == sorted(set(dates))


def test_a_slow_replay_is_dated_by_its_stamps_until_it_has_caught_up(receive):
    assert [int(receive(stamp, at)) for stamp, at in [(910, 1008), (990, 1016), (1015, 1024)]] == [910, 990, 1015]
    receive(1025, at=1025.5)
    assert receive(1025, at=1026.5) == 1026.5


def test_changes_with_no_stamp_do_not_keep_a_stream_late(receive):
    assert [receive(950, at) for at in (1000, 1006, 1012)][-1] == 1012


def test_a_stamp_from_the_future_is_not_believed(receive):
    assert receive(5000, at=1001) == pytest.approx(1001)
