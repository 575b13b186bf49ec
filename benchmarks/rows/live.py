"""From a routine change or a pod's failure to Chromium, while 200 sockets are open and 200 events a second flow."""

import asyncio
import random
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

from websockets.asyncio.client import connect
from websockets.typing import Origin

from benchmarks import workload
from benchmarks.browsing import signed_in
from benchmarks.rig import Figure, Rig, cpu_figures, p95

SOCKETS = 200
RATE = 200  # pod events a second; those of Jobs and Events come on top
PROBES = 30  # of each kind
AIM = 0.5
LEAD_SECONDS, SECONDS_A_PROBE = 5, 1.5
_SESSIONS = f"""
from django.test import Client
for number in range({SOCKETS}):
    client = Client()
    client.force_login(User.objects.create(username=f"viewer{{number}}", is_superuser=True))
    print(client.session.session_key)
"""


class Probe(NamedTuple):
    kind: str
    event: workload.Event
    shown: str  # a JavaScript expression that is true once the page shows it


def measure(rig: Rig) -> Iterator[Figure]:
    watched = workload.job(workload.recorded(workload.FAILING), 10**6, 64)
    patient = (event.edited(b'"backoffLimit":0', b'"backoffLimit":100') for event in watched.events)
    starting, failing = workload.while_running(patient)
    count = rig.scaled(PROBES)
    probes = list(chain(*zip(_new_owners(starting, count), _failures(failing, count), strict=True)))
    jobs, flow, seconds = _flow(LEAD_SECONDS + len(probes) * SECONDS_A_PROBE)
    rig.replay.publish([*workload.nodes(), *starting])
    rig.serve()
    sessions = rig.product.run("manage", "shell", "-v", "0", "-c", _SESSIONS).stdout.split()
    rig.until(rig.diagnosed)

    times: dict[str, list[float]] = defaultdict(list)
    closing, received = threading.Event(), [0] * SOCKETS
    with signed_in(rig) as page, ThreadPoolExecutor() as pool:
        page.goto(f"{rig.product.url}/jobs/{watched.uid}/")
        paths = ["live/", f"live/{rig.one('SELECT id FROM history_job')}/"]
        sockets = pool.submit(asyncio.run, _listen(rig.product.url, paths, sessions, received, closing))
        try:
            rig.until(lambda: all(received) or sockets.done())
            before = rig.cpu_by_process()
            flowing, began = pool.submit(rig.replay.play, flow), time.monotonic() + LEAD_SECONDS
            for turn, probe in enumerate(probes):
                time.sleep(max(began + (turn + random.random() / 2) * SECONDS_A_PROBE - time.monotonic(), 0))
                sent = time.time()
                rig.replay.publish([probe.event])
                shown = page.wait_for_function(f"() => {probe.shown} && Date.now()", polling=10)
                times[probe.kind].append(shown.json_value() / 1000 - sent)
                if flowing.done():
                    break
            flowing.result()
            after = rig.cpu_by_process()
        finally:
            closing.set()
        sockets.result()
    rig.until(lambda: rig.stored() and rig.right(jobs))
    for kind, some in times.items():
        spread = f"{p95(some):.2f} s (median {statistics.median(some):.2f} s)"
        yield Figure(f"{kind} to browser, p95 of {len(some)}", spread, p95(some) < AIM)
    yield Figure(f"messages to the sockets, in {seconds:.0f} s", f"{sum(received) / seconds:.0f}/s")
    yield from cpu_figures(before, after)


def _new_owners(starting: list[workload.Event], count: int) -> Iterator[Probe]:
    """A label is the smallest change that the page shows. It is queued like any change other than a failure."""
    job = workload.of_kind("Job", starting)[-1]
    for number in range(count):
        event = job.edited(b'"labels":{', b'"labels":{"firstfault/owner":"owner-%d-",' % number)
        yield Probe(
            "routine change", event, f"document.querySelector('#heading').textContent.includes('owner-{number}-')"
        )


def _failures(failing: list[workload.Event], count: int) -> Iterator[Probe]:
    for number, event in enumerate(workload.of_kind("Pod", workload.latest(failing))[:count]):
        yield Probe("failure", event, f"parseInt(document.querySelector('#backoff .figure').textContent) > {number}")


def _flow(seconds: float) -> tuple[list[workload.Job], list[workload.Event], float]:
    """Whole jobs, with their pods' events evenly paced. Also returns how long they take."""
    a_job = len(workload.of_kind("Pod", workload.jobs(range(1))[0].events))
    jobs = workload.jobs(range(int(seconds * RATE / a_job) + 1))
    flow, sent = [], 0
    for event in workload.stream(jobs):
        sent += event.line.kind == "Pod"
        flow.append(event._replace(at=sent / RATE))
    return jobs, flow, sent / RATE


async def _listen(
    url: str, paths: list[str], sessions: list[str], received: list[int], closing: threading.Event
) -> None:
    """Opens the sockets, half on the list and half on the failing job. Like hidden tabs, they fetch nothing."""

    async def one(number: int) -> None:
        address = f"ws{url.removeprefix('http')}/{paths[number % len(paths)]}"
        cookie = {"Cookie": f"firstfault_session={sessions[number]}"}
        async with connect(address, origin=Origin(url), additional_headers=cookie, open_timeout=60) as socket:
            while not closing.is_set():
                assert "version" in str(await socket.recv())
                received[number] += 1

    await asyncio.gather(*map(one, range(SOCKETS)))
