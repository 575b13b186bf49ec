"""The nodes that a job's page advises avoiding."""

from itertools import islice
from typing import NamedTuple

from django.db.models import Q

from diagnosis.fleet import affinity
from diagnosis.fleet.labels import HOSTNAME, is_node_name
from diagnosis.verdict import FirstFailure
from history.fleet import listing
from history.fleet.models import Fault, Node, NodeUsage, Repair
from history.models import Job

MOST_NODES = 200


class Avoidance(NamedTuple):
    own: dict[str, str]  # the job's own nodes to avoid, each with its fault or ""
    others: int  # how many more of the cluster's nodes the affinity names
    left_out: int
    affinity: str


def of_job(job: Job, failure: FirstFailure | None) -> Avoidance | None:
    """None unless the job ran on a node to avoid, or `failure` calls for a retry elsewhere."""
    if job.state == "succeeded":
        return None
    hostnames = {} if job.imported else listing.to_avoid(job.cluster)
    used = set(NodeUsage.objects.filter(job=job).values_list("node", flat=True)) if hostnames else set()
    own = _blamed(job, failure) | {name: hostname for name, hostname in hostnames.items() if name in used}
    if not own:
        return None
    everyone = own | hostnames
    named = dict(islice(everyone.items(), MOST_NODES))
    shown = list(own)[:MOST_NODES]
    faulty = Node.objects.faulty().filter(cluster=job.cluster, name__in=[] if job.imported else shown)
    faults = dict.fromkeys(shown, "") | dict(faulty.values_list("name", "fault"))
    return Avoidance(faults, len(named) - len(shown), len(everyone) - len(named), affinity.avoiding(named))


def _blamed(job: Job, failure: FirstFailure | None) -> dict[str, str]:
    """The failure's node, unless it has since been repaired, replaced or deleted."""
    if not (failure and failure.retry == "elsewhere" and failure.node and is_node_name(failure.node)):
        return {}
    name, at = failure.node, (failure.at or job.created_at).timestamp()
    if not job.imported:
        own = {"cluster": job.cluster, "node": name}
        was_repaired = Repair.objects.filter(Q(kind="replaced") | Q(covers__isnull=False), **own, end__gte=at).exists()
        was_cleared = Fault.objects.filter(**own, sure=True, ending="cleared", until__gte=at).exists()
        if (
            was_repaired
            or was_cleared
            or Node.objects.filter(cluster=job.cluster, name=name, gone__isnull=False).exists()
        ):
            return {}
    hostname = failure.node_labels.get(HOSTNAME, "")
    return {name: hostname if is_node_name(hostname) else ""}
