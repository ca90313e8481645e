import pytest

from evtcefr.cli.serve import _args
from evtcefr.cluster.capacity import Cluster, Node
from evtcefr.errors import UserError
from evtcefr.serving.application import place, place_ingress
from evtcefr.serving.settings import IngressSettings, ModelSettings, ServeSettings

LAPTOP = Cluster((Node(2, 0),), (Node(2, 0),), embedded=True)
GPU_ON_DEMAND = Cluster((Node(0, 0),), (Node(0, 0), Node(8, 1)), embedded=True)


def test_args_take_a_model_alone_or_with_settings_and_numbers_as_text():
    args = {"evt": "a", "cefr": {"model": "b", "min_replicas": "0", "gpus": "0.5"}, "open": "false"}
    models = {"evt": ModelSettings("a"), "cefr": ModelSettings("b", min_replicas=0, gpus=0.5)}
    assert ServeSettings.from_args(args) == ServeSettings(models, open=False)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"cefr": None}, "no model to serve"),
        ({"evt": "a", "api_key": "secret"}, 'args has no setting "api_key"'),
        ({"evt": {"model": "a", "replicas": 2}}, 'evt has no setting "replicas".*max_replicas'),
        ({"evt": "a", "models": {"goals": "b"}}, 'args has no setting "models"'),
        ({"evt": "a", "ingress": {"replica": 2}}, 'ingress has no setting "replica"'),
        ({"evt": "a", "ingress": {"replicas": 0}}, "ingress.replicas must be more than 0"),
        ({"evt": {"min_replicas": 1}}, "evt.model: Field required"),
        ({"evt": {"model": "a", "cpus": "many"}}, "evt.cpus: .*number"),
        ({"evt": {"model": "a", "cpus": "nan"}}, "cpus must be 0 or more"),
        ({"evt": {"model": "a", "min_replicas": 3}}, r"min_replicas \(3\) is more than max_replicas \(2\)"),
        ({"evt": {"model": "a", "max_queued": 0}}, "max_queued must be more than 0"),
        ({"evt": {"model": "a", "gpus": 2}}, "at most one GPU"),
        ({"evt": {"model": "a", "precision": "fp8"}}, "no precision"),
        ({"evt": "a", "cors_origins": ["https://example.org/"]}, "not an origin"),
    ],
)
def test_wrong_setting_is_named(args, cause):
    with pytest.raises(UserError, match=cause):
        ServeSettings.from_args(args)


def test_defaults_leave_two_cores_room_for_every_replica_and_a_rollout():
    placed = place({"evt": ModelSettings("a"), "cefr": ModelSettings("b")}, LAPTOP).values()
    assert sum((model.max_replicas + 1) * model.cpus for model in placed) <= 2
    assert [model.gpus for model in placed] == [0, 0]


@pytest.mark.parametrize(
    ("given", "gpus"), [({}, 0.25), ({"gpus": 0}, 0), ({"gpus": 1}, 1), ({"precision": "int8"}, 0)]
)
def test_replica_takes_a_share_of_a_gpu_that_the_cluster_can_get(given, gpus):
    assert place({"evt": ModelSettings("a", **given)}, GPU_ON_DEMAND)["evt"].gpus == gpus


@pytest.mark.parametrize(
    ("given", "cause"), [({"gpus": 0.5}, "can never run"), ({"cpus": 2}, "Together the models")]
)
def test_replicas_that_cannot_fit_are_refused(given, cause):
    with pytest.raises(UserError, match=cause):
        place({"evt": ModelSettings("a", **given), "cefr": ModelSettings("b")}, LAPTOP)


def settings_of(*changes, also=(), **named):
    return ServeSettings.from_args(_args({"evt": None, "cefr": None} | named, also, changes, "auto"))


def test_by_default_the_reading_model_and_ones_own_start_from_zero():
    models = settings_of(also=["runs/My_Goals/model/", "school=s3://bucket/b?region=x"]).models
    assert {name: model.min_replicas for name, model in models.items()} == {
        "evt": 1,
        "cefr": 1,
        "cefr-reading": 0,
        "my-goals": 0,
        "school": 0,
    }
    assert models["school"].model == "s3://bucket/b?region=x"


def test_only_named_models_are_served_and_ones_own_setting_wins():
    changes = ["goals.max_replicas=5", "max_replicas=3", "goals.model=b", "evt.model=a", "ingress.replicas=2"]
    models = {"evt": ModelSettings("a", max_replicas=3), "goals": ModelSettings("b", max_replicas=5)}
    assert settings_of(*changes) == ServeSettings(models, ingress=IngressSettings(2))


@pytest.mark.parametrize(
    ("also", "cause"),
    [
        (["evt"], "Two models"),
        (["a/x", "b/x"], "Two models"),
        (["models=a"], "cannot be called"),
        (["runs/1"], "cannot be called"),
    ],
)
def test_a_name_that_will_not_do_is_refused(also, cause):
    with pytest.raises(UserError, match=cause):
        settings_of(also=also)


def test_models_that_start_from_zero_may_take_turns_on_one_gpu():
    models = {f"m{number}": ModelSettings("a", min_replicas=int(number < 3)) for number in range(9)}
    assert {model.gpus for model in place(models, GPU_ON_DEMAND).values()} == {0.25}
    with pytest.raises(UserError, match=r"and 1\.25 GPUs"):
        place(models | {"more": ModelSettings("a")}, GPU_ON_DEMAND)


def test_each_of_several_ingresses_needs_a_node():
    with pytest.raises(UserError, match="a node of its own"):
        place_ingress(2, LAPTOP)
