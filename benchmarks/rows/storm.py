"""All 2,048 replicas of one job fail within three seconds. Then somebody opens its page."""

import statistics
import time
from collections.abc import Iterator

from benchmarks import workload
from benchmarks.browsing import signed_in
from benchmarks.rig import Figure, Rig

FETCHES, STREAMS = 8, 64  # the default caps
VISITS = 5
_TRANSFERRED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"


def measure(rig: Rig) -> Iterator[Figure]:
    rig.replay.publish(workload.nodes())
    rig.serve()
    jobs: list[workload.Job] = []
    # Only its log tells the culprit from its victims, and logs are fetched in the order of the exits.
    for number, (place, words) in enumerate(((0, "first"), (2 / 3, "after 2/3 of its victims"))):
        jobs.append(workload.job(workload.recorded(workload.FAILING), number, rig.scaled(2048), place=place))
        named, right, settled = fail(rig, jobs)
        yield Figure(f"culprit exits {words}: pod and cause", f"{named:.1f} s", named < 3)
        yield Figure("  at high confidence", f"{right:.1f} s", right < 3)
        yield Figure(f"  on all {jobs[-1].replicas:,} logs", f"{settled:.1f} s")
    most = rig.replay.most_logs
    yield Figure("most log fetches at once", f"{most['fetch']} of {FETCHES}", most["fetch"] <= FETCHES)
    yield Figure("most log streams at once", f"{most['follow']} of {STREAMS}", most["follow"] <= STREAMS)
    yield Figure("watcher's peak memory", f"{rig.mebibytes('VmHWM'):.0f} MiB")
    yield from _page(rig, jobs[-1])


def fail(rig: Rig, jobs: list[workload.Job]) -> tuple[float, float, float]:
    """Fails the last job. Returns the seconds from its last event to the cause, high confidence, and all logs."""
    starting, failing = workload.while_running(jobs[-1].events)
    rig.replay.publish(starting)
    rig.until(lambda: rig.diagnosed() and rig.replay.open_logs["follow"] == min(STREAMS, jobs[-1].replicas))
    rig.replay.play(failing)
    ended = time.monotonic()
    found = "SELECT pod, category FROM history_incident"
    named = rig.until(lambda: (jobs[-1].culprit, "user_error") in map(tuple, rig.rows(found)))
    return named - ended, rig.until(lambda: rig.right(jobs)) - ended, rig.settle(jobs) - ended


def _page(rig: Rig, job: workload.Job) -> Iterator[Figure]:
    """Times the page until it names the pod and has drawn the timeline and the log. The browser's cache is off."""
    times = []
    with signed_in(rig) as page:
        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        network.send("Network.setCacheDisabled", {"cacheDisabled": True})
        usable = f"""
            document.querySelector("#verdict")?.textContent.includes("{job.culprit}")
            && document.querySelector(".lane.first")
            && document.querySelector(".lines")?.textContent.includes("cannot be multiplied")
            && performance.now()"""
        for _ in range(VISITS):
            page.goto(f"{rig.product.url}/jobs/{job.uid}/", wait_until="commit")
            times.append(page.wait_for_function(f"() => ({usable})").json_value() / 1000)
        size = page.evaluate(_TRANSFERRED) / 1000
    median = statistics.median(times)
    yield Figure("its page is usable: first visit", f"{times[0]:.2f} s", times[0] < 1)
    yield Figure(f"its page is usable: median of {VISITS}", f"{median:.2f} s", median < 1)
    yield Figure("transferred", f"{size:.0f} KB", size < 300)
