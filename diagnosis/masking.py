"""Hides the secrets that we can recognise.

Masking twice changes nothing more, and keeps every line. Each pattern runs only if a word that it needs is in the
text, and none goes back over more than a bounded stretch, so the time is linear.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from diagnosis.private_keys import hide_private_keys

MASK = "[masked]"

# A word that must be present, and a pattern. Its first group is kept, and the rest of the match is the secret.
_SHAPES = (
    ("@", r"(://[^\s:/@\"']*+:)(?!\$[({]|\$[A-Z\d_]+@|\d{1,5}/|\*+@)(?:[^\s/\"'\\]+|[^\s:@\"'\\]++)(?=@)"),
    ("@", r"(://)[\w-]{24,}+(?=@(?![\w-]+\.(?:dfs|blob)\.))"),
    ("hooks.slack", r"(hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)/)[\w/-]+"),
    ("/api/webhooks/", r"(discord(?:app)?\.com/api/webhooks/)[\w/-]+"),
    ("sig", r"(?i)([?&;](?:x-(?:amz|goog)-)?sig(?:nature)?=)[\w%+/=.-]+"),
    ("key=", r"([?&]key=)[\w-]{20,}"),
    ("bearer ", r"(?i)(bearer )(?=[a-z._~+/-]{0,200}\d|[\w.~+/-]{24})[\w.~+/=-]{8,}"),
    ("login", r"((?:wandb|huggingface-cli) login +(?:--relogin +)?)\w{20,}"),
    ("login", r"((?:docker|podman|registry) login [^\n]{0,200}?-p +)(?!\$)\S+"),
    ("curl ", r"(curl [^\n]{0,200}?(?:-u|--user) +[\"']?[^\s:]{1,200}:)(?!\$)[^\s\"']+"),
    ("hf_", r"()hf_[A-Za-z0-9]{30,}"),
    ("gh", r"()gh[pousr]_[A-Za-z0-9]{30,}"),
    ("github_pat_", r"()github_pat_\w{30,}"),
    ("glpat-", r"()glpat-[\w-]{20,}"),
    ("xox", r"()xox[a-z]-[\w-]{10,}"),
    ("xapp-", r"()xapp-\d-[\w-]{10,}"),
    ("akia", r"()AKIA[A-Z0-9]{16}"),
    ("asia", r"()ASIA[A-Z0-9]{16}"),
    ("aiza", r"()AIza[\w-]{35,}"),
    ("ya29.", r"()ya29\.[\w.-]{20,}"),
    ("gocspx-", r"()GOCSPX-[\w-]{20,}"),
    ("sk-", r"()sk-(?<![a-z]sk-)(?:(?:proj|ant|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("wandb_v1_", r"()wandb_v1_\w{20,}"),
    ("nvapi-", r"()nvapi-[\w-]{30,}"),
    ("dapi", r"()dapi[0-9a-f]{32}"),
    ("pypi-age", r"()pypi-AgE[\w-]{30,}"),
    ("eyj", r"()eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+)?"),
)

_SECRET_ENDINGS = (
    "password", "passwd", "passphrase", "secret", "token", "credential", "credentials", "authorization", "cookie",
    "apikey", "accesskey", "secretkey", "privatekey", "accountkey",
)  # fmt: skip
_KINDS_OF_KEY = {
    "api", "access", "secret", "private", "account", "license", "encryption", "signing", "auth", "master", "client",
    "app", "subscription", "storage", "ssh", "wandb", "openai", "hf",
}  # fmt: skip
# Words that make a token a piece of text, or a secret the name of a Kubernetes object.
_HARMLESS_BEFORE = {
    "eos", "bos", "pad", "unk", "sep", "cls", "mask", "eod", "eot", "special", "start", "end", "stop", "next", "first",
    "last", "per", "max", "min", "num", "new", "image", "video", "audio", "vision", "padding", "prefix", "suffix",
    "input", "output", "target", "unexpected", "pull", "existing",
}  # fmt: skip
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_NAME_HINTS = ("pass", "secret", "token", "key", "credential", "auth", "cookie", "pwd")
_QUOTE = r"\\{0,3}[\"']"
_COLOUR = r"(?:(?:\x1b|\\u001b)\[[0-9;]{0,20}[mk]){0,4}"  # loggers paint a name and its value apart
_AFTER_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase)?|secret|token|key|credentials?|auth(?:orization)?|cookie|pwd)(?:_?\d\d?|_base|_read|_write)?"
    rf"(?:(?P<env>(?:{_QUOTE})?,?\s{{1,40}}value: |{_QUOTE},\s{{0,40}}{_QUOTE}value{_QUOTE}: ?)"
    rf"|(?P<pair>(?:{_QUOTE}\]?)?{_COLOUR}[ \t]{{0,40}}(?:=(?!=)|:(?!:)|\.{{3,80}} ){_COLOUR}[ \t]{{0,40}}{_COLOUR})"
    rf"|(?P<flag> {{1,8}}|{_QUOTE}, ?(?={_QUOTE})))"
)
_NAME = re.compile(r"[\w.-]*")
_NAME_BACKWARDS = re.compile(r"(?:(?![mK][0-9;]{0,20}\[(?:\x1b|b100u))[\w.-])*")
_VALUE = re.compile(
    r"""b?(?:\\+"(?P<escaped>[^"\\\n]*+)|"(?P<double>(?:[^"\\\n]|\\.)*+)|'(?P<single>(?:[^'\\\n]|\\.)*+))"""
    r"|(?P<bare>(?:(?i:bearer|basic|token|digest|negotiate) )?"
    r"""(?:[^\s"'\\&;,\x1b]|(?:\x1b\[[0-9;]{0,20}[mK]){1,4}(?=[^\s"'\\&;,\x1b])|[&;,](?![\w-]{1,40}=|[\s"']|$))++)"""
)
_MORE_COOKIES = re.compile(r"(?:; ?[\w.-]{1,80}=[^\s;\"'\\]*+)++")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|negotiate) ")
_PLACEHOLDER = re.compile(
    r"(?i)(?:none|null|nil|true|false|str|\*+|<.*>|\[[a-z]*\]|\$(?-i:[A-Z\d_]+|[a-z_]+)|\$[({].*|\{\w*\}?|%s|[|>]-?|\W)?[.,)\]}]*"
)
_PROSE = re.compile(r"(?:[A-Za-z][a-z]{0,14}|\d{1,6}(?:\.\d+)?)\W*")


def mask(text: str) -> str:
    lowered = text.lower()
    if "private key" in lowered:
        text = hide_private_keys(text, MASK)
    for hint in _NAME_HINTS:
        if hint in lowered:
            text = _mask_named_values(text)
            break
    for word, pattern in _SHAPES:
        if word in lowered:
            text = re.sub(pattern, rf"\1{MASK}", text, flags=re.ASCII)
    return text


def mask_arguments(arguments: Sequence[str]) -> list[str]:
    """Masks a command line, in which a flag and its value may be one argument or two."""
    masked = []
    for index, (before, argument) in enumerate(zip(["", *arguments], arguments, strict=False)):
        flag, equals, value = argument.partition("=")
        if _is_secret_flag(before) and not argument.startswith("--") and not _PLACEHOLDER.fullmatch(argument):
            masked.append(MASK)
        elif equals and _is_secret_flag(flag) and not _PLACEHOLDER.fullmatch(value):
            masked.append(f"{flag}={MASK}")
        elif (alone := mask(argument)) != argument:
            masked.append(alone)
        else:  # as in `wandb login KEY`, where only the words before it tell
            phrase = " ".join(each[-200:] for each in arguments[max(index - 8, 0) : index + 1])
            masked.append(MASK if _ends_in_a_shape(phrase) else argument)
    return masked


def _ends_in_a_shape(phrase: str) -> bool:
    matches = (found for word, pattern in _SHAPES if word in phrase for found in re.finditer(pattern, phrase))
    return any(found.end() == len(phrase) for found in matches)


@lru_cache(maxsize=4096)
def _names_a_secret(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if words[-1:] in (["base"], ["read"], ["write"]):  # SECRET_KEY_BASE, HF_TOKEN_READ
        return name.isupper() and _names_a_secret(name.rpartition("_")[0])
    before, last = ["", "", *words][-2:]
    if last == "key":
        return before in _KINDS_OF_KEY
    if last in ("pass", "pwd", "auth"):
        return before in ("db", "mysql", "redis", "smtp", "user", "admin", "basic", "proxy") or name in ("auth", "Pwd")
    if last in ("token", "secret") and (before in _HARMLESS_BEFORE or words[0] == "automount"):
        return False
    return last.endswith(_SECRET_ENDINGS)


def names_a_secret(name: str) -> bool:
    """Whether a value under this name is a secret. The last word decides: `hub_token` is, `token_file` is not."""
    return _names_a_secret(name[-80:])


def _is_secret_flag(argument: str) -> bool:
    return argument.startswith("-") and bool(_NAME.fullmatch(argument)) and names_a_secret(argument)


def _mask_named_values(text: str) -> str:
    """Masks `name=value`, `"name": "value"`, `--name value` and Kubernetes' `{name, value}`."""
    lowered = text.encode("ascii", "replace").lower().decode()  # unlike str.lower, it keeps every position
    pieces: list[str] = []
    done = 0
    for found in _AFTER_NAME.finditer(lowered):
        joint = found.lastgroup or ""
        if found.start() < done:
            continue
        end = found.start(joint)
        backwards = _NAME_BACKWARDS.match(text[max(end - 80, done) : end][::-1])
        name = backwards[0][::-1] if backwards else ""
        if not names_a_secret(name) or (joint == "flag" and not name.startswith("--")):
            continue
        value = _VALUE.match(text, found.end(), found.end() + 300)
        if value and value.lastgroup and _is_secret(name, found[joint], value[value.lastgroup], value.lastgroup):
            whole = _VALUE.match(text, found.end()) or value
            start, stop = whole.span(whole.lastgroup or 0)
            if name.lower().endswith("cookie") and (more := _MORE_COOKIES.match(text, stop)):
                stop = more.end()
            scheme = _SCHEME.match(text, start, stop)
            pieces += text[done : scheme.end() if scheme else start], MASK
            done = stop
    return "".join(pieces) + text[done:]


def _is_secret(name: str, joint: str, value: str, quoting: str) -> bool:
    if _PLACEHOLDER.fullmatch(value) or value.startswith(("--", MASK)):
        return False
    name = name.lower()
    if name.endswith(("credential", "credentials")) and value.startswith(("/", "~", "./")):
        return False
    # As in "invalid token: expected a name".
    prose = (
        quoting == "bare"
        and re.sub(_COLOUR, "", joint).startswith(": ")
        and name.isalpha()
        and not name.startswith("pass")
    )
    return not (prose and _PROSE.fullmatch(value))
