"""The private parts of Ray that `ray_internals` uses. The tests on a running Ray check what they do."""

import inspect

import ray
from ray._common.constants import HEAD_NODE_RESOURCE_NAME
from ray._private import node, parameter, ray_constants, services, worker
from ray.serve._private import replica
from ray.train.torch import TorchTrainer
from ray.train.v2._internal.execution.controller import TrainController

from evtcefr.cluster import ray_internals


def test_the_loopback_setting_decides_the_nodes_address(monkeypatch):
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda *_: "192.0.2.1")
    with ray_internals.kept_on_loopback():
        assert ray.util.get_node_ip_address() == "127.0.0.1"
    assert ray_constants.ENABLE_RAY_CLUSTER


def test_ray_init_takes_its_ports_from_the_class_that_we_replace():
    with ray_internals.agent_on_a_free_port():
        assert parameter.RayParams().dashboard_agent_listen_port == 0
    assert parameter.RayParams().dashboard_agent_listen_port == 52365
    assert "ray._private.parameter.RayParams(" in inspect.getsource(worker.init)


def test_a_driver_prints_its_workers_output_through_the_function_that_we_replace():
    written = []
    with ray_internals.workers_output_to(lambda *given: written.append(given)):
        worker.print_to_stdstream({"pid": 7, "lines": ["hello"]}, ignore_prefix=False)
    assert written == [(7, ["hello"])]
    assert "print_to_stdstream" in inspect.getsource(worker.connect)


def test_a_node_knows_whether_it_is_the_head_and_where_its_logs_are():
    assert "self.head = head" in inspect.getsource(node.Node.__init__)
    assert callable(node.Node.get_logs_dir_path)
    assert ray_internals.HEAD_NODE == HEAD_NODE_RESOURCE_NAME


def test_a_trainers_controller_calls_the_hook_that_we_give_it_and_can_abort():
    assert callable(TrainController.abort)
    assert '"after_controller_start"' in inspect.getsource(TrainController._start)
    assert "main_thread()" in inspect.getsource(TorchTrainer._initialize_and_run_controller)


def test_a_replica_opens_its_port_through_the_function_that_we_replace():
    assert list(inspect.signature(replica.add_port_to_grpc_server).parameters) == ["server", "address"]
    assert "add_port_to_grpc_server(" in inspect.getsource(replica)
