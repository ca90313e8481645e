"""moto's S3 server on loopback, with a log of the requests of processes, which their keys tell apart."""

import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from evtcefr.cluster.overrides import environment_set
from evtcefr.storage.locations import Location, locate

ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_EC2_METADATA_DISABLED": "true",
}
_BUCKET, _COUNTED_KEY = "counted", "driver"


class Request(NamedTuple):
    key: str
    method: str
    path: str
    bytes_read: int


@dataclass(frozen=True)
class CountedS3:
    address: str
    log: Path

    @property
    def bucket(self) -> Location:
        return locate(f"s3://{_BUCKET}?endpoint_override={self.address}&scheme=http&region=us-east-1")

    @contextmanager
    def counting(self) -> Iterator[tuple[list[Request], list[Request]]]:
        """Afterwards the lists hold this process's requests, and all others. Start Ray's workers before."""
        own: list[Request] = []
        others: list[Request] = []
        start = self.log.stat().st_size
        with environment_set({"AWS_ACCESS_KEY_ID": _COUNTED_KEY}):
            yield own, others
        for line in self.log.read_bytes()[start:].splitlines():
            request = Request(*json.loads(line))
            (own if request.key == _COUNTED_KEY else others).append(request)


@contextmanager
def counted_s3(log: Path) -> Iterator[CountedS3]:
    """Call it in the `ENVIRONMENT`."""
    command = [sys.executable, "-m", "benchmarks.counted_s3", str(log)]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield CountedS3(f"127.0.0.1:{int(server.stdout.readline())}", log)
        finally:
            server.kill()


def _serve(log: str) -> None:
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    moto = create_backend_app("s3")
    moto.test_client().put(f"/{_BUCKET}")
    lines = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        body = b"".join(moto(environ, start_response))
        key = re.search(r"Credential=(\w+)", environ.get("HTTP_AUTHORIZATION", ""))
        request = [key and key[1], environ["REQUEST_METHOD"], environ["PATH_INFO"], len(body)]
        os.write(lines, json.dumps(request).encode() + b"\n")
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    _serve(sys.argv[1])
