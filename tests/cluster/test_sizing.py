"""What training takes of a cluster that has other work."""

from dataclasses import replace

import pytest

from evtcefr.cluster import capacity
from evtcefr.cluster.capacity import Cluster, Node
from evtcefr.errors import UserError
from evtcefr.labeling.pool import PoolSettings
from evtcefr.training.launch.sizing import ThisProcess, scaling


def cluster(node, free, *, may_add=0, **more):
    return Cluster((node,), (node,) * (1 + may_add), free=(free,), **more)


def size(config):
    return config.num_workers, config.resources_per_worker["CPU"], config.resources_per_worker["GPU"]


@pytest.mark.parametrize(
    ("given", "workers", "expected"),
    [
        (cluster(Node(8, 0), Node(8, 0)), None, (1, 8, 0)),
        (cluster(Node(8, 0), Node(7.5, 0)), None, (1, 7, 0)),
        (cluster(Node(8, 0), Node(7.5, 0)), 2, (2, 3, 0)),
        (cluster(Node(8, 0), Node(0, 0), may_add=1), None, (1, 8, 0)),
        (cluster(Node(16, 4), Node(15.5, 3.5)), None, (3, 4, 1)),
        (cluster(Node(4, 1), Node(3.5, 1)), None, (1, 3, 1)),
        (cluster(Node(8, 4), Node(8, 4), may_add=3), 8, (8, 2, 1)),
    ],
)
def test_workers_fit_beside_a_server(given, workers, expected):
    assert size(scaling(given, workers, use_gpus=given.gpus > 0)) == expected


@pytest.mark.parametrize(
    ("node", "free", "cpus"),
    [(Node(4, 0), Node(3.5, 0), 3), (Node(8, 1), Node(7.5, 1), 7), (Node(8, 1), Node(0, 0), 8)],
)
def test_a_labeling_actor_fits_beside_a_server_and_keeps_its_size_behind_a_job(node, free, cpus):
    assert PoolSettings(max_actors=1).on(cluster(node, free)).cpus == cpus


def test_a_job_behind_another_is_sized_when_that_has_ended(monkeypatch, caplog):
    busy = cluster(Node(16, 4), Node(0, 0))
    later = iter([busy, replace(busy, free=(Node(15, 4),))])
    monkeypatch.setattr(capacity, "survey", lambda: next(later))
    monkeypatch.setattr(capacity, "_SECONDS_BETWEEN_LOOKS", 0)
    caplog.set_level("INFO", logger="evtcefr")
    assert size(scaling(busy, None, use_gpus=True)) == (4, 3, 1)
    assert caplog.messages == ["Waiting for other work on the cluster to free 1 × (1 CPU and 1 GPU)."]


def full_of_trials(own):
    return cluster(Node(8, 4), Node(0, 2), own=own)


@pytest.mark.parametrize("own", [Node(1, 0), Node(1, 1), Node(1, 0.5)])
def test_a_trial_trains_on_what_it_holds(own):
    assert isinstance(scaling(full_of_trials(own), None, use_gpus=own.gpus > 0), ThisProcess)


def test_a_trials_gpu_workers_wait_for_no_cpu():
    assert size(scaling(full_of_trials(Node(1, 0)), 2, use_gpus=True)) == (2, 0, 1)


@pytest.mark.parametrize(
    ("own", "remedy"), [(Node(1, 0), "max_concurrent_trials"), (Node(1, 2), "reserve none for the trial")]
)
def test_a_trial_whose_workers_would_wait_for_ever_is_refused(own, remedy):
    with pytest.raises(UserError, match=remedy):
        scaling(full_of_trials(own), 2, use_gpus=own.gpus > 0)
