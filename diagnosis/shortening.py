"""Makes a message from text that a process, a kubelet or a controller wrote."""

import re

from diagnosis.masking import mask

LONGEST_MESSAGE = 400
_BUILD_PATH = re.compile(r"\[[^\s\[\]]{0,300}/(\w+\.c\w*:\d+\])")


def shortened(text: str) -> str:
    """The text as one masked line of at most LONGEST_MESSAGE characters."""
    text = " ".join(_BUILD_PATH.sub(r"[\1", mask(text)).split()).encode(errors="replace").decode()
    # The end is kept too: DeepSpeed and container runtimes give the cause after the whole command line.
    return text if len(text) <= LONGEST_MESSAGE else f"{text[: LONGEST_MESSAGE - 63]} … {text[-60:]}"


def one_line(text: str, longest: int) -> str:
    """Masks what a person typed, and removes control characters, which terminals obey and Postgres refuses."""
    text = "".join(each if each.isprintable() else " " for each in mask(text)[: 2 * longest])
    text = mask(" ".join(text.split()))  # again, since joining lines may put a secret next to its name
    return text if len(text) <= longest else text[: longest - 1] + "…"
