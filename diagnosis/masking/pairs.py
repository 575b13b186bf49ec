"""Finds a name with its value, however a program prints the two, and hides the value if it is a secret."""

import re
from collections.abc import Collection

from diagnosis.masking import values
from diagnosis.masking.names import Secrecy, secrecy_of
from diagnosis.masking.values import MASK

_QUOTE = r"\\{0,3}[\"']"
_COLOUR = r"(?:(?:\x1b|\\u001b)\[[0-9;]{0,20}[mk]){0,4}"  # loggers put colour codes between a name and its value
_GAP = rf"{_COLOUR}[ \t]{{0,60}}+{_COLOUR}"
# One pattern for each word, since a search for a literal start is many times faster than one for alternatives.
_NAME_ENDINGS = {
    word: re.compile(rf"{word}{rest}(?![a-z])\d{{0,2}}(?:[_-][a-z\d]{{1,20}}+){{0,2}}+")
    for word, rest in {
        "pass": "(?:word|wd|phrase)?", "secret": "", "token": "", "key": "s?", "cred": "(?:entials?|s)",
        "auth": "(?:orization)?", "cookie": "", "pw": "d?", "_pat": "",
    }.items()
}  # fmt: skip
WORDS = tuple(_NAME_ENDINGS)
# What stands between a name and its value.
_SEPARATORS = {
    # Kubernetes' {name, value}, in YAML and in JSON. A log's next line begins with its time.
    "variable": rf"(?:{_QUOTE})?,?(?:\r?\n[^\n]{{0,80}}?| {{1,40}})value: "
    rf"|{_QUOTE},\s{{0,40}}{_QUOTE}value{_QUOTE}: ?",
    "element": r">|</name>\s{0,40}<value>",
    "assigned": rf"(?:{_QUOTE}\]?)?{_GAP}(?:=>|->|=(?!=)|:(?!:)|\.{{3,80}} ){_GAP}",
    "listed": rf"{_QUOTE}, ?(?=[bu]?{_QUOTE})",
    "cell": rf"{_GAP}[|?]{_GAP}",  # the search runs on ASCII, in which a table's │ has become ?
    "spaced": r"[ \t]{1,60}+(?:is:? |provided: |value:? )?",
}
_SEPARATOR = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _SEPARATORS.items()))
_NAME_BACKWARDS = re.compile(r"((?:(?![mK][0-9;]{0,20}\[(?:\x1b|b100u))[\w.-])*)(?: ([A-Za-z]+))?")
_SCHEMES = "(?i:bearer|basic|token|digest|negotiate|ntlm|oauth|api-?key|key) "  # of an Authorization header
_VALUE = re.compile(
    r"""(?:\[|Secret\w{0,8}\()?[bu]?"""
    r"""(?:\\+"(?P<escaped>[^"\\\n]*+)|"(?P<double>(?:[^"\\\n]|\\.)*+)|'(?P<single>(?:[^'\\\n]|\\.)*+))"""
    r"|(?P<braced>\{[^\s;{}]{0,80};[^\s{}]{0,80}\})"  # ODBC's way to hold a semicolon
    rf"|(?P<bare>(?:{_SCHEMES})?"
    r"""(?:[^\s"'\\&;,\x1b]++|(?:\x1b\[[0-9;]{0,20}[mK]){1,4}(?=[^\s"'\\&;,\x1b])|[&;,](?![\w-]{1,40}=|[\s"']|$))++)"""
)
_ELEMENT_TEXT = re.compile(r"(?P<text>[^<\n]{1,2000}+)</")
_MORE_COOKIES = re.compile(r"(?:; ?[\w.-]{1,80}=[^\s;\"'\\]*+)++")
_MORE_WORDS = re.compile(r"(?: [A-Za-z]++(?![=:\w]))++")
_SCHEME = re.compile(_SCHEMES)

_FIELD = re.compile(r"[A-Za-z_-]+\d?")
_COLUMNS = ("user", "username", "name", "email", "host", "port", "database", "value", "str")
_WORD = re.compile(r"(?:[A-Za-z][a-z]{0,14}|\d{1,6})\W*")
_BEGINS_A_SENTENCE = re.compile(r"(?i:must|should|cannot|is|was|not|no|the|an?|expected|invalid|too|please|via|on|or) ")
_CALL = re.compile(r"(?:[A-Za-z_]\w*+\.)*+(?:[a-z_]+|(?:[A-Z]+[a-z]+)+)[(\[]")
_ATTRIBUTE = re.compile(r"(?:self|args|cfg|conf|config|settings|opts?|os)\.[A-Za-z_.]+\W*")
_ARGUMENT = re.compile(r"[a-z_.]*(?:token|key|password|secret)[,)]")


