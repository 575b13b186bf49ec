import time


def eventually(check, *, timeout=60, every=None, what=""):
    """Calls `check` until it returns something true, and returns that. A failed `assert` inside means "not yet".

    Unless `every` gives the pause, it grows as the wait goes on: checks cost CPU that other tests need.
    """
    began = time.monotonic()
    while True:
        failure = None
        try:
            if result := check():
                return result
        except AssertionError as error:
            result, failure = error, error
        if (waited := time.monotonic() - began) > timeout:
            what = what or f"the check at {check.__code__.co_filename}:{check.__code__.co_firstlineno}"
            raise AssertionError(f"Waited {timeout} s for {what}; last saw {result!r}") from failure
        time.sleep(min(0.05 + waited / 20, 0.25) if every is None else every)
