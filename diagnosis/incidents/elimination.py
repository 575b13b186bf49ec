"""When no signal shows a cause, looks for the odd one out among pods and ranks. The first rule to find one decides."""

from diagnosis.incidents import early_exits, odd_pods, odd_ranks
from diagnosis.incidents.evidence import ELIMINATION

__all__ = ["ELIMINATION"]

# From the most direct evidence to the least.
ELIMINATION.rule("never-started")(odd_pods.never_started)
ELIMINATION.rule("lags-in-collectives")(odd_ranks.lags_in_collectives)
ELIMINATION.rule("pod-exited-early")(early_exits.pod_exited_early)
ELIMINATION.rule("rank-exited-early")(early_exits.rank_exited_early)
ELIMINATION.rule("pod-outlived-its-processes")(early_exits.pod_outlived_its_processes)
ELIMINATION.rule("named-by-peers")(odd_pods.named_by_peers)
ELIMINATION.rule("only-silent-pod")(odd_pods.only_silent_pod)
ELIMINATION.rule("unread-pod-exited-first")(odd_pods.unread_pod_exited_first)
ELIMINATION.rule("unread-pod-never-exited")(odd_pods.unread_pod_never_exited)
ELIMINATION.rule("rank-failed-silently")(odd_ranks.rank_failed_silently)
ELIMINATION.rule("only-silent-rank")(odd_ranks.only_silent_rank)
