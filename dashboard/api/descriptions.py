"""Descriptions, for the OpenAPI schema, of the verdict's fields whose names need explaining."""

from msgspec import Struct

from diagnosis.goodput.figures import Cost, Goodput, Split
from diagnosis.logs.summary import Gpu
from diagnosis.verdict import FirstFailure, Incident, RankGroup, Rival, Step

FIELDS: dict[type[Struct], dict[str, str]] = {
    FirstFailure: {
        "rank": "The global rank of the process that failed first. Null where the evidence does not give it.",
        "local_rank": "That process's number within its pod. It is neither a rank nor a GPU's index.",
        "gpu": "The GPU, only where the error names it.",
        "location": "The line of code, where the error has a traceback.",
        "details": (
            "Figures from the error. Keys may be added. Today they are `bytes_asked`, `bytes_free`, `bytes_total`, "
            "`bytes_allocated`, `bytes_reserved_unused`, `xid`, `collective`, `collective_number`, `timeout_seconds`, "
            "`errno` and `signal`."
        ),
        "rival": "Another failure that may well have been the first, if there is one.",
        "correction": (
            "Null unless a person has corrected the incident. The pod and category are then theirs, `confidence` "
            "is `high`, and the incident's `diagnosed` has firstfault's own answer."
        ),
        "unrecognised": "Whether `message` is a logged error that no signature or rule knows.",
    },
    Cost: {
        "steps_lost": "The steps from the point that training resumed from to the last one logged before the incident.",
        "exact": "False if the end of the log was not read. `steps_lost` is then a lower bound.",
        "basis": "`resume` once training has restarted. Until then `checkpoint`: counted from the last one logged.",
        "seconds_to_catch_up": "From the incident until training was back at `last_step`. Null until it is.",
        "gpu_hours": "The GPU hours of the lost steps, any stall before the incident, and the recovery so far.",
    },
    Goodput: {
        "share": "The share of the known time spent on steps that were kept. Null if under half the time is known.",
        "coverage": "The share of the time that the job held its GPUs or pods whose use is known.",
        "unit": "Whether the hours are GPU hours, or pod hours for a job with no GPUs.",
    },
    Split: {
        "productive": "Time on steps that were kept, with their routine pauses.",
        "startup": "Time before the first step, and the wind-down after the last.",
        "redone": "Time on steps that were thrown away.",
        "recovery": "Time from a fault until the next step.",
    },
    Gpu: {"index": "The index among the GPUs that the process can see. The node's index for it may differ."},
    Rival: {"settled_by": "A sentence that says what evidence would show which of the two was first."},
    Step: {"rule": "The id of the rule that gave this step, as `firstfault rules` lists them."},
    Incident: {"rank_groups": "The ranks that ended in the same way, causes first. Empty where no rank is known."},
    RankGroup: {
        "ranks": "Ranks and ranges of them, such as `0-12, 14-63`.",
        "pod": "With `container`, `restart` and `line`, this locates the end of the lowest rank's log.",
        "line": "The line number, counted from 1. Null if that rank logged nothing.",
    },
}
