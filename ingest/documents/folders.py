"""Lists and reads a local folder. Pods may write there, so no symbolic link below the allowed location is followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ingest.documents.locations import Location
from ingest.documents.stores import Entry, Unavailable


class Folder:
    def __init__(self, prefix: Location, root: Location) -> None:
        self._root = "/" + "/".join(root.parts)
        self._below = prefix.parts[len(root.parts) :]

    def entries(self) -> Iterator[Entry]:
        with suppress(FileNotFoundError), self._opened() as folder, os.scandir(folder) as files:
            for file in files:
                with suppress(FileNotFoundError):
                    status = file.stat(follow_symlinks=False)
                    yield Entry(file.name, status.st_size, f"{status.st_mtime_ns} {status.st_size}")

    def read(self, name: str, limit: int) -> bytes:
        with self._opened() as folder:
            if not stat.S_ISREG(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode):
                raise FileNotFoundError(name)
            # These flags guard against a link or a pipe that replaced the file since the check above.
            with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
                return file.read(limit) or b""

    @contextmanager
    def _opened(self) -> Iterator[int]:
        try:
            folder = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise Unavailable(f"{self._root} cannot be opened ({error.strerror}). Is it mounted?") from None
        try:
            for part in self._below:
                parent, folder = folder, os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(parent)
            yield folder
        except FileNotFoundError:
            raise
        except NotADirectoryError:
            raise Unavailable("Its path leads through a file or a symbolic link, which is not followed.") from None
        except OSError as error:
            raise Unavailable(f"It cannot be read ({error.strerror}).") from None
        finally:
            os.close(folder)
