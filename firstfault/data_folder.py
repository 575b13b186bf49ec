"""The folder that holds the SQLite database and the generated secret key."""

import errno
import os
import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def locate(chosen: str) -> Path:
    """`chosen` is the value of FIRSTFAULT_HOME, and may be empty."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    try:
        return Path(chosen or f"{data}/firstfault").expanduser().absolute()
    except RuntimeError:
        raise ImproperlyConfigured("The home folder that ~ stands for is unknown. Set FIRSTFAULT_HOME.") from None


def create(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(folder, error) from None


def secret_key(folder: Path) -> str:
    """Generates the key at first use. Two processes that start together get the same one."""
    path = folder / "secret-key"
    try:
        if not path.exists():
            create(folder)
            draft = folder / f"secret-key.{os.getpid()}"
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            try:
                path.hardlink_to(draft)  # unlike a rename, this fails if another process was first
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return path.read_text().strip()
    except OSError as error:
        raise _unusable(folder, error) from None


def _unusable(folder: Path, error: OSError) -> ImproperlyConfigured:
    remedy = "Free some space there, or set" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Set"
    return ImproperlyConfigured(f"Cannot use {folder} for data ({error.strerror}). {remedy} FIRSTFAULT_HOME.")
