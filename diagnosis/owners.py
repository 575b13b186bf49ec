"""Who a job belongs to."""

from collections.abc import Sequence

from diagnosis.facts import JobFacts

# Label and annotation keys, in the order tried. On Argo, metaflow/user is always "argo-workflows".
DEFAULT_KEYS = "firstfault/owner owner user metaflow/owner metaflow/user"


def owner_of(facts: JobFacts, keys: Sequence[str]) -> str:
    for fact in (facts.root, *facts.pods[:1]):
        for key in keys:
            if owner := fact.labels.get(key) or fact.annotations.get(key):
                return owner
    return ""
