"""A real S3 server, and a way to it that can be cut."""

import json
import math
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from itertools import product
from urllib.parse import urlsplit

from pyarrow import fs

from tests.support.commands import program
from tests.support.lines import free_port, listening, process, wait_for

KEYS = {"AWS_ACCESS_KEY_ID": "line", "AWS_SECRET_ACCESS_KEY": "not-a-real-secret"}


@contextmanager
def seaweedfs(folder):
    """An S3 server on loopback with the bucket `plant`: its address."""
    credentials = dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))
    account = {"name": "line", "credentials": [credentials], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [account]}))
    ports = set()
    while len(ports) < 8:
        ports.add(free_port())
    s3_port = max(ports)
    names = product(("s3", "master", "volume", "filer"), ("", ".grpc"))
    options = [
        f"-{server}.port{kind}={port}"
        for (server, kind), port in zip(names, sorted(ports, reverse=True), strict=True)
    ]
    options += ["-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-dir=."]
    options += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=16"]
    options += ["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    endpoint = f"http://127.0.0.1:{s3_port}"
    with process(
        program("weed"), "server", *options, cwd=folder, stderr=subprocess.DEVNULL
    ) as weed:
        try:
            wait_for(lambda: listening(s3_port), 120, "SeaweedFS")
            fs.S3FileSystem(
                access_key=credentials["accessKey"],
                secret_key=credentials["secretKey"],
                region="us-east-1",
                endpoint_override=endpoint,
                allow_bucket_creation=True,
            ).create_dir("plant")
            yield endpoint
        finally:
            weed.kill()


class Relay(socketserver.ThreadingTCPServer):
    """Passes requests to a server, and goes dead in the middle of one."""

    daemon_threads = True

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), None)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self._port, self._allowance = urlsplit(endpoint).port, math.inf
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cut_after(self, request_bytes):
        self._allowance = request_bytes

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self._port)) as server, suppress(OSError):
            while True:
                source = select.select([client, server], [], [])[0][0]
                chunk = source.recv(512)
                self._allowance -= len(chunk) * (source is client)
                if not chunk or self._allowance < 0:
                    return
                (server if source is client else client).sendall(chunk)

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)
