"""Finds the files in folders, archives and standard input. Nothing is unpacked to disk."""

import io
import re
import sys
import tarfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from gzip import BadGzipFile, GzipFile
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from ingest.files import large_logs, limits
from ingest.files.limits import MIB, PastLimit, Unreadable
from ingest.files.logs import Origin

STDIN = "stdin"
CHUNK = MIB // 2
_KNOWN = re.compile(r"\.(jsonl?|ndjson|ya?ml|log|log\.[\d-]+|txt|csv|out|err|pb|gz|tgz|tar|zip)$|^[^.]+$", re.I)
_IGNORED = re.compile(r"\.[^.]|__MACOSX$|Thumbs\.db$|desktop\.ini$")
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"

_Member = tuple[PurePosixPath, IO[bytes]]


class File(NamedTuple):
    path: PurePosixPath  # an archive counts as a folder
    data: bytes
    named: bool  # asked for by name, and not merely found
    logs: list[tuple[Origin, str]] | None = None  # in place of `data`, the excerpts of a large log file


class _Damaged(Exception):
    """A damaged archive or gzip file, as (path, cause). It may be raised while a file inside it is being read."""


class Sources:
    def __init__(self, warn: Callable[[str], None], *, excerpts: bool = False) -> None:
        self._warn, self._excerpts = warn, excerpts
        self._files = self._bytes = 0
        self._visited: set[Path] = set()

    def files(self, paths: Iterable[str | Path]) -> Iterator[File]:
        for path in paths:
            if str(path) == "-":
                yield from self._unpack(PurePosixPath(STDIN), sys.stdin.buffer, True, 0)
            else:
                yield from self._on_disk(Path(path), 0)

    def _on_disk(self, path: Path, depth: int) -> Iterator[File]:
        self._count(path, depth)
        try:
            if path.is_dir():
                yield from self._folder(path, depth)
            elif not depth or self._wanted(PurePosixPath(path), size=path.stat().st_size if path.is_file() else None):
                self._check_size(path, path.stat().st_size)
                with path.open("rb") as stream:
                    yield from self._unpack(PurePosixPath(path), stream, not depth, 0)
        except OSError as error:
            self._fail(Unreadable(str(path), (error.strerror or str(error)).lower()), named=not depth)

    def _folder(self, folder: Path, depth: int) -> Iterator[File]:
        if (real := folder.resolve()) not in self._visited:  # links may form a loop
            self._visited.add(real)
            for child in sorted(folder.iterdir()):
                if not _IGNORED.match(child.name):
                    yield from self._on_disk(child, depth + 1)

    def _unpack(self, path: PurePosixPath, stream: IO[bytes], named: bool, depth: int) -> Iterator[File]:
        """Detects archives by content, since a browser may unpack a download and keep its name."""
        try:
            head, rest = _peek(self._counted(path, iter(partial(stream.read, CHUNK), b"")))
            if head.startswith(_GZIP):
                head, rest = _peek(self._counted(path, self._gunzip(path, chain([head], rest))))
            if not (head.startswith(_ZIP) or head[257:262] == b"ustar"):
                yield self._file(path.with_suffix("") if path.suffix.lower() == ".gz" else path, head, rest, named)
            elif depth >= limits.MAX_ARCHIVE_DEPTH:
                raise PastLimit(str(path), f"archives are nested more than {limits.MAX_ARCHIVE_DEPTH} deep")
            else:
                yield from self._archive(path, head, rest, depth)
        except _Damaged as error:
            if error.args[0] != path:
                raise
            self._fail(Unreadable(str(path), error.args[1]), named=named)

    def _file(self, path: PurePosixPath, head: bytes, rest: Iterator[bytes], named: bool) -> File:
        head += b"".join(islice(rest, limits.WHOLE_LOG_BYTES // CHUNK))
        is_large = self._excerpts and len(head) > limits.WHOLE_LOG_BYTES
        if is_large and (logs := large_logs.read(path, head, rest)) is not None:
            return File(path, b"", named, logs)
        return File(path, _joined(head, rest).getvalue(), named)

    def _archive(self, path: PurePosixPath, head: bytes, rest: Iterator[bytes], depth: int) -> Iterator[File]:
        try:
            members = self._zip(path, _joined(head, rest)) if head.startswith(_ZIP) else self._tar(path, head, rest)
            for member, content in members:
                yield from self._unpack(member, content, False, depth + 1)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise _Damaged(path, f"the archive is damaged or encrypted ({error})") from None

    def _tar(self, path: PurePosixPath, head: bytes, rest: Iterator[bytes]) -> Iterator[_Member]:
        with tarfile.open(fileobj=_stream(chain([head], rest)), mode="r|", errors="replace") as archive:
            for entry in archive:
                member = self._member(path, entry.name)
                if member and not entry.isdir() and self._wanted(member, size=entry.size if entry.isfile() else None):
                    self._check_size(member, entry.size)
                    yield member, archive.extractfile(entry) or io.BytesIO()
        deque(rest, maxlen=0)  # gzip's checksum comes last

    def _zip(self, path: PurePosixPath, data: IO[bytes]) -> Iterator[_Member]:
        with zipfile.ZipFile(data) as archive:
            for entry in archive.infolist():
                member = self._member(path, entry.filename.replace("\\", "/"))
                if member and not entry.is_dir() and self._wanted(member, size=entry.file_size):
                    self._check_size(member, entry.file_size)
                    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("only deflate can be unpacked within a limit")
                    with archive.open(entry) as stream:
                        yield member, stream

    def _member(self, archive: PurePosixPath, name: str) -> PurePosixPath | None:
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        self._count(archive, len(parts))
        return None if any(map(_IGNORED.match, parts)) else archive.joinpath(*parts)

    def _gunzip(self, path: PurePosixPath, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """Yields full-sized chunks. Of data that is cut off, it yields all that comes before the cut."""
        unpacked = bytearray()
        with GzipFile(fileobj=_stream(chunks)) as stream:
            try:
                while piece := stream.read1(CHUNK - len(unpacked)):
                    unpacked += piece
                    if len(unpacked) == CHUNK:
                        yield bytes(unpacked)
                        unpacked.clear()
            except EOFError:
                self._warn(f"{path}: the gzip data is cut off; read as far as it goes")
            except (BadGzipFile, zlib.error) as error:
                raise _Damaged(path, f"the gzip data is damaged ({error})") from None
        if unpacked:
            yield bytes(unpacked)

    def _counted(self, path: object, chunks: Iterator[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in chunks:
            size += len(chunk)
            self._check_size(path, len(chunk), size)
            self._bytes += len(chunk)
            yield chunk

    def _wanted(self, path: PurePosixPath, *, size: int | None) -> bool:
        """`size` is None for anything but a regular file. Warns of each file that it skips."""
        is_data_set = path.suffix.lower() == ".csv" and (size or 0) > limits.MAX_CSV_BYTES
        wanted = size is not None and bool(_KNOWN.search(path.name)) and not is_data_set
        if not wanted:
            self._warn(f"{path}: skipped, as it is no log, error document or kubectl output")
        return wanted

    def _fail(self, error: Unreadable, *, named: bool) -> None:
        if named:
            raise error from None
        self._warn(str(error))

    def _count(self, path: object, depth: int) -> None:
        self._files += 1
        if self._files > limits.MAX_FILES:
            raise PastLimit(str(path), f"the input has more than {limits.MAX_FILES:,} files and folders")
        if depth > limits.MAX_FOLDER_DEPTH:
            raise PastLimit(str(path), f"folders are nested more than {limits.MAX_FOLDER_DEPTH} deep")

    def _check_size(self, path: object, more: int, of_file: int = 0) -> None:
        if max(more, of_file) > limits.MAX_FILE_BYTES:
            limit = limits.MAX_FILE_BYTES // MIB
            raise PastLimit(str(path), f"larger than {limit} MiB once unpacked. Of a log, the tail is enough")
        if self._bytes + more > limits.MAX_TOTAL_BYTES:
            raise PastLimit(str(path), f"the input is larger than {limits.MAX_TOTAL_BYTES // MIB:,} MiB in all")


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._left = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(left))
        buffer[:size], self._left = left[:size], left[size:]
        return size


def _stream(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    return next(chunks, b""), chunks


def _joined(head: bytes, rest: Iterator[bytes]) -> io.BytesIO:
    data = io.BytesIO()
    data.writelines(chain([head], rest))
    return data
