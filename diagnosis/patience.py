from typing import NamedTuple


class Patience(NamedTuple):
    """How many seconds a state may last before it is worth a finding."""

    pending: float = 600
    silence: float = 1800  # 0: never
    suspended: float = 6 * 3600


DEFAULT_PATIENCE = Patience()
