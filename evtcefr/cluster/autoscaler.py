"""How far a cluster may grow. Ray keeps no record of that, so it is read where the autoscaler reads it."""

import os
from pathlib import Path
from typing import Any

import yaml

from evtcefr.cluster.ray_internals import kuberay_config, read_ray_cluster


def autoscaler_config() -> dict[str, Any] | None:
    """On the head node: the config in the form of ``ray up``. Empty for a fixed cluster, None if unknown."""
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        return _from_kubernetes()
    file = Path.home() / "ray_bootstrap_config.yaml"
    return (yaml.safe_load(file.read_text()) or {}) if file.exists() else {}


def _from_kubernetes() -> dict[str, Any] | None:
    """KubeRay lets the head's pod read its own RayCluster, if the autoscaler runs in that pod."""
    name = os.environ.get("RAY_CLUSTER_NAME")
    namespace = os.environ.get("RAY_CLUSTER_NAMESPACE")
    if not (name and namespace):
        return None
    try:
        resource = read_ray_cluster(name, namespace)
    except OSError:
        return None
    spec = resource["spec"]
    if not spec.get("enableInTreeAutoscaling"):
        return None
    spec["workerGroupSpecs"] = [each for each in spec.get("workerGroupSpecs", []) if not each.get("suspend")]
    return kuberay_config(resource)
