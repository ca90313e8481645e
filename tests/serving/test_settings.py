import pytest

from evtcefr.cluster.capacity import Cluster, Node
from evtcefr.errors import UserError
from evtcefr.serving.application import place
from evtcefr.serving.settings import ModelSettings, ServeSettings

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
