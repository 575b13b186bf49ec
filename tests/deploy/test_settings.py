"""What a setting's value means, and that the code reads exactly the settings that it declares."""

import re

import pytest
from django.core.exceptions import ImproperlyConfigured

from firstfault import environment, variables
from tests.deploy.containers import CHECKOUT

PACKAGES = ("firstfault", "dashboard", "alerts", "ingest", "history", "diagnosis")
DECLARED = {variable.name: variable for section in environment.SECTIONS for variable in section.variables}


def test_every_declared_setting_is_read_and_no_other(read, monkeypatch):
    names, original = set(), variables.read

    def note(name, *arguments):
        names.add(name)
        return original(name, *arguments)

    monkeypatch.setattr(variables, "read", note)
    read()
    assert set(DECLARED) == {*names, "KUBECONFIG", "FIRSTFAULT_SITE"}  # these two are read without Django


def test_no_message_names_a_setting_that_is_not_declared():
    files = [path for package in PACKAGES for path in (CHECKOUT / package).rglob("*.py")]
    files += CHECKOUT.glob("templates/**/*.html")
    named = {name for path in files for name in re.findall(r"\bFIRSTFAULT_[A-Z_]+", path.read_text())}
    assert {name.removesuffix("_FILE") for name in named} - set(DECLARED) <= {"FIRSTFAULT_TOKEN"}  # a client's


@pytest.mark.parametrize(
    "secret", ["$HOME", "$$", "$", "$FIRSTFAULT_SECRET_KEY", r"\$HOME", r"a\\$b$", "${HOME}", r"a\nb", "'a' #b"]
)
def test_a_secret_is_taken_as_it_is(read, tmp_path, secret):
    (tmp_path / "secret").write_text(secret)
    settings = read(FIRSTFAULT_SECRET_KEY=secret, FIRSTFAULT_OIDC_CLIENT_SECRET_FILE=tmp_path / "secret")
    assert settings["SECRET_KEY"] == settings["OIDC_CLIENT_SECRET"] == secret


@pytest.mark.parametrize(
    ("name", "value", "setting", "meaning"),
    [
        *(("FIRSTFAULT_DEMO", value, "DEMO", True) for value in ("true", "YES", " 1 ")),
        *(("FIRSTFAULT_DEMO", value, "DEMO", False) for value in ("False", "no", "0", "")),
        ("FIRSTFAULT_NAMESPACES", " a, b\nc,,d ", "NAMESPACES", ["a", "b", "c", "d"]),
        ("FIRSTFAULT_LOG_STREAMS", " 007\n", "LOG_STREAMS", 7),
        ("FIRSTFAULT_LOG_STREAMS", "0", "LOG_STREAMS", 0),
        ("FIRSTFAULT_LOG_STREAMS", " ", "LOG_STREAMS", 64),
        ("FIRSTFAULT_TRACK_JOBS", "All", "TRACK_JOBS", "all"),
        ("FIRSTFAULT_CLUSTER_NAME", "prod\n", "CLUSTER_NAME", "prod"),
        ("FIRSTFAULT_URL", "HTTPS://ML.example.com:443/Tools/", "PUBLIC_URL", "https://ml.example.com/Tools"),
        ("FIRSTFAULT_OIDC_SCOPES", "", "OIDC_SCOPES", ["openid", "profile", "email"]),
        ("FIRSTFAULT_SLACK_IDS", "  ada: U1\n  bo: U2\n", "SLACK_IDS", "  ada: U1\n  bo: U2"),
    ],
)
def test_what_a_value_means(read, name, value, setting, meaning):
    assert read(**{name: value})[setting] == meaning


def test_a_database_password_keeps_its_dollars(read):
    assert read(DATABASE_URL="postgres://me:$a%24b@db/name")["DATABASES"]["default"]["PASSWORD"] == "$a$b"


def test_a_sign_in_is_shorter_with_single_sign_on_as_the_docs_say(read):
    alone = read()["SESSION_COOKIE_AGE"] // 3600
    single = read(FIRSTFAULT_OIDC_ISSUER="https://id", FIRSTFAULT_OIDC_CLIENT_ID="id")["SESSION_COOKIE_AGE"] // 3600
    assert environment.SESSION_HOURS.if_unset == f"{alone}, or {single} with single sign-on"


def test_a_file_outranks_the_variable_and_may_come_from_windows(read, tmp_path):
    (tmp_path / "value").write_bytes(b"\xef\xbb\xbfprod\r\n")
    assert read(FIRSTFAULT_CONTEXT="dev", FIRSTFAULT_CONTEXT_FILE=tmp_path / "value")["KUBE_CONTEXT"] == "prod"
    assert read(FIRSTFAULT_CONTEXT_FILE="")["KUBE_CONTEXT"] == "dev"


def test_an_empty_file_is_an_empty_value_and_not_the_default(read, tmp_path):
    (tmp_path / "value").touch()
    assert read(FIRSTFAULT_OWNER_KEYS_FILE=tmp_path / "value")["OWNER_KEYS"] == []


@pytest.mark.parametrize("content", [b"caf\xe9", "text".encode("utf-16-le")])
def test_a_file_that_is_not_utf_8_is_refused(read, tmp_path, content):
    (tmp_path / "value").write_bytes(content)
    with pytest.raises(ImproperlyConfigured, match=r"^FIRSTFAULT_SECRET_KEY must be text in UTF-8\.$"):
        read(FIRSTFAULT_SECRET_KEY_FILE=tmp_path / "value")
