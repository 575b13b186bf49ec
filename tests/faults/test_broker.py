"""Moments that the storm meets only by luck."""

from tests.support.waiting import eventually

# Celery closes a connection that broke, and only then gets round to acknowledging the message that came over it.
CLOSE_WITH_A_MESSAGE_IN_HAND = """
from firstfault.celery import app
connection = app.connection_for_read()
queue = connection.SimpleQueue("in-hand")
queue.put("look")
message = queue.get(timeout=30)
connection.transport.client = None
connection.close()
message.ack()
"""
GIVE_UP_WHILE_WATCHING = """
import threading
from celery import signals
from firstfault import celery

def give_up():
    if watching.is_set():
        raise MemoryError

def watch():
    watching.set()
    celery._stop.wait()

watching = threading.Event()
celery._tasks["watch-0"] = celery._tasks["watch-0"]._replace(do=watch)
signals.worker_ready.connect(lambda sender, **_: sender.hub.call_repeatedly(0.1, give_up), weak=False)
celery.app.worker_main(["worker"])
"""


def test_a_broken_connection_can_be_closed_with_a_message_in_hand_that_is_acknowledged_late(product, stack_env):
    done = product(**stack_env).run("manage", "shell", "-c", CLOSE_WITH_A_MESSAGE_IN_HAND, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_worker_that_gives_up_exits_so_that_it_is_replaced(product, stack_env):
    worker = product(**stack_env).spawn("python", "-c", GIVE_UP_WHILE_WATCHING)
    eventually(lambda: not worker.running)
    assert "Unrecoverable error: MemoryError" in worker.output
