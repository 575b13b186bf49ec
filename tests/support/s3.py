"""SeaweedFS, as a real S3 that checks signatures."""

import json
import secrets
import signal
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.processes import Process, Server, free_port, listening
from tests.support.programs import program


class S3(Server):
    """`env` is what a client needs. `bucket` is a client of its one bucket, `flyte`."""

    def __init__(self):
        weed = program("weed")
        super().__init__()
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        }
        keys = {"accessKey": self.env["AWS_ACCESS_KEY_ID"], "secretKey": self.env["AWS_SECRET_ACCESS_KEY"]}
        identities = [{"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        flags = ["-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
        flags += ["-master.volumeSizeLimitMB=32", "-volume.max=32", "-volume.minFreeSpace=0"]
        flags += ["-s3", "-s3.config=s3.json", f"-s3.port={self.port}", "-s3.port.iceberg=0"]
        flags += [f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")]
        self._grpc_ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
        flags += [f"-{part}.port.grpc={port}" for part, port in self._grpc_ports.items()]
        flags += [f"-{part}.localSocket={self.folder}/{part}.sock" for part in ("filer", "s3")]
        self.process = Process([weed, "server", *flags], self.folder, stop_signal=signal.SIGKILL)
        self.bucket = S3Store(
            "flyte",
            endpoint=self.env["AWS_ENDPOINT_URL"],
            access_key_id=self.env["AWS_ACCESS_KEY_ID"],
            secret_access_key=self.env["AWS_SECRET_ACCESS_KEY"],
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def ready(self):
        try:
            return listening(self.port) and self.bucket.put("ready", b"ready")  # which also creates the bucket
        except (BaseError, OSError):
            return False

    def close(self):
        super().close()
        for part, port in self._grpc_ports.items():  # no flag moves these
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)
