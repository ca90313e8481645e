import ray
from ray.core.generated.common_pb2 import NodeDeathInfo

from evtcefr.cluster import lost_nodes
from tests.ray_nodes import wait_until


def node(name, death=None):
    return {
        "NodeID": name,
        "NodeManagerAddress": name,
        "Alive": death is None,
        "DeathReason": death,
        "DeathReasonMessage": "its cause",
    }


def test_only_a_node_that_is_lost_during_the_work_is_reported_and_only_once(monkeypatch, caplog):
    earlier = node("earlier", NodeDeathInfo.UNEXPECTED_TERMINATION)
    before = [earlier, node("head"), node("idle"), node("spot")]
    after = [*before[:2], node("idle", NodeDeathInfo.AUTOSCALER_DRAIN_IDLE)]
    after.append(node("spot", NodeDeathInfo.AUTOSCALER_DRAIN_PREEMPTED))
    looks = [before, before, after, after, after]
    monkeypatch.setattr(ray, "nodes", lambda: looks.pop(0) if looks else after)
    monkeypatch.setattr(lost_nodes, "_SECONDS_BETWEEN_LOOKS", 0.001)
    with lost_nodes.lost_nodes_reported():
        wait_until(lambda: not looks)
    (message,) = caplog.messages
    assert message.startswith("Lost the node at spot (its cause).")
