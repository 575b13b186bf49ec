"""Decides whether two failures are the same error, and whether we recognise an error."""

import re
from functools import lru_cache
from hashlib import sha256

from diagnosis.logs.frames import Traceback, is_own_error
from diagnosis.signals import Signal

# Addresses, ids, ranks, sizes and times all hold a digit, and the words around them seldom do.
_VARYING = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]+")
_EXCEPTION = re.compile(r"[\w.]{1,120}(?=:)")
_EXIT_CODE = re.compile(r"(?<=code )\d+")


def fingerprint(signal: Signal) -> str:
    # The cluster's messages name nodes and other pods, and the category already says what happened.
    return error_fingerprint(signal.category, signal.actor or "" if signal.basis == "cluster" else signal.message)


@lru_cache(maxsize=4096)
def error_fingerprint(category: str, message: str) -> str:
    kept = [found[0] for found in (_EXCEPTION.match(message), _EXIT_CODE.search(message)) if found]
    shape = re.sub(r"#(?:[\s.,:-]*#)+", "#", _VARYING.sub("#", message))
    return sha256("\n".join([category, *kept, shape]).encode(errors="replace")).hexdigest()[:12]


def is_unrecognised(signal: Signal) -> bool:
    """Whether the signal is a logged error that matches no signature, and whose type does not show a bug in the job."""
    logged_error = signal.logged_error
    if (
        logged_error is None
        or logged_error.role != "cause"
        or logged_error.signature
        or signal.fault
        or signal.message != logged_error.message
    ):
        return False
    return not is_own_error(Traceback(logged_error.message, logged_error.line, logged_error.line))
