"""Runs the periodic tasks of firstfault.work under `celery -A firstfault worker` and `celery -A firstfault beat`.

A message only wakes a task. The work to do is in the database, so losing Redis loses nothing.
"""

import logging
import os
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import redis
from celery import Celery, bootsteps, signals
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.backends.signals import connection_created
from kombu import Queue
from kombu.transport import virtual

from firstfault import pooling, queues, redis_url
from firstfault.cli import CommandError, set_up_django

logger = logging.getLogger(__name__)

TASK_SECONDS = 30  # after this, a task with a backlog goes to the back of the queue
ANSWER_SECONDS = 12  # for a batch of logs
WAKE_PAUSE = 0.05
MOST_CONNECTIONS = 500  # in effect no limit: a watch holds several for minutes, and no task may wait for those

os.environ.setdefault("CELERY_SKIP_CHECKS", "true")  # a worker serves no pages
_stop = threading.Event()
try:
    set_up_django()
    if settings.EMBEDDED:
        raise CommandError("Celery needs DATABASE_URL and REDIS_URL. Without them, `firstfault serve` does its work.")
    from firstfault import work
    from ingest.capture import delegating

    _tasks = {task.name: task for task in work.periodic_tasks(_stop)}
except (CommandError, ImproperlyConfigured) as error:
    sys.exit(f"firstfault: {error}")

_slots = {name: threading.Semaphore(task.at_once) for name, task in _tasks.items()}
_requested: set[str] = set()
_channel = redis_url.for_channels(settings.REDIS_URL)
_answers = redis.Redis.from_url(_channel["address"], socket_timeout=_channel["socket_timeout"], retry=None)


def _route(task: str) -> tuple[str, str]:
    """The Celery task and the queue that run a periodic task."""
    if task.startswith("watch-"):
        return "firstfault.watch", queues.WATCH
    return ("firstfault.diagnose", queues.DIAGNOSE) if task == "diagnose" else ("firstfault.chore", queues.DEFAULT)


def _schedule(task: work.PeriodicTask) -> dict[str, Any]:
    celery_name, queue = _route(task.name)
    options = {"expires": task.every + 30, "queue": queue}
    return {"task": celery_name, "args": [task.name], "schedule": task.every, "options": options}


app = Celery("firstfault")
app.conf.update(redis_url.for_celery(settings.REDIS_URL))
app.conf.update(
    task_default_queue=queues.DEFAULT,
    task_queues=[Queue(name, routing_key=name) for name in queues.ALL],
    task_ignore_result=True,
    task_publish_retry=False,
    # Threads, because the work is mostly waiting and a stop must reach it. They ignore Celery's time limits.
    worker_pool="threads",
    worker_concurrency=sum(task.at_once for task in _tasks.values()) + 4 + settings.LOG_REQUESTS,
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_scheduler="celery.beat:Scheduler",  # it needs no file
    beat_schedule={name: _schedule(task) for name, task in _tasks.items()},
)
# Acknowledging or putting back a message that was in hand when Redis went away crashes the worker.
# Neither is needed, as beat sends another.
app.conf.broker_transport_options["ack_emulation"] = False
virtual.QoS.restore_at_shutdown = False


@app.task(name="firstfault.watch")
def watch(name: str) -> None:
    run_task.run(name)


@app.task(name="firstfault.diagnose")
def diagnose(name: str) -> None:
    run_task.run(name)


@app.task(name="firstfault.read_logs")
def read_logs(request: str, answer_key: str) -> None:
    answer = b""
    try:
        answer = delegating.answer(request)
    except Exception as error:
        logger.warning("Cannot read a batch of logs: %s", error)
    with suppress(redis.RedisError):  # the sender will time out
        together = _answers.pipeline()
        together.rpush(answer_key, answer)
        together.expire(answer_key, 2 * ANSWER_SECONDS)
        together.execute()


