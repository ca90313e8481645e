"""Put the application together. ``evtcefr serve`` and ``serve deploy jobs/serve.yaml`` both start this."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ray import serve
from ray.serve.config import BackpressureConfig

from evtcefr.cluster import Cluster, ray_session
from evtcefr.cluster.ray_internals import HEAD_NODE
from evtcefr.errors import UserError
from evtcefr.model_store.model_info import ModelInfo, describe_model
from evtcefr.serving.access import key_digest_from_environment
from evtcefr.serving.batching import CALLS_PER_REPLICA
from evtcefr.serving.ingress import BATCH_TIMEOUT_S, Ingress, ServedModel
from evtcefr.serving.refusals import RETRY_AFTER_S
from evtcefr.serving.replica import ModelReplica
from evtcefr.serving.settings import ModelSettings, ServeSettings

GPU_SHARE = 0.25
# On a CPU, a larger batch is no faster and keeps others waiting for longer.
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 16_384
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
        if info.task.name != name:
            raise UserError(
                f"{settings.models[name].model} is a model for {info.task.name.upper()}, but was given for "
                f"{name.upper()}. Give it as {info.task.name} instead."
            )
    for info in infos.values():
        info.fetch_encoder()
    return infos


def assemble(settings: ServeSettings, infos: Mapping[str, ModelInfo], cluster: Cluster) -> serve.Application:
    models = place(settings.models, cluster)
    served, handles = {}, {}
    for name, model in models.items():
        info = infos[name]
        batch_tokens = model.batch_tokens or (GPU_BATCH_TOKENS if model.gpus else CPU_BATCH_TOKENS)
        served[name] = ServedModel(asdict(info.summary()), info.max_tokens, batch_tokens, info.source)
        handles[name] = _deployment(name, model).bind(replace(model, model=info.source), info.fingerprint)
    ingress = serve.deployment(
        Ingress,
        name="ingress",
        # On the head, it keeps no worker node from being given up, and needs the key on that node alone.
        ray_actor_options={"num_cpus": 0, "resources": {HEAD_NODE: 0.001}},
        # More than the models' queues hold, so that one model's full queue never shuts out the other's.
        max_ongoing_requests=sum(model.max_queued for model in models.values()) + _SPARE_REQUESTS,
        max_queued_requests=_SPARE_REQUESTS,
        backpressure_config=BackpressureConfig(status_code=429, retry_after_s=RETRY_AFTER_S),
        **_EVERY_DEPLOYMENT,
    )
    return ingress.bind(settings, served, handles, key_digest_from_environment())


def place(models: Mapping[str, ModelSettings], cluster: Cluster) -> dict[str, ModelSettings]:
    """Settle each model's share of a GPU, and refuse replicas for which Serve would wait for ever."""
    placed = {}
    all_cpus = all_gpus = 0.0
    for name, model in models.items():
        default = GPU_SHARE if cluster.gpus and model.precision != "int8" else 0
        count, gpus = max(model.min_replicas, 1), default if model.gpus is None else model.gpus
        cluster.require(count, cpus=model.cpus, gpus=gpus)
        all_cpus, all_gpus = all_cpus + count * model.cpus, all_gpus + count * gpus
        placed[name] = replace(model, gpus=gpus)
    if cluster.limits_known and (all_cpus > cluster.cpus or all_gpus > cluster.gpus):
        raise UserError(
            f"Together the models need {all_cpus:g} CPUs and {all_gpus:g} GPUs, and there are at most "
            f"{cluster.cpus} and {cluster.gpus}. Ask for fewer or smaller replicas."
        )
    return placed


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