def hide(text: str, lowered: str, present: Collection[str]) -> str:
    """Masks each named secret. `lowered` is the text in lower-case ASCII, and `present` the WORDS that it contains."""
    pieces: list[str] = []
    done = 0
    patterns = [pattern for word, pattern in _NAME_ENDINGS.items() if word in present]
    for name_end in sorted({found.end() for pattern in patterns for found in pattern.finditer(lowered)}):
        if (
            name_end > done
            and (found := _SEPARATOR.match(lowered, name_end))
            and (secret := _secret_after(text, found, done))
        ):
            pieces += text[done : secret[0]], MASK
            done = secret[1]
    return "".join(pieces) + text[done:]


def _secret_after(text: str, found: re.Match[str], done: int) -> tuple[int, int] | None:
    """The start and end of the value after the separator `found`, if the name before it makes that a secret."""
    separator, name_end = found.lastgroup or "", found.start()
    backwards = _NAME_BACKWARDS.match(text[max(name_end - 80, done) : name_end][::-1])
    assert backwards
    name, word_before = backwards[1][::-1], (backwards[2] or "")[::-1].lower()
    if not (secrecy := secrecy_of(name, word_before)):
        return None
    pattern = _ELEMENT_TEXT if separator == "element" else _VALUE
    value = pattern.match(text, found.end(), found.end() + values.LONGEST_JUDGED)
    if not (value and value.lastgroup):
        return None
    is_bare = value.lastgroup == "bare"
    secrecy = _in_context(secrecy, name, separator, value[value.lastgroup])
    if not values.is_secret(value[value.lastgroup], secrecy):
        return None
    may_be_prose = ": " in found[separator] or (separator == "spaced" and secrecy == Secrecy.PASSWORD)
    if is_bare and (_is_code(text, value, secrecy) or (may_be_prose and _is_prose(text, value, name, secrecy))):
        return None
    return _extent(text, pattern.match(text, found.end()) or value, name.lower())


def _in_context(secrecy: Secrecy, name: str, separator: str, value: str) -> Secrecy:
    """Lowers a name's secrecy in a list, a table or a sentence, where the next item need not be its value."""
    if separator in ("variable", "element", "assigned") or name.startswith("--"):
        return secrecy
    if secrecy < Secrecy.PASSWORD:
        is_in_a_sentence = separator == "spaced" and name.isalpha()
        return min(secrecy, Secrecy.MAYBE if is_in_a_sentence else Secrecy.LIKELY)
    is_another_name = _FIELD.fullmatch(value) and (secrecy_of(value) or value.lower() in _COLUMNS)
    return Secrecy.LIKELY if separator == "spaced" or is_another_name else secrecy


def _is_code(text: str, value: re.Match[str], secrecy: Secrecy) -> bool:
    """A traceback quotes lines such as `api_key=args.api_key`, which hold no secret."""
    if _ATTRIBUTE.fullmatch(value[0]) or _ARGUMENT.match(text, value.start()):
        return True
    call = _CALL.match(value[0])
    if call and secrecy == Secrecy.PASSWORD:  # a password may hold a bracket too
        return "." in call[0] or "_" in call[0] or call[0] in ("getpass(", "input(", "str(", "Optional[")
    return bool(call) and not values.looks_generated(value[0].partition("=")[0])


def _is_prose(text: str, value: re.Match[str], name: str, secrecy: Secrecy) -> bool:
    """Whether the value is the start of a sentence, as in "invalid token: expected a name"."""
    if secrecy == Secrecy.PASSWORD:
        return bool(_BEGINS_A_SENTENCE.match(text, value.start()))
    goes_on = text.startswith(" ", value.end())
    return bool(_WORD.fullmatch(value[0])) and (goes_on or name.isalpha())


def _extent(text: str, value: re.Match[str], name: str) -> tuple[int, int]:
    start, stop = value.span(value.lastgroup or 0)
    rest = _MORE_COOKIES if name.endswith("cookie") else _MORE_WORDS if name.endswith("passphrase") else None
    if rest and (more := rest.match(text, stop)):
        stop = more.end()
    scheme = _SCHEME.match(text, start, stop)
    return scheme.end() if scheme else start, stop
