"""The meta device stands in for a GPU: it holds no values, and refuses to mix with tensors on the CPU."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from evtcefr.encoders.batch import Batch
from evtcefr.inference.projections import prepare
from evtcefr.model_store.model_folder import load_for_inference, load_model
from evtcefr.model_store.model_info import describe_model
from evtcefr.tasks.targets import Targets
from tests import tiny

META = torch.device("meta")
LENGTHS = [500, 480, 300, 290, 120, 100]


def batch_of_essays():
    ids = pa.array([[5] * length for length in LENGTHS], pa.large_list(pa.int32()))
    return Batch.of(ids, META, np.ones(len(LENGTHS), np.float32))


@pytest.fixture(params=["evt_model", "cefr_model", "pooled_model"])
def info(request):
    return describe_model(request.getfixturevalue(request.param))


def test_inference_stays_on_the_device_and_never_reads_a_value(info):
    network = prepare(load_for_inference(info)[0], META, torch.bfloat16)
    logits = network.logits(batch_of_essays())
    assert (logits.device, logits.dtype) == (META, torch.float32)
    assert logits.shape == (len(LENGTHS), len(info.task.outputs))


def test_a_training_step_stays_on_the_device_and_never_reads_a_value(info):
    network = load_model(info)[0].to(META).train()
    targets = Targets.of_labels(info.task, np.arange(12) % 6, META)
    own = targets[np.arange(len(LENGTHS))]
    logits = network.logits(batch_of_essays())
    network.loss_type()(logits, own, class_weights=targets.class_weights(), batch_targets=targets).backward()
    assert network.encoder.get_input_embeddings().weight.grad.device == META


class Computations(TorchDispatchMode):
    """Counts the operations that would start work on a GPU. A view starts none."""

    count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.count += not operation.is_view
        return operation(*arguments, **options or {})


def test_a_further_layer_works_out_no_indices_or_masks(tmp_path):
    counts = []
    for layers in (2, 3):
        model = tiny.pooled_model(tmp_path / str(layers), layers=range(layers, layers + 1))
        network = prepare(load_for_inference(describe_model(model))[0], META, torch.bfloat16)
        with torch.inference_mode(), Computations() as computations:
            network.logits(batch_of_essays())
        counts.append(computations.count)
    runs = len(batch_of_essays().by_like_length())
    assert runs == 3
    assert counts[1] - counts[0] <= 16 + 5 * runs
