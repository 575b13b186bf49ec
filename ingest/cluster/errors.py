"""What can go wrong in reading a cluster. Each message is meant for a person, and says what to do."""


class ClusterError(Exception):
    pass


class Unreachable(ClusterError):
    pass


class Silent(Unreachable):
    """The connection stayed open, and nothing came."""


class Refused(ClusterError):
    """The API server answered with an error."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def expired(self) -> bool:
        """The server cannot go on from the resourceVersion or page token that we gave."""
        return self.status == 410 or (self.status == 504 and "too large resource version" in str(self).lower())
