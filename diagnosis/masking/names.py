"""How strongly a name suggests that its value is a secret."""

import re
from enum import IntEnum
from functools import lru_cache


class Secrecy(IntEnum):
    """The weaker the name, the more its value must look like a secret: see values.is_secret."""

    NONE = 0  # token_file, eos_token
    MAYBE = 1  # neptune_key, but also monitor_key
    LIKELY = 2  # deploy_token, but also dist_token
    SURE = 3  # api_key, HF_TOKEN
    PASSWORD = 4  # a person chose it, so it may be a plain word or a number


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "sshpass", "bindpw", "rootpw")
_SECRET_ENDINGS = (
    "secret", "credential", "credentials", "creds", "authorization", "cookie", "apikey", "accesskey", "secretkey",
    "privatekey", "accountkey", "authtoken", "accesstoken", "apitoken",
)  # fmt: skip

# The word before "key", "token" or "pass" often settles what it is.
_SECRET_KEYS = _words(
    "api access secret private account license encryption signing auth master client app subscription storage ssh"
    " wandb openai hf"
)
_HARMLESS_KEYS = _words("cache public pub host idempotency partition primary foreign hash object rng dedup routing")
_SECRET_TOKENS = _words(
    "api access auth oauth bearer refresh session security secret private id sas bot vault hf hub huggingface wandb"
    " github gitlab slack jwt deploy admin service personal registry"
)
_HARMLESS_TOKENS = _words(
    "eos bos sos pad unk sep cls mask eod eot special start end stop next first last per max min num new image video"
    " audio vision padding prefix suffix input output target unexpected unknown continuation page"
)
_SECRET_PASSES = _words("db mysql redis smtp user admin root basic proxy")
_HARMLESS_PASSES = _words("forward backward fwd bwd first second single multi one two per")
_NAMED_SECRETS = _words("pull existing")  # these hold the name of a Kubernetes Secret

# A suffix either says which secret it is, as in API_TOKEN_STAGING, or names something else, as in TOKEN_FILE.
_WHICH_ONE = _words("prod production staging stage dev test backup old new base read write ro rw value data")
_ABOUT_IT = _words(
    "file path dir name names id ids url uri endpoint env ref type len length size count hash sha fingerprint version"
    " arn index idx"
)


def names_a_secret(name: str) -> bool:
    """Whether a field with this name should be dropped whatever its value: `hub_token`, but not `token_file`."""
    return name != "PWD" and secrecy_of(name[-80:]) >= Secrecy.LIKELY


@lru_cache(maxsize=4096)
def secrecy_of(name: str, word_before: str = "") -> Secrecy:
    """`word_before` is from the sentence around the name, as in "API key" or "per token"."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[0] == "automount" or words[-1] in _ABOUT_IT:
        return Secrecy.NONE
    if name == "Pwd":  # as connection strings spell it; PWD is also the working directory
        return Secrecy.PASSWORD
    if len(words) == 1 and word_before in _SECRET_KEYS | _HARMLESS_KEYS | _HARMLESS_TOKENS:
        return _in_a_sentence(word_before, words[0], name)
    if secrecy := _of_ending(words, is_variable=name.isupper()):
        return secrecy
    return _with_a_suffix(words, is_variable=name.isupper())


def _in_a_sentence(before: str, word: str, name: str) -> Secrecy:
    """Judges a name in prose. The word before may be unrelated, so even "new token" hides a random-looking value."""
    if word == "key":
        return _of_key(before, is_variable=False)
    return Secrecy.LIKELY if word == "token" else _of_ending([word], is_variable=name.isupper())


def _with_a_suffix(words: list[str], *, is_variable: bool) -> Secrecy:
    for length in (1, 2):
        stem, suffix = words[:-length], words[-length:]
        if stem and (secrecy := _of_ending(stem, is_variable=is_variable)):
            is_the_same_secret = _WHICH_ONE.issuperset(suffix) and (is_variable or len(stem) > 1)
            return secrecy if is_the_same_secret else Secrecy.MAYBE
    return Secrecy.NONE


def _of_ending(words: list[str], *, is_variable: bool) -> Secrecy:
    before, last = ["", *words][-2:]
    if last == "key":
        return _of_key(before, is_variable=is_variable)
    if last == "keys":
        return Secrecy.MAYBE if before in _SECRET_KEYS else Secrecy.NONE
    if last.endswith(_PASSWORD_ENDINGS):
        return Secrecy.PASSWORD
    if last in ("pass", "pwd", "pw"):
        return _of_pass(before, is_variable=is_variable)
    if last.endswith(_SECRET_ENDINGS):
        return Secrecy.NONE if before in _NAMED_SECRETS else Secrecy.SURE
    if last.endswith("token"):
        return _of_token(before, is_variable=is_variable)
    if last == "auth":
        return Secrecy.SURE if before in _SECRET_PASSES else Secrecy.LIKELY
    return Secrecy.MAYBE if last == "pat" else Secrecy.NONE


def _of_key(before: str, *, is_variable: bool) -> Secrecy:
    if before in _SECRET_KEYS:
        return Secrecy.SURE
    if before in _HARMLESS_KEYS:
        return Secrecy.NONE
    return Secrecy.LIKELY if is_variable and before else Secrecy.MAYBE


def _of_token(before: str, *, is_variable: bool) -> Secrecy:
    if before in _HARMLESS_TOKENS:
        return Secrecy.NONE
    return Secrecy.SURE if is_variable or not before or before in _SECRET_TOKENS else Secrecy.LIKELY


def _of_pass(before: str, *, is_variable: bool) -> Secrecy:
    if before in _HARMLESS_PASSES:
        return Secrecy.NONE
    return Secrecy.PASSWORD if before in _SECRET_PASSES or (is_variable and before) else Secrecy.LIKELY
