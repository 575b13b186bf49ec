import time


def eventually(check, *, timeout=60, every=0.05, what=""):
    """Calls `check` until it returns something true, and returns that. A failed `assert` inside means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        failure = None
        try:
            if result := check():
                return result
        except AssertionError as error:
            result, failure = error, error
        if time.monotonic() > deadline:
            what = what or f"the check at {check.__code__.co_filename}:{check.__code__.co_firstlineno}"
            raise AssertionError(f"Waited {timeout} s for {what}; last saw {result!r}") from failure
        time.sleep(every)