def _have_logs_read(request: str) -> bytes:
    key = f"firstfault.answer.{uuid4()}"
    read_logs.apply_async((request, key), queue=queues.LOGS, expires=ANSWER_SECONDS)
    popped: Any = _answers.blpop([key], timeout=ANSWER_SECONDS)
    if not (popped and popped[1]):
        raise TimeoutError("it could not, and its log says why" if popped else f"none answered on {queues.LOGS}")
    return bytes(popped[1])


@app.task(name="firstfault.chore")
def run_task(name: str) -> None:
    if name not in _tasks:  # from a beat with other settings
        return
    _requested.add(name)
    deadline = time.monotonic() + TASK_SECONDS
    # If the task is already running here, that thread sees `_requested` when it finishes and runs it again.
    while name in _requested and not _stop.is_set() and _slots[name].acquire(blocking=False):
        try:
            _requested.discard(name)
            if work.attempt(_tasks[name]):
                _requested.add(name)
        finally:
            _slots[name].release()
        if name in _requested and time.monotonic() > deadline and _send(name):
            return


do_chore = run_task  # its name in release 0.1


def _send(name: str) -> bool:
    celery_name, queue = _route(name)
    try:
        app.send_task(celery_name, (name,), queue=queue, expires=TASK_SECONDS, ignore_result=True)
    except Exception as error:  # beat will send it again
        logger.debug("Cannot send %s: %s", name, error)
        return False
    return True


def _relay(task: work.PeriodicTask) -> None:
    """Sends the task whenever its signal fires. It has its own thread, so a Redis outage does not block the signal."""
    wakeup = work.Wakeup(task)
    while wakeup.wait() and not _stop.is_set():
        wakeup.clear()
        _requested.add(task.name)
        time.sleep(WAKE_PAUSE if _is_busy(task.name) or _send(task.name) else 1)


def _is_busy(name: str) -> bool:
    if is_free := _slots[name].acquire(blocking=False):
        _slots[name].release()
    return not is_free


def _limit_transactions(connection: Any, **_: object) -> None:
    """A frozen worker would otherwise keep its row locks, and with them its shard."""
    with connection.cursor() as cursor:
        cursor.execute("SET idle_in_transaction_session_timeout = '15s'")


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    pass


@signals.beat_init.connect
def _start_heartbeat(**_: object) -> None:
    signals.after_task_publish.connect(_touch)


def _touch(**_: object) -> None:
    """Beat answers no requests, so its health check reads the age of this file."""
    with suppress(OSError):
        Path(tempfile.gettempdir(), "firstfault-beat").touch()


@signals.worker_init.connect
def _prepare(sender: Any, **_: object) -> None:
    # Our workers do not talk to each other, and these features slow each reconnection to Redis.
    sender.options.update(without_gossip=True, without_mingle=True, without_heartbeat=True)
    # Celery closes the connection after every task, and opening one costs Postgres more than most tasks do.
    pooling.use(most=MOST_CONNECTIONS)
    connection_created.connect(_limit_transactions)
    delegating.send = _have_logs_read
    try:
        app.control.purge()  # what beat piled up while there was no worker
    except Exception as error:
        logger.warning("Cannot reach Redis (%s), and will keep trying. Check REDIS_URL.", error)


@signals.celeryd_after_setup.connect
def _choose_queues(**_: object) -> None:
    """Release 0.1 had only the default queue, and a worker that names just that one must still do everything."""
    chosen: Any = app.amqp.queues
    if chosen.consume_from.keys() == {queues.DEFAULT}:
        chosen.select(queues.ALL)


@signals.worker_ready.connect
def _begin(**_: object) -> None:
    work.tune_memory()
    for task in _tasks.values():
        _send(task.name)
        if task.woken_by:
            threading.Thread(target=_relay, args=[task], name=f"wake {task.name}", daemon=True).start()


@signals.worker_shutting_down.connect
def _end(**_: object) -> None:
    _stop.set()


class _StopStep(bootsteps.StartStopStep):
    """Stops the watch when a worker shuts itself down. Celery sends no signal then, and would wait for ever."""

    def close(self, parent: object) -> None:
        _stop.set()


assert app.steps is not None
app.steps["worker"].add(_StopStep)
