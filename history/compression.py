"""Text as a zstd frame, which is how logs are stored."""

import zstandard

LEVEL = 3


def compress(text: str) -> bytes | None:
    if not text:
        return None
    frame = zstandard.ZstdCompressor(level=LEVEL, write_checksum=True).compress(text.encode())
    return bytes(memoryview(frame))  # copy it, since the frame's buffer is as large as the text


def decompress(frame: bytes | memoryview | None) -> str:
    return zstandard.decompress(frame).decode() if frame else ""
