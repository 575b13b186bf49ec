"""Limits on the input, and the errors for files that cannot be read."""

MIB = 2**20
MAX_FILE_BYTES = 256 * MIB  # once unpacked
WHOLE_LOG_BYTES = 4 * MIB  # `explain` keeps only an excerpt of a larger log
MAX_TOTAL_BYTES = 1024 * MIB
MAX_YAML_BYTES = 32 * MIB  # YAML is some twenty times slower to read than JSON
MAX_CSV_BYTES = 64 * MIB  # in a folder, a larger one is taken for a data set and skipped
MAX_YAML_DOCUMENTS = 50_000  # in one file
MAX_FILES = 50_000
MAX_FOLDER_DEPTH = 32
MAX_ARCHIVE_DEPTH = 2
MAX_NESTING = 100
MAX_ALIAS_BYTES = 8 * MIB  # the size to which a file's YAML aliases may expand
MAX_FAULTS = 100  # malformed values in one file


class Unreadable(Exception):
    """Names the file and the cause. It becomes a warning if the file was only found in a folder."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(f"{file}: {cause}")


class PastLimit(Unreadable):
    """Always an error, never a warning, since a verdict that leaves out the largest log could be wrong."""


class ParseErrors(list[str]):
    """Collects the malformed values of one file, and gives up on the file when there are too many."""

    def __init__(self, file: str) -> None:
        super().__init__()
        self._file = file

    def add(self, cause: str) -> None:
        self.append(cause)
        if len(self) > MAX_FAULTS:
            raise Unreadable(self._file, f"more than {MAX_FAULTS} faults. The first: {self[0]}")


def too_deep(file: str) -> PastLimit:
    return PastLimit(file, f"values are nested more than {MAX_NESTING} deep")
