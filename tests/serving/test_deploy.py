"""jobs/serve.yaml on a real cluster with two CPUs. Each test finds the same deployment."""

import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pytest
import requests
import yaml

from evtcefr.model_store.model_info import describe_model
from tests import tiny
from tests.ray_nodes import free_port, kill_tree, ray_nodes, wait_until
from tests.serving.servers import KEY, VARIABLES, Server

CONFIG = Path(__file__).parents[2] / "jobs" / "serve.yaml"
ITEMS = tiny.sentences(200)
QUEUE = 12
pytestmark = [pytest.mark.ray, pytest.mark.cluster]


class Deployed(Server):
    def __init__(self, nodes):
        super().__init__(free_port(), nodes.start("--num-cpus=2"))
        self._nodes = nodes
        self.has_deployed = None

    def add_node(self):
        return Server(self.port, self._nodes.start_worker(cpus=0, gpus=0))

    def deploy(self, evt, cefr, ingress=None, **application):
        """The file as it is, but for the models, the port, and settings that make scaling quick to see."""
        config = yaml.safe_load(CONFIG.read_text())
        config["http_options"]["port"] = self.port
        config["applications"][0].update(application)
        args = config["applications"][0]["args"]
        args["ingress"] = ingress or {}
        args["evt"].update(model=str(evt), upscale_delay_s=3, downscale_delay_s=1, target_load=1.2)
        args["cefr"].update(
            model=str(cefr), min_replicas=0, max_replicas=1, max_queued=QUEUE, downscale_delay_s=1
        )
        file = self._nodes.folder / "serve.yaml"
        file.write_text(yaml.safe_dump(config))
        run = self._nodes.run("serve", "deploy", file, "--address", self._nodes.dashboard)
        assert run.returncode == 0, run.stdout + run.stderr
        self.has_deployed = evt, application or ingress or {}

    def status(self):
        run = self._nodes.run("serve", "status", "--address", self._nodes.dashboard)
        return yaml.safe_load(run.stdout)["applications"]["evtcefr"]["status"]

    def running(self, task):
        with suppress(requests.RequestException):
            return self.model(task)["replicas"]


@pytest.fixture(scope="module")
def cluster():
    with ray_nodes(**VARIABLES) as nodes:
        yield Deployed(nodes)


@pytest.fixture
def deployed(cluster, evt_model, cefr_model):
    if cluster.has_deployed != (evt_model, {}):
        before = {*cluster.replicas("evt"), *cluster.replicas("ingress")}
        cluster.headers = {}
        cluster.deploy(evt_model, cefr_model)
        wait_until(lambda: not before & set(cluster.processes()), what="the old replicas to go")
    wait_until(lambda: cluster.running("evt"), what="the deployment")
    return cluster


def more_answers(replies, count=20):
    start = len(replies)
    wait_until(lambda: sum(reply.ok for reply in replies[start:]) >= count, what="more answers")


def is_still(replies):
    count = len(replies)
    time.sleep(0.5)
    return len(replies) == count


def kill(replicas):
    assert replicas
    for replica in replicas:
        replica.kill()
    return set(replicas)


def test_application_itself_refuses_other_hosts(deployed):
    relayed = deployed.post("/v1/evt", {"texts": ["a"]}, headers={"X-Forwarded-For": "192.0.2.7"})
    assert (relayed.status_code, deployed.post("/v1/evt", {"texts": ["a"]}).status_code) == (403, 200)


def test_model_wakes_from_zero_and_its_overload_gives_429_spares_the_other_and_passes(deployed):
    wait_until(lambda: not deployed.replicas("cefr"), what="no replica")
    essay = {"texts": [" ".join(ITEMS)]}
    assert deployed.post("/v1/cefr", essay).status_code == 200
    with ThreadPoolExecutor(3 * QUEUE) as pool, deployed.stalled("cefr"):
        replies = as_completed([pool.submit(deployed.post, "/v1/cefr", essay) for _ in range(3 * QUEUE)])
        refused = [reply.result() for reply in islice(replies, 2 * QUEUE)]
        assert {(reply.status_code, reply.headers["Retry-After"]) for reply in refused} == {(429, "1")}
        assert deployed.post("/v1/evt", {"texts": ITEMS}).status_code == 200
    assert [reply.result().status_code for reply in replies] == [200] * QUEUE
    assert deployed.post("/v1/cefr", essay).status_code == 200
    wait_until(lambda: not deployed.replicas("cefr"), what="the last replica to go")


def test_killed_model_replica_is_replaced_and_every_request_is_answered(deployed):
    with deployed.load("evt", ITEMS[:2], clients=2) as replies:
        more_answers(replies)
        killed = kill(deployed.replicas("evt"))
        wait_until(lambda: set(deployed.replicas("evt")) - killed, what="a replacement")
        more_answers(replies)
    assert {reply.status_code for reply in replies} == {200}


def test_killed_ingress_is_replaced_and_the_requests_that_it_held_can_be_retried(deployed):
    with deployed.load("evt", ITEMS[:2]) as replies:
        more_answers(replies)
        with deployed.stalled("evt"):
            wait_until(lambda: deployed.get("/v1/models").ok and is_still(replies), what="held requests")
            kill(deployed.replicas("ingress"))
        more_answers(replies)
    outcomes = {(reply.status_code, reply.headers.get("Retry-After")) for reply in replies}
    assert outcomes == {(200, None), (503, "1")}


def test_new_model_and_key_roll_out_without_a_failed_request(deployed, evt_model, cefr_model, tmp_path):
    new_model = tiny.model(tmp_path / "new", "evt", seed=1)
    old, new = (describe_model(model).fingerprint for model in (evt_model, new_model))
    before = {*deployed.replicas("evt"), *deployed.replicas("ingress")}
    deployed.headers = {"Authorization": f"Bearer {KEY}"}
    with deployed.load("evt", ITEMS[:2], clients=2) as replies:
        more_answers(replies)
        deployed.deploy(new_model, cefr_model, runtime_env={"env_vars": {"EVTCEFR_API_KEY": KEY}})
        wait_until(lambda: not before & set(deployed.processes()), what="the old replicas to go")
        more_answers(replies)
    assert {reply.status_code for reply in replies} == {200}
    assert [reply.json()["model"]["fingerprint"] for reply in (replies[0], replies[-1])] == [old, new]
    assert deployed.model("evt")["fingerprint"] == new
    assert deployed.get("/v1/models", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_two_ingresses_take_a_node_each_and_either_answers_alone(cluster, evt_model, cefr_model):
    worker = cluster.add_node()
    cluster.headers = {}
    before = set(cluster.replicas("ingress"))
    cluster.deploy(evt_model, cefr_model, {"replicas": 2})
    wait_until(lambda: not before & set(cluster.processes()), what="the old ingress to go")
    wait_until(lambda: cluster.replicas("ingress") and worker.replicas("ingress"), what="both ingresses")
    wait_until(lambda: cluster.status() == "RUNNING", what="the deployment")
    with cluster.load("evt", ITEMS[:2], clients=2) as replies:
        killed = kill(cluster.replicas("ingress"))
        more_answers(replies)
        wait_until(lambda: set(cluster.replicas("ingress")) - killed, what="a replacement")
        kill_tree(worker.process.pid)
        more_answers(replies)
    assert {reply.status_code for reply in replies} <= {200, 503}
