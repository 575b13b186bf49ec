"""kubectl commands that reach the job's own cluster, whichever context is current where they are pasted."""

import shlex
from collections.abc import Sequence

from diagnosis.facts import JobFacts

# The default names of a cluster. A user's kube context with such a name could be any cluster.
_NO_NAMES = ("", "default", "in-cluster")
_READING = ("get", "describe")
# The shell refuses to run the command while the variable is unset.
_ASK = '--context "${KUBE_CONTEXT:?set it to the context of the cluster that ran the job}"'


def kubectl(facts: JobFacts, words: Sequence[str], remote_command: Sequence[str] = ()) -> str:
    flags = _context(facts.cluster) if facts.kubectl_flags is None else facts.kubectl_flags
    return _command(flags, words, remote_command)


def cordon(node: str, cluster: str) -> str:
    """`cluster` is empty for a node that is known only from imported files."""
    return _command(_context(cluster), ["cordon", node])


def _command(flags: Sequence[str] | None, words: Sequence[str], remote_command: Sequence[str] = ()) -> str:
    """If the cluster is unknown, a command that changes anything makes the user name the context first."""
    parts = [shlex.join(["kubectl", *words, *(flags or ())])]
    if flags is None and words[0] not in _READING:
        parts.append(_ASK)
    if remote_command:
        parts.append(shlex.join(["--", *remote_command]))
    return " ".join(parts)


def _context(cluster: str) -> Sequence[str] | None:
    """Uses our name for the cluster as the context. That is safe: kubectl refuses a context that the user lacks."""
    return None if cluster in _NO_NAMES else ("--context", cluster)
