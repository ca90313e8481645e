"""The RayJob and the RayService, as far as they can be checked without Kubernetes.

The check against KubeRay's schemas needs KUBERAY_SCHEMAS: a folder with its *rayjobs.yaml and
*rayservices.yaml, which may be gzipped. KubeRay keeps them in ray-operator/config/crd/bases.
"""

import json
import os
import re
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import jsonschema
import numpy as np
import pyarrow as pa
import pytest
import ray
import yaml
from ray.serve.schema import ServeDeploySchema

from evtcefr.cluster import autoscaler
from evtcefr.cluster.capacity import Cluster, Node, launcher_nodes
from evtcefr.cluster.ray_internals import kuberay_config
from evtcefr.labeling.pool import PoolSettings
from evtcefr.serving.application import place
from evtcefr.serving.settings import ServeSettings
from evtcefr.storage.locations import locate
from evtcefr.tables.opening import read_table
from evtcefr.tables.writing import write_table
from evtcefr.tasks import CEFR
from evtcefr.training.launch.sizing import scaling
from tests import tiny
from tests.cluster.autoscaling import VARIABLES, start_autoscaling_head, workers
from tests.labeling.corpora import numbered_texts
from tests.ray_nodes import free_port, loopback_certificate, ray_nodes, wait_until

ROOT = Path(__file__).parents[2]
FILES = {"rayjobs": ROOT / "jobs" / "kuberay-job.yaml", "rayservices": ROOT / "jobs" / "kuberay-service.yaml"}
KEY = "a key for tests"


def manifest(kind):
    return yaml.safe_load(FILES[kind].read_text())


def ray_cluster_of(kind):
    """The RayCluster that KubeRay makes for that manifest."""
    spec = manifest(kind)["spec"]
    return {
        "metadata": {"name": "ours", "namespace": "research"},
        "spec": spec.get("rayClusterSpec") or spec["rayClusterConfig"],
    }


def containers(spec):
    groups = [spec["headGroupSpec"], *spec["workerGroupSpecs"]]
    return [group["template"]["spec"]["containers"][0] for group in groups]


def idle(config):
    return Cluster(running=(Node(0, 0),), at_most=launcher_nodes(config))


def without_unknown_fields(schema):
    """A schema lets them pass, though Kubernetes refuses them or drops them."""
    if "properties" in schema:
        properties = {name: without_unknown_fields(each) for name, each in schema["properties"].items()}
        return {"additionalProperties": False, **schema, "properties": properties}
    if "items" in schema:
        return schema | {"items": without_unknown_fields(schema["items"])}
    return schema


@pytest.mark.skipif("KUBERAY_SCHEMAS" not in os.environ, reason="needs KUBERAY_SCHEMAS")
@pytest.mark.parametrize("kind", FILES)
def test_a_manifest_fits_kuberays_schema(kind):
    (file,) = Path(os.environ["KUBERAY_SCHEMAS"]).glob(f"*{kind}.yaml*")
    definition, ours = yaml.load(pa.input_stream(file).read(), yaml.CSafeLoader)["spec"], manifest(kind)
    versions = {f"{definition['group']}/{each['name']}": each for each in definition["versions"]}
    schema = without_unknown_fields(versions[ours["apiVersion"]]["schema"]["openAPIV3Schema"])
    validator = jsonschema.Draft4Validator(schema)
    assert ours["kind"] == definition["names"]["kind"]
    assert [error.message for error in validator.iter_errors(ours)] == []

    cluster = ours["spec"].get("rayClusterSpec") or ours["spec"]["rayClusterConfig"]
    containers(cluster)[-1]["resources"]["limit"] = {}
    assert not validator.is_valid(ours)


@pytest.mark.parametrize("kind", FILES)
def test_a_cluster_has_our_ray_a_token_and_no_gpu_at_rest(kind):
    resource = ray_cluster_of(kind)
    assert (resource["spec"]["rayVersion"], resource["spec"]["authOptions"]["mode"]) == (
        ray.__version__,
        "token",
    )
    assert "RAY_CLUSTER_NAMESPACE" in [each["name"] for each in containers(resource["spec"])[0]["env"]]
    kinds = kuberay_config(resource)["available_node_types"].values()
    assert [each["min_workers"] for each in kinds if each["resources"].get("GPU")] == [0]


