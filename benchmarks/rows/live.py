"""From a pod's failure to its count in Chromium, while 200 people have a socket open and 200 events a second flow."""

import asyncio
import random
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from websockets.asyncio.client import connect
from websockets.typing import Origin

from benchmarks import workload
from benchmarks.browsing import signed_in
from benchmarks.rig import Figure, Rig, p95

SOCKETS = 200
RATE = 200  # pod events a second; those of Jobs and Events come on top
PROBES = 40
LEAD_SECONDS, SECONDS_A_PROBE = 5, 1.0
_SESSIONS = f"""
from django.test import Client
for number in range({SOCKETS}):
    client = Client()
    client.force_login(User.objects.create(username=f"viewer{{number}}", is_superuser=True))
    print(client.session.session_key)
"""


def measure(rig: Rig) -> Iterator[Figure]:
    probes = rig.scaled(PROBES)
    watched = workload.job(workload.recorded(workload.FAILING), 10**6, 64)
    patient = (event.edited(b'"backoffLimit":0', b'"backoffLimit":100') for event in watched.events)
    starting, failing = workload.while_running(patient)
    failures = [event for event in workload.latest(failing) if event.line.kind == "Pod"][:probes]
    jobs, flow, seconds = _flow(LEAD_SECONDS + probes * SECONDS_A_PROBE)
    rig.replay.publish([*workload.nodes(), *starting])
    rig.serve()
    sessions = rig.product.run("manage", "shell", "-v", "0", "-c", _SESSIONS).stdout.split()
    rig.until(rig.diagnosed)

    times, closing, heard = [], threading.Event(), [0] * SOCKETS
    with signed_in(rig) as page, ThreadPoolExecutor() as pool:
        page.goto(f"{rig.product.url}/jobs/{watched.uid}/")
        paths = ["live/", f"live/{rig.one('SELECT id FROM history_job')}/"]
        sockets = pool.submit(asyncio.run, _listen(rig.product.url, paths, sessions, heard, closing))
        try:
            rig.until(lambda: all(heard) or sockets.done())
            flowing, began = pool.submit(rig.replay.play, flow), time.monotonic() + LEAD_SECONDS
            for count, failure in enumerate(failures):
                time.sleep(max(began + (count + random.random() / 2) * SECONDS_A_PROBE - time.monotonic(), 0))
                sent = time.time()
                rig.replay.publish([failure])
                shown = (
                    f"() => parseInt(document.querySelector('#backoff .figure').textContent) > {count} && Date.now()"
                )
                times.append(page.wait_for_function(shown, polling=10).json_value() / 1000 - sent)
                if flowing.done():
                    break
            flowing.result()
        finally:
            closing.set()
        sockets.result()
    rig.until(lambda: rig.stored() and rig.right(jobs))
    spread = f"{p95(times):.2f} s (median {statistics.median(times):.2f} s)"
    yield Figure(f"pod's status to browser, p95 of {len(times)}", spread, p95(times) < 1)
    yield Figure("messages to the sockets", f"{sum(heard) / seconds:.0f}/s")


def _flow(seconds: float) -> tuple[list[workload.Job], list[workload.Event], float]:
    """Whole jobs, with their pods' events evenly paced. Also returns how long they take."""
    a_job = len(workload.of_kind("Pod", workload.jobs(range(1))[0].events))
    jobs = workload.jobs(range(int(seconds * RATE / a_job) + 1))
    flow, sent = [], 0
    for event in workload.stream(jobs):
        sent += event.line.kind == "Pod"
        flow.append(event._replace(at=sent / RATE))
    return jobs, flow, sent / RATE


async def _listen(url: str, paths: list[str], sessions: list[str], heard: list[int], closing: threading.Event) -> None:
    """Half are on the list and half on the failing job. As hidden tabs do, they listen and fetch nothing."""

    async def one(number: int) -> None:
        address = f"ws{url.removeprefix('http')}/{paths[number % len(paths)]}"
        cookie = {"Cookie": f"firstfault_session={sessions[number]}"}
        async with connect(address, origin=Origin(url), additional_headers=cookie, open_timeout=60) as socket:
            while not closing.is_set():
                assert "version" in str(await socket.recv())
                heard[number] += 1

    await asyncio.gather(*map(one, range(SOCKETS)))
