"""Put the application together. ``evtcefr serve`` and ``serve deploy jobs/serve.yaml`` both start this."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import ray
from ray import serve
from ray.serve.config import BackpressureConfig

from evtcefr.cluster import Cluster, ray_session
from evtcefr.cluster.ray_internals import HEAD_NODE
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.model_store.ready import ready_model
from evtcefr.serving.access import key_digest_from_environment
from evtcefr.serving.batching import CALLS_PER_REPLICA
from evtcefr.serving.ingress import BATCH_TIMEOUT_S, Ingress
from evtcefr.serving.refusals import RETRY_AFTER_S
from evtcefr.serving.replica import ModelReplica
from evtcefr.serving.served import ServedModel
from evtcefr.serving.settings import INGRESS, ModelSettings, ServeSettings

GPU_SHARE = 0.25
# On a CPU, a larger batch is no faster and keeps others waiting for longer.
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16_384
_ON_THE_HEAD: dict[str, Any] = {"num_cpus": 0, "resources": {HEAD_NODE: 0.001}}
_SPARE_REQUESTS = 256

_EVERY_DEPLOYMENT: dict[str, Any] = {
    # In a rollout, a new replica is ready before an old one stops, and the old one finishes its work.
    "max_surge_percent": 25,
    "graceful_shutdown_timeout_s": BATCH_TIMEOUT_S,
    "graceful_shutdown_wait_loop_s": 0.5,
    "health_check_period_s": 2,
}


def build(args: Mapping[str, Any]) -> serve.Application:
    """What a Serve config names as its ``import_path``."""
    settings = ServeSettings.from_args(args)
    with ray_session(verbose=True) as cluster:
        return assemble(settings, describe_models(settings), cluster)


def describe_models(settings: ServeSettings) -> dict[str, ModelInfo]:
    infos = {name: describe_model(model.model) for name, model in settings.models.items()}
    for name, info in infos.items():
        # Clients expect of /v1/cefr what the ready model of that name gives.
        if (ready := ready_model(name)) and info.task.name != ready.task:
            raise UserError(
                f"{settings.models[name].model} is a model for {info.task.name.upper()}, but was given for "
                f"{ready.task.upper()}. Serve it under another name than {name}."
            )
    for info in infos.values():
        info.fetch_encoder()
    return infos


def assemble(settings: ServeSettings, infos: Mapping[str, ModelInfo], cluster: Cluster) -> serve.Application:
    models = place(settings.models, cluster)
    served = {name: ServedModel.of(info) for name, info in infos.items()}
    handles = {
        name: _deployment(name, model).bind(replace(model, model=infos[name].source), infos[name].fingerprint)
        for name, model in models.items()
    }
    ingress = serve.deployment(
        Ingress,
        name=INGRESS,
        # More than the models' queues hold, so that one model's full queue never shuts out another's.
        max_ongoing_requests=sum(model.max_queued for model in models.values()) + _SPARE_REQUESTS,
        max_queued_requests=_SPARE_REQUESTS,
        backpressure_config=BackpressureConfig(status_code=429, retry_after_s=RETRY_AFTER_S),
        **(_EVERY_DEPLOYMENT | place_ingress(settings.ingress.replicas, cluster)),
    )
    return ingress.bind(replace(settings, models=models), served, handles, _key_digest(cluster))


def place(models: Mapping[str, ModelSettings], cluster: Cluster) -> dict[str, ModelSettings]:
    """Settle each model's GPU share and batch size, and refuse replicas that would wait for ever."""
    placed = {}
    for name, model in models.items():
        default = GPU_SHARE if cluster.gpus and model.precision != "int8" else 0
        gpus = default if model.gpus is None else model.gpus
        cluster.require(max(model.min_replicas, 1), cpus=model.cpus, gpus=gpus)
        batch_tokens = model.batch_tokens or (GPU_BATCH_TOKENS if gpus else CPU_BATCH_TOKENS)
        placed[name] = replace(model, gpus=gpus, batch_tokens=batch_tokens)

    def needed(resource: str) -> float:
        """Models that start from zero can take turns, so only the largest of them counts."""
        standing = sum(each.min_replicas * getattr(each, resource) for each in placed.values())
        on_demand = [getattr(each, resource) for each in placed.values() if not each.min_replicas]
        return standing + max(on_demand, default=0)

    if cluster.limits_known and (needed("cpus") > cluster.cpus or needed("gpus") > cluster.gpus):
        raise UserError(
            f"Together the models need {needed('cpus'):g} CPUs and {needed('gpus'):g} GPUs, and there are at "
            f"most {cluster.cpus} and {cluster.gpus}. Ask for fewer or smaller replicas."
        )
    return placed


def place_ingress(replicas: int, cluster: Cluster) -> dict[str, Any]:
    """A lone ingress stays on the head, where it keeps no worker node from being given up."""
    if replicas == 1:
        return {"ray_actor_options": _ON_THE_HEAD}
    if cluster.limits_known and replicas > len(cluster.at_most):
        raise UserError(
            f"{INGRESS}.replicas is {replicas}, and each needs a node of its own. There can be at most "
            f"{len(cluster.at_most)}."
        )
    return {
        "num_replicas": replicas,
        "max_replicas_per_node": 1,
        "ray_actor_options": {"num_cpus": 0},
        # A further replica would need a further node. In a rollout, the others answer for the one that stops.
        "max_surge_percent": 0,
    }


def _key_digest(cluster: Cluster) -> bytes | None:
    """Serve builds the application on any node, and the key may be set on the head alone."""
    own = key_digest_from_environment()
    if own is not None or cluster.embedded:
        return own
    return ray.get(ray.remote(**_ON_THE_HEAD)(key_digest_from_environment).remote())


def _deployment(name: str, model: ModelSettings) -> serve.Deployment:
    # Threads that spin while they wait would take the shared cores from the other replicas and the ingress.
    shared_cores = {"OMP_WAIT_POLICY": "PASSIVE"} if model.cpus < 1 else {}
    return serve.deployment(
        ModelReplica,
        name=name,
        ray_actor_options={
            "num_cpus": model.cpus,
            "num_gpus": model.gpus,
            "runtime_env": {"env_vars": shared_cores},
        },
        max_ongoing_requests=CALLS_PER_REPLICA,
        autoscaling_config={
            "min_replicas": model.min_replicas,
            "max_replicas": model.max_replicas,
            "target_ongoing_requests": model.target_load,
            "upscale_delay_s": model.upscale_delay_s,
            "downscale_delay_s": model.downscale_delay_s,
            "metrics_interval_s": 1,
            "look_back_period_s": 5,
        },
        **_EVERY_DEPLOYMENT,
    )
