"""Verdicts from files, for programs. It needs no Django, database or settings."""

import warnings
from os import PathLike, fspath

from diagnosis.verdict import Verdict
from ingest.files.limits import Unreadable

__all__ = ["InputWarning", "Unreadable", "Verdict", "explain"]


class InputWarning(UserWarning):
    """A file among the input was skipped, or belongs to no job."""


def explain(*paths: str | PathLike[str]) -> list[Verdict]:
    """A verdict for each job in these files, folders and archives, as `firstfault explain` gives them.

    Raises `Unreadable`, which names the file and the cause, if one of the paths cannot be used. It reads the site
    file as the command does, and raises `ValueError` if that is invalid.
    """
    # Imported here because they are slow to load, and every command imports this package.
    from firstfault import site_setting
    from ingest.files.explaining import jobs_of, verdict_on
    from ingest.files.reading import read_each

    if not paths:
        raise TypeError("explain() needs at least one path")
    site_setting.apply()
    verdicts = []
    for recording in read_each([fspath(path) for path in paths], excerpts=True):
        jobs = jobs_of(recording)
        for message in recording.warnings + recording.left_out(jobs):
            warnings.warn(message, InputWarning, stacklevel=2)
        verdicts += [verdict_on(job, recording) for job in jobs]
    return verdicts
