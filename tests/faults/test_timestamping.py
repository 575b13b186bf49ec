import random
from collections import defaultdict
from types import SimpleNamespace

import pytest

from diagnosis.assembly import assemble
from diagnosis.objects.observing import observe
from ingest.watch import timestamping
from tests.diagnosis.recorded import RECORDINGS, outline, recording, verdicts

OUTAGES = 12  # for each recording


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(timestamping, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.fixture
def receive(clock):
    """Dates a change, of a stream that was out from 900 to 1000."""
    dates = timestamping.Timestamper(900.0, SimpleNamespace(woke=0))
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


def replayed(observations, start, end, clock, chance):
    """The facts as the streams would date them, had we been away from `start` to `end`."""
    streams = defaultdict(list)
    for observation in observations:
        streams[getattr(observation.fact, "kind", type(observation.fact))].append(observation)
    for stream in streams.values():
        before = [each for each in stream if each.at <= start]
        yield from (each.fact for each in before)
        last_heard = before[-1].at if before and chance.random() < 0.5 else start  # or other jobs kept it busy
        dates, clock.now = timestamping.Timestamper(last_heard, SimpleNamespace(woke=0)), end + chance.random() / 3
        dates.resume()
        for each in stream[len(before) :]:
            clock.now = max(clock.now + 0.001, each.at)
            dates.hear()
            at = dates.of_replayed(observe(each.type, each.object, None).fact.seen) if dates.is_late else clock.now
            yield observe(each.type, each.object, at).fact


@pytest.mark.parametrize("name", RECORDINGS)
def test_an_outage_anywhere_in_a_recording_changes_no_cause_victim_or_count(clock, name):
    whole, chance = recording(name), random.Random(name)
    logs, expected = [log.fact for log in whole.logs], outline(verdicts(whole.jobs()))
    for _ in range(OUTAGES):
        start = chance.choice(whole.observations).at - chance.random()
        end = start + chance.choice([1, 1.9, 3, 11, 20, 300])
        facts = replayed(whole.observations, start, end, clock, chance)
        assert outline(verdicts(assemble(facts, logs, whole.documents))) == expected, (start, end)
