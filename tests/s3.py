"""A real S3 server on loopback."""

import os
import subprocess
import sys
import urllib.request
from dataclasses import dataclass
from unittest import mock

import pytest

from tests.ray_nodes import free_port, wait_until


@dataclass(frozen=True)
class Bucket:
    uri: str
    """``s3://NAME``, to which a path can be added."""
    environment: dict[str, str]
    """What leads another process to this server. This process, and any that it starts later, has it."""


@pytest.fixture(scope="session")
def s3_bucket():
    """Ask for it before a Ray cluster, whose workers take their environment when it starts."""
    port = free_port()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]

    def bucket_is_made():
        assert server.poll() is None, "moto's server did not start"
        try:
            request = urllib.request.Request(f"http://127.0.0.1:{port}/evtcefr-test", method="PUT")
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60):
                return True
        except OSError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(bucket_is_made, what="the S3 server")
            with mock.patch.dict(os.environ, environment):
                yield Bucket("s3://evtcefr-test", environment)
        finally:
            server.kill()
