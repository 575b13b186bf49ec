"""What NVIDIA's Xid error codes mean, and which of them are a node's fault."""

import re
from typing import NamedTuple


class XidMeaning(NamedTuple):
    text: str
    sure: bool = True  # if not, a job's own mistake can cause it too


_CAUSED_BY_APPLICATIONS = (11, 13, 25, 31, 32, 43, 68, 69, 137)
_SECONDARY_OR_WEAR = (45, 63, 92, 121, 154)
HARMLESS = frozenset((*_CAUSED_BY_APPLICATIONS, *_SECONDARY_OR_WEAR))  # these never show a broken node

MEANINGS: dict[int, XidMeaning] = {
    46: XidMeaning("the GPU stopped processing"),
    48: XidMeaning("a double-bit ECC error"),
    54: XidMeaning("the GPU has no auxiliary power"),
    62: XidMeaning("the GPU's microcontroller halted"),
    64: XidMeaning("a row of memory could not be remapped"),
    74: XidMeaning("an NVLink error"),
    79: XidMeaning("the GPU fell off the bus"),
    94: XidMeaning("a contained memory error"),
    95: XidMeaning("an uncontained memory error"),
    109: XidMeaning("a context switch timed out", sure=False),
    110: XidMeaning("a security fault in the GPU"),
    119: XidMeaning("the GPU's firmware stopped answering"),
    120: XidMeaning("an error in the GPU's firmware"),
    123: XidMeaning("an error in the GPU's power controller"),
    136: XidMeaning("an NVLink could not be trained"),
    140: XidMeaning("an unrecovered ECC error"),
    142: XidMeaning("an error in a video encoder"),
    143: XidMeaning("the GPU could not be initialised"),
    145: XidMeaning("an NVLink error", sure=False),  # its severity is in a subcode
    149: XidMeaning("an NVLink error", sure=False),
    151: XidMeaning("a key could not be rotated"),
    155: XidMeaning("an NVLink error"),
    156: XidMeaning("a part of the GPU was retired"),
    158: XidMeaning("the GPU timed out"),
}

# As in `Xid (PCI:0000:05:00): 79`, `XID-79`, `XID=79` and `NvidiaXID79Error`. An NVSwitch's SXid has other codes.
_XID = re.compile(
    r"(?<!\bs)xids?(?:[ _]?(?:errors?|codes?|found|detected)){0,3} ?(?:\(pci:[^)]{1,40}\))?[-:=_ \[(]{0,4}"
    r"(\d{1,3}(?:, ?\d{1,3}){0,8})(?!\d|:\d)",
    re.IGNORECASE,
)
# Reports that are about Xids give them as `ErrorCode:79`, or as `{"79":true}`.
_CODE = re.compile(r'(?:ErrorCode:|")(\d{1,3})(?!\d)')


def named_in(text: str, *, is_about_xids: bool = False) -> list[int]:
    codes = [code for listed in _XID.findall(text) for code in listed.split(",")]
    codes += _CODE.findall(text) if is_about_xids else []
    return [code for code in dict.fromkeys(map(int, codes)) if code]


def worst(codes: list[int]) -> int | None:
    """The most serious of the codes. None if all are harmless."""
    harmful = [code for code in codes if code not in HARMLESS]
    return min(harmful, key=lambda code: (code not in MEANINGS, not is_sure(code)), default=None)


def is_sure(code: int) -> bool:
    return code in MEANINGS and MEANINGS[code].sure


def summary(code: int) -> str:
    return f"Xid {code} ({MEANINGS[code].text})" if code in MEANINGS else f"Xid {code}"
