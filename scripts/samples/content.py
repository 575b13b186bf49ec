"""The jobs, nodes and alert routes of the samples. It runs inside the installation, through `manage shell`."""

import time

from alerts import webhooks
from alerts.models import Route
from ingest.demo import show
from ingest.files.importing import import_recordings
from ingest.files.reading import read_each
from scripts import CHECKOUT
from scripts.samples import WEBHOOK

RECORDINGS = ("recordings/pytorch-flyte-error-documents", "recordings/job-spot-reclaim")


def store() -> None:
    show.Simulation(time.time()).store_featured()  # progress, a broken GPU, a changed run and an outbreak
    import_recordings(read_each([str(CHECKOUT / "tests/data" / name) for name in RECORDINGS]), "imported")
    # The routes take only a cluster that has no jobs, so a test that opens the samples sends nothing.
    address = {"encrypted_webhook": webhooks.encrypt(WEBHOOK), "clusters": ["retired"]}
    Route.objects.create(name="team", namespaces=["llm"], kinds=["failed", "slowed_down"], **address)
    Route.objects.create(name="platform", type="webhook", blame=["cluster"], min_gpus=8, **address)
