"""Reads settings from the environment, and stops at start if one makes no sense."""

import os
import re
import secrets
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    """`NAME_FILE` gives a file to read it from instead, which suits mounted secrets."""
    if path := os.environ.get(f"{name}_FILE"):
        try:
            return Path(path).read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            raise ImproperlyConfigured(f"{name}_FILE cannot be read: {error}") from None
    return os.environ.get(name, "").strip() or default


def words(name: str, default: str = "") -> list[str]:
    return text(name, default).replace(",", " ").split()


def number(name: str, default: int, *, least: int = 0) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def url(name: str) -> str:
    """As a browser would spell its origin, and with no slash at the end."""
    if not (value := text(name)):
        return ""
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(/[\w.~-]+)*/?", value, re.I | re.A):
        raise ImproperlyConfigured(f"{name} must be like https://host, https://host:8443 or https://host/path.")
    parts = urlsplit(value)
    host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def choice(name: str, default: str, choices: Collection[str]) -> str:
    value = text(name, default).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def flag(name: str, *, default: bool = False) -> bool:
    return choice(name, str(default), ("true", "false", "1", "0", "yes", "no")) in ("true", "1", "yes")


def home() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(text("FIRSTFAULT_HOME", f"{data}/firstfault")).expanduser().absolute()


def generated_key(folder: Path) -> str:
    """Made once for a data folder, even if two processes start together."""
    path = folder / "secret-key"
    try:
        if not path.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = folder / f"secret-key.{os.getpid()}"
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            try:
                path.hardlink_to(draft)
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return path.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot use {folder} for data ({error.strerror}). Set FIRSTFAULT_HOME.") from None
