"""The usual Python watcher: `kubernetes.watch.Watch`, and one `update_or_create` an event. It diagnoses nothing.

Usage: python baseline.py KUBECONFIG DATABASE_URL EVENTS. Prints the seconds from its first event to its last.
"""

import sys
import time
from itertools import islice

import django
import environ
from django.conf import settings
from django.db import connection, models
from kubernetes import client, config, watch


def main(kubeconfig: str, database_url: str, count: str) -> None:
    database = environ.Env.db_url_config(database_url)
    if database_url.startswith("sqlite"):  # the same settings as firstfault's
        database["OPTIONS"] = {"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"}
    settings.configure(DATABASES={"default": database}, DEFAULT_AUTO_FIELD="django.db.models.BigAutoField")
    django.setup()

    class Pod(models.Model):
        uid = models.TextField(unique=True)
        namespace = models.TextField()
        name = models.TextField()
        node = models.TextField()
        phase = models.TextField()
        exit_code = models.IntegerField(null=True)

        class Meta:
            app_label = "baseline"

    with connection.schema_editor() as editor:
        editor.create_model(Pod)
    api = client.CoreV1Api(config.new_client_from_config(kubeconfig))
    began = 0.0
    for event in islice(watch.Watch().stream(api.list_pod_for_all_namespaces, resource_version="1"), int(count)):
        began = began or time.monotonic()
        pod = event["object"]
        ended = pod.status.container_statuses and pod.status.container_statuses[0].state.terminated
        values = {"namespace": pod.metadata.namespace, "name": pod.metadata.name, "node": pod.spec.node_name or ""}
        values |= {"phase": pod.status.phase, "exit_code": ended.exit_code if ended else None}
        Pod._default_manager.update_or_create(uid=pod.metadata.uid, defaults=values)
    print(time.monotonic() - began, Pod._default_manager.exclude(exit_code=None).count())


if __name__ == "__main__":
    main(*sys.argv[1:])
