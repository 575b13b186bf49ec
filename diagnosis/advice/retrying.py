"""Whether a retry will help. The first rule that answers decides, and with none it is unknown."""

from diagnosis.advice.remedies import held_by_others
from diagnosis.categories import Category
from diagnosis.detectors import shared_errors
from diagnosis.incidents.decision import RootCause
from diagnosis.rulebook import RuleSet
from diagnosis.site import SiteSignature
from diagnosis.verdict import Retry

_BY_CATEGORY: dict[Retry, tuple[Category, ...]] = {
    "now": ("preemption", "spot_reclaim", "autoscaler", "drain"),
    "elsewhere": ("gpu_hardware", "node_software", "node_lost", "node_pressure", "network"),
    "later": ("external_service", "unschedulable", "admission"),
    "no": (
        *("user_error", "config_error", "image_pull", "early_exit", "numerical", "deadline"),
        *("gpu_oom", "host_oom", "shared_memory", "disk_full"),
    ),
}
_USUAL: dict[Category, Retry] = {category: retry for retry, found in _BY_CATEGORY.items() for category in found}

RETRIES = RuleSet[[RootCause], Retry]("Will a retry help?")


def retry_for(cause: RootCause) -> Retry:
    return RETRIES.first(cause) or "unknown"


@RETRIES.rule("retry-as-the-site-says")
def as_the_site_says(cause: RootCause) -> Retry | None:
    """A site's signature may say whether a retry will help."""
    rule = cause.signal.site_rule
    return rule.retry if isinstance(rule, SiteSignature) else None


@RETRIES.rule("retry-in-outbreak")
def in_outbreak(cause: RootCause) -> Retry | None:
    """If the error is part of an outbreak, the answer is unknown. It may end when something shared is fixed."""
    return "unknown" if any(step.rule == shared_errors.RULE for step in cause.explanation) else None


@RETRIES.rule("retry-unsure")
def unsure(cause: RootCause) -> Retry | None:
    """At low confidence, the answer is unknown. A retry is called useless only if the category is proved."""
    is_proved = not cause.signal.ambiguous and any(each.effect == "proves_category" for each in cause.arguments)
    in_vain = _USUAL.get(cause.signal.category) == "no"
    return "unknown" if cause.confidence == "low" or (in_vain and not is_proved) else None


@RETRIES.rule("retry-off-faulty-node")
def off_faulty_node(cause: RootCause) -> Retry | None:
    """After any fault that a node reported itself, retry elsewhere."""
    return "elsewhere" if cause.signal.fault else None


@RETRIES.rule("retry-gpu-held")
def gpu_held(cause: RootCause) -> Retry | None:
    """If another process fills the GPU, the answer is unknown. That process may be left from another job, or be one of
    this job's ranks.
    """
    return "unknown" if held_by_others(cause.signal) else None


@RETRIES.rule("retry-no-one-node")
def no_one_node(cause: RootCause) -> Retry | None:
    """If the failure has no node, or hit several pods in the same way, another node is not advised. The answer is to
    retry now if the cluster removed the pods, and otherwise unknown.
    """
    has_one_node = cause.pod is not None and cause.same_error_pods == 1
    was_removed = cause.signal.basis == "cluster"
    if _USUAL.get(cause.signal.category) != "elsewhere" or has_one_node:
        return None
    return "now" if was_removed else "unknown"


@RETRIES.rule("retry-refused-by-node")
def refused_by_node(cause: RootCause) -> Retry | None:
    """A pod that one kubelet refused may well run on another node."""
    return "elsewhere" if cause.signal.category == "admission" and cause.pod else None


@RETRIES.rule("retry-by-category")
def by_category(cause: RootCause) -> Retry | None:
    """Otherwise the category decides: now after an eviction, elsewhere after a node's fault, later for a service or a
    queue, and no for the job's own error or limit. For the rest, such as a hang, it is unknown.
    """
    return _USUAL.get(cause.signal.category)