def test_the_service_has_the_key_in_every_pod_and_room_for_its_models():
    resource = ray_cluster_of("rayservices")
    for container in containers(resource["spec"]):
        (key,) = [each for each in container["env"] if each["name"] == "EVTCEFR_API_KEY"]
        assert "secretKeyRef" in key["valueFrom"]
    config = yaml.safe_load(manifest("rayservices")["spec"]["serveConfigV2"])
    assert config.keys() <= ServeDeploySchema.model_fields.keys()
    settings = ServeSettings.from_args(ServeDeploySchema(**config).applications[0].args)
    cluster = idle(kuberay_config(resource))
    models = place(settings.models, cluster).values()
    assert (settings.open, settings.ingress.replicas) == (False, 2)
    assert sum(each.max_replicas / cluster.holds(cpus=each.cpus, gpus=each.gpus) for each in models) <= 1


@pytest.fixture
def in_a_pod(monkeypatch):
    """The RayCluster that the head's pod reads."""
    resource = ray_cluster_of("rayjobs")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("RAY_CLUSTER_NAME", "ours")
    monkeypatch.setenv("RAY_CLUSTER_NAMESPACE", "research")
    monkeypatch.setattr(autoscaler, "read_ray_cluster", lambda *_: resource)
    return resource["spec"]


def test_jobs_ask_for_gpus_that_do_not_run_yet(in_a_pod):
    cluster = idle(autoscaler.autoscaler_config())
    training = scaling(cluster, 8, use_gpus=cluster.gpus > 0)
    assert (training.num_workers, training.resources_per_worker) == (8, {"CPU": 4, "GPU": 1})
    pool = PoolSettings().on(cluster)
    assert (pool.min_actors, pool.gpus) == (16, 1)


def test_a_group_may_have_no_limit_or_be_suspended(in_a_pod):
    (group,) = in_a_pod["workerGroupSpecs"]
    group["maxReplicas"] = 2**31 - 1
    assert idle(autoscaler.autoscaler_config()).gpus == 4000
    group["suspend"] = True
    assert idle(autoscaler.autoscaler_config()).gpus == 0


def test_limits_are_unknown_without_the_autoscaler_or_its_permission(in_a_pod, monkeypatch):
    def refuse(*_):
        raise PermissionError

    in_a_pod["enableInTreeAutoscaling"] = False
    assert autoscaler.autoscaler_config() is None
    monkeypatch.setattr(autoscaler, "read_ray_cluster", refuse)
    assert autoscaler.autoscaler_config() is None


@contextmanager
def kubernetes_api(resource, folder):
    """A stand-in on loopback that knows one RayCluster. Gives the variables that lead a pod to it."""

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            is_ours = self.path == "/apis/ray.io/v1/namespaces/research/rayclusters/ours"
            self.send_response(200 if is_ours else 404)
            self.end_headers()
            self.wfile.write(json.dumps(resource).encode())

    certificate, key = loopback_certificate(folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                "KUBERNETES_SERVICE_PORT_HTTPS": str(server.server_port),
                "RAY_KUBERAY_CA_CERT_PATH": certificate,
                "RAY_KUBERAY_CLIENT_CERT_PATH": certificate,
                "RAY_KUBERAY_CLIENT_KEY_PATH": key,
                "RAY_CLUSTER_NAME": "ours",
                "RAY_CLUSTER_NAMESPACE": "research",
            }
        finally:
            server.shutdown()


def test_a_pod_reads_its_limits_from_the_api(tmp_path):
    """In a process of its own, since Ray reads the API's address when it is imported."""
    ask = "from evtcefr.cluster.autoscaler import *; print(autoscaler_config()['max_workers'])"
    with kubernetes_api(ray_cluster_of("rayjobs"), tmp_path) as pod:
        said = subprocess.check_output([sys.executable, "-c", ask], env=os.environ | pod, text=True)
    assert said == "4\n"


@contextmanager
def local_pods(kind, folder, limits, **variables):
    """That manifest's cluster, whose GPU pods have these `limits`. Only the API tells how it may grow."""
    resource = ray_cluster_of(kind)
    containers(resource["spec"])[-1]["resources"]["limits"] = limits
    kinds = kuberay_config(resource)["available_node_types"]
    del kinds["headgroup"]
    for each in kinds.values():
        each["resources"].pop("memory", None)
    variables |= {"XDG_CACHE_HOME": str(folder / "cache"), "RAY_enable_worker_prestart": "0"}
    with kubernetes_api(resource, folder) as pod, ray_nodes(**VARIABLES, **variables) as nodes:
        start_autoscaling_head(nodes, folder / "autoscaler.yaml", kinds, **pod)
        yield nodes


