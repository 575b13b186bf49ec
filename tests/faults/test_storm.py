"""Jobs run while firstfault's parts die. FAULTS and FAULT_SEED choose the run: see docs/reference/reliability.md."""

import os
import time
from collections import Counter

import pytest

from tests.faults import comparing
from tests.faults.storm import World
from tests.support.waiting import eventually

FAULTS = int(os.environ.get("FAULTS", 20))
SEED = int(os.environ.get("FAULT_SEED", 1))
SETTLE_SECONDS = 150  # an alert may wait a minute for evidence, and another behind a digest


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with World() as world:
        world.open(tmp_path_factory.mktemp("storm"))
        began = time.monotonic()
        world.storm(FAULTS, SEED)
        print(f"\n{len(world.scenarios)} jobs in {time.monotonic() - began:.0f} s, with {dict(world.struck)}")
        world.settled_by = time.monotonic() + SETTLE_SECONDS
        yield world


def settles(world, complaints):
    """Waits until there are none. Each begins with the name of its job."""
    timeout = max(world.settled_by - time.monotonic(), 20)
    try:
        eventually(lambda: not complaints(), timeout=timeout, every=1)
    except AssertionError:
        found = complaints()
        kept = world.keep({complaint.partition(":")[0] for complaint in found[:10]})
        raise AssertionError("\n".join([*found, f"What each installation stored of them is in {kept}"])) from None


def test_the_undisturbed_verdicts_are_the_truth(world):
    def complaints():
        jobs = comparing.read(world.undisturbed)
        found = {s: (job.verdict["state"], job.causes) for s in world.scenarios if (job := jobs.get(s.uid))}
        return [
            f"{scenario.name}: {found.get(scenario)}, and not {scenario.state, scenario.causes}"
            for scenario in world.scenarios
            if found.get(scenario) != (scenario.state, scenario.causes)
        ]

    settles(world, complaints)


@pytest.mark.parametrize("way", ["stack", "embedded"])
def test_it_stores_what_an_undisturbed_installation_does(world, way):
    disturbed, outcomes = getattr(world, way), Counter()

    def complaints():
        whole, got, gaps = comparing.read(world.undisturbed), comparing.read(disturbed), comparing.lost_gaps(disturbed)
        found = [f"{got[uid].verdict['name']}: it was made up" for uid in got.keys() - whole.keys()]
        outcomes.clear()
        for scenario in world.scenarios:
            try:
                outcomes[comparing.judge(scenario, whole[scenario.uid], got.get(scenario.uid), gaps)] += 1
            except AssertionError as error:
                found.append(f"{scenario.name}: {error}")
        return found

    settles(world, complaints)
    print(f"\n{way}: {dict(outcomes)}")
    assert outcomes["equal"] > (len(world.scenarios) / 3 if FAULTS >= 200 else 0), "too many jobs were excused"


def test_only_an_expired_version_loses_anything_and_it_is_shown(world):
    def complaints():
        jobs = comparing.read(world.stack)
        shown = {uid: (jobs[uid].verdict["state"], jobs[uid].gone, jobs[uid].unwatched) for uid in world.vanished}
        return [f"{uid}: {seen}" for uid, seen in shown.items() if seen != ("deleted", {uid: True}, True)]

    settles(world, complaints)
    assert not any(world.stack.app.api(f"jobs/{uid}/")["retries"]["exact"] for uid in world.vanished)
    assert 0 < len(comparing.lost_gaps(world.stack)) <= len(world.vanished)
    assert not world.embedded.rows("SELECT 1 FROM history_gap WHERE lost")


@pytest.mark.parametrize("way", ["stack", "embedded"])
def test_every_alert_arrives(world, way):
    disturbed = getattr(world, way)

    settles(world, lambda: comparing.untold(disturbed, comparing.read(disturbed)))

    print(f"\n{way}: {len(disturbed.slack.messages)} messages")
    assert disturbed.slack.messages
    assert not disturbed.rows("SELECT note FROM alerts_alert WHERE status = 'failed'")


def test_two_servers_leave_their_data_folder_sound(world):
    assert world.embedded.rows("PRAGMA integrity_check") == [("ok",)]
    assert world.embedded.rows("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("way", ["stack", "embedded"])
def test_no_process_died_by_itself_and_sigterm_stops_each_cleanly(world, way):
    disturbed = getattr(world, way)
    processes = disturbed.app.processes
    assert [process.name for process in processes if not process.running] == []
    eventually(disturbed.is_ready)
    before = [len(process.output) for process in processes]

    for process in processes:
        process.child.terminate()

    assert [process.child.wait(60) for process in processes] == [0] * len(processes)
    assert "Traceback" not in "".join(p.output[length:] for p, length in zip(processes, before, strict=True))
    assert disturbed.rows("SELECT holder FROM ingest_shard") == [("",)]
