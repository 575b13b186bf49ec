"""Postgres and Redis."""

import os
import pwd
import secrets
import signal
import subprocess
from pathlib import Path

import psycopg
import redis

from tests.support import environment
from tests.support.certificates import Authority
from tests.support.processes import Process, Server
from tests.support.programs import program


class Postgres(Server):
    def __init__(self, *, fsync=False, autovacuum=True):
        postgres = Path(program("postgres")).resolve()
        super().__init__()
        account = {}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        subprocess.run(
            [postgres.with_name("initdb"), "-D", "data", "-U", "firstfault", "-A", "trust", "-E", "UTF8", "--no-sync"],
            cwd=self.folder,
            env=environment.clean(self.folder),
            stdout=subprocess.DEVNULL,
            check=True,
            **account,
        )
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", f"--fsync={fsync}", "-N", 300]
        command = [postgres, "-D", "data", "-p", self.port, f"--autovacuum={autovacuum}", *settings]
        self.process = Process(command, self.folder, stop_signal=signal.SIGINT, **account)

    def url(self, database="postgres"):
        return f"postgres://firstfault@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True, connect_timeout=10) as connection:
            connection.execute(statement)

    def new_database(self):
        """The URL of an empty database."""
        name = f"db_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def ready(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True


class Redis(Server):
    """Saves nothing, so a restart loses every key."""

    def __init__(self):
        server = program("redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.process = Process([server, "--bind", "127.0.0.1", "--port", self.port, "--save", ""], self.folder)

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class TlsRedis(Server):
    """Speaks only TLS, with a certificate for 127.0.0.1 from `.authority`. `flags` are redis-server's."""

    def __init__(self, *flags):
        server = program("redis-server")
        super().__init__()
        self.authority = Authority(self.folder)
        certificate, key = self.authority.issue()
        tls = ["--tls-port", self.port, "--tls-cert-file", certificate, "--tls-key-file", key]
        tls += ["--tls-ca-cert-file", self.authority.certificate, "--tls-auth-clients", "optional"]
        self.process = Process([server, "--bind", "127.0.0.1", "--port", 0, "--save", "", *tls, *flags], self.folder)
