from contextlib import ExitStack, closing

import pytest

from ingest.cluster.client import connect
from ingest.cluster.errors import ClusterError, Silent
from tests.faults.installations import kubeconfig_through
from tests.faults.relay import Relay
from tests.support.processes import free_port


def test_a_load_balancer_with_no_api_server_behind_it_is_not_blamed_on_certificates(cluster):
    with Relay(free_port()) as relay, pytest.raises(ClusterError, match="Cannot reach the cluster"):
        connect(str(kubeconfig_through(relay.port, cluster)))


def test_one_silent_connection_condemns_the_idle_ones(cluster):
    with Relay(cluster.port) as relay, closing(connect(str(kubeconfig_through(relay.port, cluster)))) as client:
        with ExitStack() as at_once:
            for body in [at_once.enter_context(client.open("/api")) for _ in range(3)]:
                list(body)
        relay.silence()
        with pytest.raises(Silent):
            client.get("/api", patience=0.5)

        assert client.get("/api", patience=30)
