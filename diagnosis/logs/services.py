"""What an exception says of a service that the job called: its host, and how it answered."""

import re
from functools import lru_cache
from ipaddress import ip_address

_REASONS = (
    "Bad Request|Unauthorized|Forbidden|Not Found|Request Timeout|Too Many Requests|Internal Server Error|Bad Gateway"
    "|Service (?:Temporarily )?Unavailable|Gateway Time-?out|Client Error|Server Error"
)
_STATUS = re.compile(
    rf"\b([45]\d\d)[:,]? \(?(?:message=')?(?:{_REASONS})"
    r"|(?:HTTP(?: ?[Ee]rror| status| response(?: code)?)?|returned error|[Ss]tatus(?:[ _]code)?"
    r"|Error code|error occurred)[ :=(]{1,3}([45]\d\d)\b"
    r"|too many ([45]\d\d) error responses"
    r"|(?:api_core\.exceptions\.\w+|HttpError): .{0,80}?\b([45]\d\d)\b"
)
# The error codes of S3 and compatible stores, and the HTTP statuses that they stand for.
_CODES = {
    **dict.fromkeys(("SlowDown", "Throttling", "ThrottlingException", "TooManyRequestsException"), 429),
    **dict.fromkeys(("ServiceUnavailable", "ServerBusy"), 503),
    **dict.fromkeys(("InternalError", "InternalFailure"), 500),
    **dict.fromkeys(("RequestTimeout",), 408),
    **dict.fromkeys(("ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch"), 401),
    **dict.fromkeys(("AccessDenied", "AccessDeniedException"), 403),
    **dict.fromkeys(("NoSuchKey", "NoSuchBucket"), 404),
}
_CODE = re.compile(r"An error occurred \((\w{1,60})\) when calling")
_HOST = re.compile(r"(?:https?|grpcs?)://(?:[^/@\s]{1,200}@)?([\w.-]{1,253})|\bhost[= ]'?([\w-]+\.[\w.-]{1,253})")
_CALL = re.compile(
    r"ConnectionPool\(host='([\w.-]{1,253})|(?i:for url|reach|access|connect to|fetch|download):? +'?https?://([\w.-]{1,253})"
    r"|(?:resolve host:|[Ff]ailed to connect to) ([\w-]+\.[\w.-]{1,253}[a-z])\b(?!:)"
)


@lru_cache(maxsize=64)  # several rules ask about each error
def status(text: str) -> int | None:
    """The HTTP status that an error quotes."""
    if found := _STATUS.search(text):
        return int(found[found.lastindex or 0])
    code = _CODE.search(text)
    return _CODES.get(code[1]) if code else None


@lru_cache(maxsize=64)
def host(text: str) -> str | None:
    found = _HOST.search(text)
    return found[found.lastindex or 0].rstrip(".") if found else called_host(text)


@lru_cache(maxsize=64)
def called_host(text: str) -> str | None:
    """The host of a request that failed, as opposed to one in a link to documentation."""
    found = _CALL.search(text)
    return found[found.lastindex or 0].rstrip(".") if found else None


def is_the_services_fault(status: int) -> bool:
    return status in (408, 429) or status >= 500


def is_in_the_cluster(host: str) -> bool:
    """Whether the host is private or a cluster name, and so may be one of the job's own processes."""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".svc", ".cluster.local"))