def submit(nodes, entrypoint, *options):
    """As KubeRay's submitter does, with no upload."""
    options = ["--address", nodes.dashboard, *options]
    done = nodes.run("ray", "job", "submit", *options, "--", *entrypoint.split())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.ray
@pytest.mark.cluster
def test_the_jobs_command_starts_the_two_pods_that_its_eight_workers_need(s3_bucket, tmp_path):
    """It is followed until a GPU pod has tried the bucket. test_autoscaler.py trains on such nodes."""
    bucket = locate(s3_bucket.uri) / "kuberay"
    essays = numbered_texts(120).append_column("label", [np.tile(CEFR.labels, 20)])
    write_table(essays.append_column("prompt", [np.repeat(range(20), 6)]), bucket / "essays.parquet")
    command = manifest("rayjobs")["spec"]["entrypoint"].replace("s3://BUCKET", str(bucket))
    smaller = f" --set epochs=1 --set encoder={tiny.encoder(tmp_path / 'encoder', 'roberta')}"
    limits = {"cpu": "4", "nvidia.com/gpu": "4"}
    with local_pods("rayjobs", tmp_path, limits, **s3_bucket.environment) as nodes:
        assert not workers(nodes)
        submit(nodes, command + smaller, "--no-wait", "--submission-id", "train")
        wait_until((bucket / "runs" / "cefr" / "run.json").exists, seconds=300, what="the run to begin")
        wait_until(lambda: len(workers(nodes)) == 2, what="both pods")
        said = nodes.run("ray", "job", "logs", "--address", nodes.dashboard, "train").stdout
    assert "add nodes for 8 × (1 CPU and 1 GPU)" in said


@pytest.mark.ray
@pytest.mark.cluster
def test_the_labeling_command_starts_a_pod_for_each_actor(s3_bucket, cefr_model, tmp_path):
    bucket = locate(s3_bucket.uri) / "kuberay"
    for name in ("a", "b"):
        write_table(numbered_texts(2000), bucket / "corpus" / f"{name}.parquet")
    (command,) = re.findall("evtcefr label .*", FILES["rayjobs"].read_text())
    command = command.replace("s3://BUCKET", str(bucket)).replace("--model cefr", f"--model {cefr_model}")
    limits = {"cpu": "1", "nvidia.com/gpu": "1"}
    with local_pods("rayjobs", tmp_path, limits, **s3_bucket.environment) as nodes:
        assert "add nodes for 2 × (1 CPU and 1 GPU)" in submit(nodes, f"{command} --max-actors 2")
        assert len(list(nodes.folder.glob("ray/session_2*/logs/raylet*.out"))) >= 3
    assert len(read_table(bucket / "labels")) == 4000


@pytest.mark.ray
@pytest.mark.cluster
def test_the_service_needs_its_key_starts_a_gpu_pod_for_a_request_and_gives_it_up(
    evt_model, cefr_model, tmp_path
):
    config, port = yaml.safe_load(manifest("rayservices")["spec"]["serveConfigV2"]), free_port()
    # All nodes are on this machine, where they cannot share a port.
    config.update(proxy_location="HeadOnly", http_options={"host": "127.0.0.1", "port": port})
    for task, model in {"evt": evt_model, "cefr": cefr_model}.items():
        config["applications"][0]["args"][task].update(model=str(model), downscale_delay_s=2)
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(config))
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)

    def asks_for_the_key():
        with suppress(httpx2.TransportError):
            return client.get("/v1/models").status_code == 401

    limits = {"cpu": "2", "nvidia.com/gpu": "1"}
    with local_pods("rayservices", tmp_path, limits, EVTCEFR_API_KEY=KEY) as nodes:
        wait_until(lambda: len(workers(nodes)) == 1, what="the CPU pod")
        deployed = nodes.run("serve", "deploy", tmp_path / "serve.yaml", "--address", nodes.dashboard)
        assert deployed.returncode == 0, deployed.stderr
        wait_until(asks_for_the_key, what="the service")
        assert len(workers(nodes)) == 1
        reply = client.post(
            "/v1/evt", json={"texts": ["i like maths"]}, headers={"Authorization": f"Bearer {KEY}"}
        )
        assert (reply.status_code, len(workers(nodes))) == (200, 2)
        wait_until(lambda: len(workers(nodes)) == 1, what="the GPU pod to go")
