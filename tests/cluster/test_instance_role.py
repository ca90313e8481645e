"""An embedded Ray's workers ask for an instance role where the user names s3://, and nowhere else."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import ray

from evtcefr.cluster import ray_session
from evtcefr.storage.locations import locate

ROLE = {"Code": "Success", "AccessKeyId": "role", "SecretAccessKey": "role", "Token": "role"}


@pytest.fixture
def asked(s3_bucket, monkeypatch):
    """The paths that a stand-in for the metadata service is asked for. No other credentials are at hand."""
    paths = []

    class Metadata(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            is_role = self.path.endswith("/worker")
            body = json.dumps(ROLE | {"Expiration": "2999-01-01T00:00:00Z"}) if is_role else "worker"
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body.encode())

        do_PUT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Metadata) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        yield paths
        server.shutdown()


@pytest.mark.ray
@pytest.mark.cluster
@pytest.mark.parametrize("names_s3", [True, False])
def test_workers_get_the_role_only_where_s3_is_named(asked, s3_bucket, tmp_path, names_s3):
    file = f"{s3_bucket.uri}/role"
    with ray_session(paths=[file if names_s3 else tmp_path]):
        assert asked == []
        ray.get(ray.remote(lambda: locate(file).exists()).remote())
    assert any(path.endswith("security-credentials/worker") for path in asked) == names_s3
    assert names_s3 or asked == []
