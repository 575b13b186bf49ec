"""Functions from the dashboard, which this package may not import. The dashboard sets them as it starts."""

from collections.abc import Callable, Sequence

from diagnosis.verdict import FirstFailure
from history.models import Job

job_json: Callable[[Job], object]  # the job as the API gives it, for a webhook's body
notes: Callable[[Job, Sequence[FirstFailure]], Sequence[object]]  # people's notes on these errors, printable
