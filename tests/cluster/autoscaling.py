"""Ray's real autoscaler, on its provider of local nodes."""

import json
from contextlib import suppress

import psutil

PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
HEAD_ID = "f" * 51 + "00000"
VARIABLES = {
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "1",
    "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    "OMP_NUM_THREADS": "1",
}


def start_autoscaling_head(nodes, file, kinds, **variables):
    """The head has no CPU. `kinds` are the workers' node types, and `file` gets the autoscaler's config."""
    for kind in kinds.values():
        kind.update(node_config={}, resources=kind["resources"] | {"object_store_memory": 100 << 20})
    config = {
        "cluster_name": "rehearsal",
        "max_workers": sum(kind["max_workers"] for kind in kinds.values()),
        "idle_timeout_minutes": 0.25,
        "upscaling_speed": 10,
        # Ray's wheel lacks the defaults for the type fake_multinode, so they are given here.
        **{name: {} for name in ("auth", "file_mounts")},
        **{f"{role}_{step}_commands": [] for role in ("head", "worker") for step in ("setup", "start_ray")},
        **{name: [] for name in ("setup_commands", "initialization_commands", "cluster_synced_files")},
        "provider": {
            "type": "external",
            "module": PROVIDER,
            "gcs_address": nodes.address,
            "head_node_id": HEAD_ID,
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "launch_multiple": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            **kinds,
        },
    }
    file.write_text(json.dumps(config))
    ids = dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), HEAD_ID)
    nodes.head = nodes.start(
        "--num-cpus=0", "--num-gpus=0", f"--autoscaling-config={file}", **ids, **variables
    )


def workers(nodes):
    """Each added node's raylet."""
    found = []
    for process in psutil.Process(nodes.head.pid).children(recursive=True):
        with suppress(psutil.Error):
            if (
                process.name() == "raylet"
                and process.status() != "zombie"
                and process.ppid() != nodes.head.pid
            ):
                found.append(process)
    return found
