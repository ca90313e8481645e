from math import exp, log

import pytest
import torch
import torch.nn.functional as F

from evtcefr.tasks.cefr.loss import JointLoss
from evtcefr.tasks.evt.loss import AsymmetricLoss
from evtcefr.tasks.targets import Targets


def one_hot(outputs, count):
    """-1 stands for the none-of-these label."""
    return Targets((torch.as_tensor(outputs)[:, None] == torch.arange(count)).float())


def value_and_gradient(loss, logits, targets, weights):
    logits, targets = (
        torch.tensor(logits, dtype=torch.float64, requires_grad=True),
        Targets(one_hot(targets, len(weights)).shares.double()),
    )
    value = loss(logits, targets, class_weights=torch.tensor(weights).double(), batch_targets=targets)
    value.backward()
    return value.item(), logits.grad


def logit(p):
    return log(p / (1 - p))


def test_asymmetric_loss_and_gradient_match_a_worked_example():
    # One row, whose construct is the first and weighs 2. The last p is under the margin, so it costs nothing.
    p = [0.8, 0.55, 0.25, 0.15, 0.04]
    value, gradient = value_and_gradient(
        AsymmetricLoss(), [[logit(each) for each in p]], [0], [2, 1, 1, 1, 1]
    )

    costs = [-2 * 0.2 * log(0.8), -(0.5**4) * log(0.5), -(0.2**4) * log(0.8), -(0.1**4) * log(0.9), 0]
    assert value == pytest.approx(sum(costs) / 5)
    assert value == pytest.approx(0.0265893, abs=1e-7)
    # d/dp, through the focusing factor too, and then dp/dlogit = p (1 − p).
    slopes = [
        2 * (log(0.8) - 0.2 / 0.8),
        *(-4 * m**3 * log(1 - m) + m**4 / (1 - m) for m in (0.5, 0.2, 0.1)),
        0,
    ]
    expected = [slope * each * (1 - each) / 5 for slope, each in zip(slopes, p, strict=True)]
    assert gradient[0].tolist() == pytest.approx(expected)


def test_an_other_row_has_five_negative_targets():
    value, gradient = value_and_gradient(AsymmetricLoss(), [[logit(0.55)] * 5], [-1], [3] * 5)
    assert value == pytest.approx(-(0.5**4) * log(0.5))
    assert (gradient > 0).all()


def test_asymmetric_loss_floors_its_logarithm():
    value, gradient = value_and_gradient(AsymmetricLoss(), [[-40.0] * 5], [0], [1] * 5)
    assert value == pytest.approx(-log(1e-8) / 5)
    assert gradient.isfinite().all()


def test_joint_loss_and_gradient_match_a_worked_example():
    p = [[0.1, 0.4, 0.2, 0.1, 0.1, 0.1], [0.5, 0.1, 0.1, 0.1, 0.1, 0.1]]  # expected levels 2.0 and 1.5
    logits = [[log(each) for each in row] for row in p]
    value, gradient = value_and_gradient(JointLoss(), logits, [1, 4], [1, 1, 1, 1, 3, 1])

    assert value == pytest.approx((-log(0.4) - 3 * log(0.1)) / 4 + 0.5 * (1**2 + 2.5**2) / 2)
    for row, (target, weight, level) in enumerate([(1, 1, 2.0), (4, 3, 1.5)]):
        expected = [
            weight / 4 * (each - (i == target)) + 0.5 * (level - target) * each * (i - level)
            for i, each in enumerate(p[row])
        ]
        assert gradient[row].tolist() == pytest.approx(expected)


def test_joint_loss_without_its_ordinal_part_is_pytorchs_weighted_mean():
    generator = torch.Generator().manual_seed(0)
    logits, weights = torch.randn(9, 6, generator=generator), torch.rand(6, generator=generator)
    targets = torch.randint(6, (9,), generator=generator)
    ours = JointLoss(ordinal_weight=0)(
        logits, one_hot(targets, 6), class_weights=weights, batch_targets=one_hot(targets, 6)
    )
    torch.testing.assert_close(ours, F.cross_entropy(logits, targets, weight=weights))


@pytest.mark.parametrize(("loss", "outputs", "lowest"), [(AsymmetricLoss(), 5, -1), (JointLoss(), 6, 0)])
@pytest.mark.parametrize("seed", range(5))
def test_the_parts_of_any_division_add_up_to_the_batchs_loss(loss, outputs, lowest, seed):
    generator = torch.Generator().manual_seed(seed)
    logits = exp(1) * torch.randn(13, outputs, generator=generator)
    targets = one_hot(torch.randint(lowest, outputs, (13,), generator=generator), outputs)
    options = {"class_weights": torch.rand(outputs, generator=generator), "batch_targets": targets}
    parts = [rows.numpy() for rows in torch.randperm(13, generator=generator).split(seed + 1)]
    total = sum(loss(logits[rows], targets[rows], **options) for rows in parts)
    torch.testing.assert_close(total, loss(logits, targets, **options))


def test_a_soft_label_costs_the_mean_of_its_labels():
    logits, weights = torch.randn(1, 6, generator=torch.Generator().manual_seed(0)), torch.ones(6)
    first, second = one_hot([1], 6), one_hot([2], 6)
    for loss in (AsymmetricLoss(), JointLoss(ordinal_weight=0)):
        soft, *hard = (
            loss(logits, each, class_weights=weights, batch_targets=each)
            for each in (Targets((first.shares + second.shares) / 2), first, second)
        )
        torch.testing.assert_close(soft, sum(hard) / 2)
