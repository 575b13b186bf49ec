"""Advice chosen by a message's words. The first pattern that matches wins, and its groups fill the placeholders."""

import re

from diagnosis.categories import Category

_RACE = "Several ranks may be changing the same file. Let only rank 0 of the whole job do that, and then use a barrier."
_CONTAINERS_LIMITS = "Give every container the requests and limits that the namespace's quota or LimitRange asks for."

# fmt: off
_ANY_CATEGORY = {
    r"\\r'|\^M": "The script has Windows line ends. Convert it with dos2unix.",
    r"unrecognized arguments: --local[-_]rank": "Accept both --local-rank and --local_rank, or start it with torchrun.",
    r"No module named '?([\w.]+)": "Install {} in the image, or put it on PYTHONPATH.",
    r"(\w+)[\w.-]*\.so[.\d]*: undefined symbol": "{} was built for another torch or CUDA: rebuild it in this image.",
    r"([\w+.-]+\.so[.\d]*): cannot open shared object": "Install {} in the image, or put it on LD_LIBRARY_PATH.",
    r"version `([\w.]+)' not found": "A library needs {}. Use a newer base image, or rebuild the library in this one.",
    r"cannot import name '(\w+)' from '([\w.]+)'": "This version of {1} has no {0}: pin the one that the code expects.",
    r"module '([\w.]+)' has no attribute '(\w+)'": "This version of {} has no {}: pin the one that the code expects.",
    r"unexpected keyword argument '(\w+)'": "If a library passes or took {}, pin the version that the code expects.",
    r"'(\w*DataParallel)' object has no attribute '(\w+)'": "{} wraps the model: use model.module.{}.",
    r"^FileExistsError|\[Errno 39\]|^FileNotFoundError: .*(?:' -> '|tmp-checkpoint)": _RACE,
    r"^FileNotFoundError: .*: '([^']+)'": "Check that {} is in the image or on a volume that every replica mounts.",
    r"^PermissionError: .*: '([^']+)'": "Check who owns {}, and the pod's runAsUser and fsGroup.",
    r"\[Errno 24\]": "Raise `ulimit -n`, or call torch.multiprocessing.set_sharing_strategy('file_system').",
}
_BY_CATEGORY: dict[Category, dict[str, str]] = {
    "config_error": {
        r'(?i)(secret|configmap|serviceaccount)s? "([^"]+)" not found': "Create the {} {} in the job's namespace.",
    },
    "admission": {
        r"must specify|usage per (?:Container|Pod)": _CONTAINERS_LIMITS,
        r"exceeded quota: ([\w.-]+)": "Ask for less, or have the quota {} raised. Other pods may be using it up.",
        r'failed calling webhook "([^"]+)"': "The webhook {} does not answer. Check its pods and its Service.",
        r'webhook "([^"]+)" denied': "Change what the webhook {} objects to.",
        r"didn't have enough resource|number of devices unavailable":
            "The scheduler counted on room that the node lacked. Look for a second scheduler, or an unhealthy device.",
    },
    "unschedulable": {
        r"^0/(\d+) nodes are available: \1 node\(s\) didn't match": "No node has the labels that the pod selects.",
        r"Insufficient ([\w.-]+/[\w.-]+)":
            "Free or add {}, or ask for less. If nodes should have it, check that their device plugin runs.",
    },
    "network": {
        r"(?i)pod sandbox": "Read the log of the node's CNI plugin, and check that it has addresses left.",
    },
    "disk_full": {
        r"ephemeral|EmptyDir": "Raise the ephemeral-storage limit or the sizeLimit, or write to a persistent volume.",
    },
    "node_pressure": {
        r"ephemeral-storage|DiskPressure": "The node's disk filled. Write caches and checkpoints to a volume.",
    },
    "terminated": {
        r"Received 1 death|signal: 1\b|SIGHUP": "Its terminal closed. Make the trainer the container's own command.",
        r"Received 2 death|signal: 2\b|SIGINT|KeyboardInterrupt": "Find out who interrupted it, as with Ctrl-C.",
        r"death signal|got signal|(?i:received sigterm)":
            "Look in the pod's events for an eviction or a deletion, and for a script that stops it.",
    },
    "native_crash": {
        r"Check failed": "A library's own check failed. Look it up in its bug tracker, or try another version.",
        r"(?i)SIGSEGV|segmentation fault|malloc|free\(\)|corrupt":
            "Rerun with PYTHONFAULTHANDLER=1 to find the call, and check that extensions match these versions.",
    },
}
# fmt: on


def by_message(category: Category, message: str) -> str | None:
    for pattern, advice in (_BY_CATEGORY.get(category, {}) | _ANY_CATEGORY).items():
        if found := re.search(pattern, message):
            return advice.format(*found.groups())
    return None
