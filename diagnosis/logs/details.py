"""Reads figures out of an error: sizes, the Xid, the collective and its timeout, and the GPU that it names."""

import re
from collections.abc import Callable
from typing import NamedTuple

from diagnosis.logs import services
from diagnosis.logs.summary import Details, Figure, Gpu

_SIZE = r"(\d{1,15}(?:\.\d{1,6})? ?(?:[KMGT]i?B|bytes|B))\b"
_POWERS = {"K": 1, "M": 2, "G": 3, "T": 4}
_GPU_INDEX = re.compile(r"\bGPU ?(\d{1,2})(?=[ ;.,)]|$|: )|\bGPU_(\d{1,2})_bfc|/device:GPU:(\d{1,2})\b")
_GPU_UUID = re.compile(r"GPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_GPU_PCI = re.compile(r"(?:PCI:|GPU ?)([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.\d)?)")


def _bytes(size: str) -> int:
    number, unit = re.split(r"(?<=\d) ?(?=[A-Za-z])", size)
    factor: int = (1024 if "i" in unit else 1000) ** _POWERS.get(unit[0], 0)
    return round(float(number) * factor)


def _seconds(milliseconds: str) -> float:
    return int(milliseconds) / 1000


class _Detail(NamedTuple):
    name: str
    pattern: str  # its one group is the value
    convert: Callable[[str], Figure]


# Where a name has several patterns, the first that is found counts.
_DETAILS = (
    _Detail("bytes_asked", rf"(?:[Tt]ried|[Tt]rying|[Ff]ailed|[Uu]nable) to allocate {_SIZE}", _bytes),
    _Detail("bytes_free", rf"{_SIZE} (?:is )?free", _bytes),
    _Detail("bytes_total", rf"total capaci?ty of {_SIZE}", _bytes),
    _Detail("bytes_total", rf"{_SIZE} total capacity", _bytes),
    _Detail("bytes_allocated", rf"{_SIZE} (?:already allocated|is allocated by PyTorch)", _bytes),
    _Detail("bytes_reserved_unused", rf"{_SIZE} is reserved by PyTorch but unallocated", _bytes),
    _Detail("bytes_reserved", rf"{_SIZE} reserved in total", _bytes),
    _Detail("xid", r"caused by previous Xid (\d{1,4})", int),
    _Detail("xid", r"Xid \(PCI:[^)]{1,40}\): (\d{1,4})", int),
    _Detail("collective", r"OpType=(\w{1,40})", str),
    _Detail("collective", r"Timed out waiting \d+ms for (\w{1,40}) operation", str),
    _Detail("collective_number", r"SeqNum=(\d{1,15})", int),
    _Detail("timeout_seconds", r"Timeout\(ms\)=(\d{1,15})", _seconds),
    _Detail("timeout_seconds", r"(?:Timed out waiting|timeout after) (\d{1,15})ms", _seconds),
    _Detail("timeout_seconds", r"[Tt]imed out after (\d{1,9}) ?s", float),
    _Detail("errno", r"\[Errno (-?\d{1,4})\]", int),
)


def figures(text: str) -> Details:
    found: Details = {}
    for name, pattern, convert in _DETAILS:
        if value := re.search(pattern, text):
            found.setdefault(name, convert(value[1]))
    return found


def of_service(text: str) -> Details:
    """The host that a client called, and the status that it got."""
    found = {"host": services.host(text), "status": services.status(text)}
    return {name: value for name, value in found.items() if value}


def gpu(text: str) -> Gpu | None:
    """The GPU that the text names explicitly. A local rank is not a GPU's index."""
    index, uuid, pci = _GPU_INDEX.search(text), _GPU_UUID.search(text), _GPU_PCI.search(text)
    if not any((index, uuid, pci)):
        return None
    return Gpu(
        index=int(index[index.lastindex or 0]) if index else None,
        uuid=uuid[0] if uuid else None,
        pci=pci[1] if pci else None,
    )
