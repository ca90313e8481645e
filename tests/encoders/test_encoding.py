import numpy as np
import pyarrow as pa
import pytest
import torch

from evtcefr.encoders.attention import PaddedAttention, dropout
from evtcefr.encoders.batch import Batch


def batch_of(lengths):
    return Batch.of(pa.array([list(range(length)) for length in lengths], pa.large_list(pa.int32())))


@pytest.mark.parametrize("seed", range(5))
def test_runs_of_like_length_hold_every_sequence_in_order(seed):
    lengths = np.random.default_rng(seed).integers(2, 300, size=20)
    for order in (lengths, np.sort(lengths)[::-1]):
        runs = batch_of(order).by_like_length()
        assert [size for run in runs for size in run.sizes] == [*order]
        for run in runs:
            for name in ("ids", "sequence", "position", "starts", "lengths"):
                assert torch.equal(getattr(run, name), getattr(batch_of(run.sizes), name))
    assert sum(len(run) * run.longest for run in runs) < 1.2 * lengths.sum()


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    x = torch.ones(501, 403, requires_grad=True)
    found = dropout(x, rate)
    dropped = (found == 0).flatten().double()
    assert [dropped[k::4].mean() for k in range(4)] == pytest.approx([rate] * 4, abs=0.01)
    assert (dropped[1:] * dropped[:-1]).mean() == pytest.approx(rate**2, abs=0.005)
    assert found.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    found.sum().backward()
    assert torch.equal(x.grad, found)


@pytest.mark.parametrize("first_only", [False, True])
def test_attention_with_a_vanishing_dropout_is_pytorchs(first_only):
    torch.manual_seed(0)
    batch, qkv, bias = batch_of([5, 3]), torch.randn(8, 24), torch.randn(2, 2, 5, 5)
    found, expected = (
        PaddedAttention(batch, heads=2, dtype=qkv.dtype, rate=rate, bias=lambda _: bias)(
            qkv, first_only=first_only
        )
        for rate in (1e-9, 0)
    )
    torch.testing.assert_close(found, expected)
