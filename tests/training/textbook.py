"""The cards' training in plain PyTorch: one process, stock transformers, a whole padded batch at a time."""

import math
import re

import numpy as np
import torch
import torch.nn.functional as F
from transformers import get_linear_schedule_with_warmup

from benchmarks.reference import card_inputs, card_network
from evtcefr.training.loop.schedule import Schedule
from tests.training.fitting import LABELS, TEXTS


def train_plainly(case):
    """The weights and AdamW moments that `case` should end with."""
    recipe = case.recipe
    network, logits_of = card_network(case.model, recipe.task)
    parameters = {name: each for name, each in network.named_parameters() if "pooler" not in name}
    loss_of = _evt_loss if recipe.task == "evt" else _cefr_loss
    steps_per_epoch = math.ceil(len(TEXTS) / recipe.batch_size)
    total = steps_per_epoch * recipe.epochs

    depths = {name: _depth(name) for name in parameters}
    optimizer = torch.optim.AdamW(
        {
            "params": [each],
            "lr": recipe.learning_rate * recipe.layer_decay ** depths[name],
            "weight_decay": 0 if "bias" in name.split(".") or "LayerNorm" in name else recipe.weight_decay,
        }
        for name, each in parameters.items()
    )
    schedule = get_linear_schedule_with_warmup(optimizer, math.ceil(recipe.warmup_share * total), total)
    embed = network.base_model.get_input_embeddings()

    for step in range(total):
        head_only = step < steps_per_epoch * recipe.head_only_epochs
        if step == steps_per_epoch * recipe.head_only_epochs:
            optimizer.state.clear()
        for name, each in parameters.items():
            each.requires_grad_(depths[name] == 0 or not head_only)

        rows = Schedule(recipe, len(TEXTS)).rows(step)
        ids, mask = card_inputs(case.model, [TEXTS[row] for row in rows]).values()
        words = embed(ids)
        if not head_only:
            words.retain_grad()
        loss_of(logits_of(inputs_embeds=words, attention_mask=mask), LABELS[rows]).backward()
        if not head_only:
            shift = recipe.fgm_epsilon * words.grad / words.grad.flatten(1).norm(dim=1)[:, None, None]
            loss_of(logits_of(inputs_embeds=embed(ids) + shift, attention_mask=mask), LABELS[rows]).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), recipe.max_grad_norm or math.inf)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()

    moments = {
        moment: {name: optimizer.state[each][moment] for name, each in parameters.items()}
        for moment in ("exp_avg", "exp_avg_sq")
    }
    return {"weights": {name: each.detach() for name, each in parameters.items()}, **moments}


def errors_of(case):
    """For 16 bits: the relative errors of the weights' whole change, and of that change's size."""
    initial = dict(card_network(case.model, case.recipe.task)[0].named_parameters())
    found, expected = case.stored()["weights"], train_plainly(case)["weights"]
    names = [name for name in expected if not name.endswith(("key.bias", "attn.k.bias"))]
    ours, plain = (
        torch.cat([(each[name] - initial[name].detach()).flatten() for name in names])
        for each in (found, expected)
    )
    return float((ours - plain).norm() / plain.norm()), float(abs(ours.norm() / plain.norm() - 1))


def assert_follows_fp32(case):
    whole, size = errors_of(case)
    assert whole < {"fp16": 0.01, "bf16": 0.12}[case.recipe.precision]
    assert size < 0.005


def assert_same_training(found, expected):
    """The moments are compared too, since AdamW's steps would hide a gradient of the wrong size."""
    for kind, tensors in expected.items():
        assert found[kind].keys() == tensors.keys()
        for name, tensor in tensors.items():
            # AdamW blows up a gradient that is rounding noise: always a key's bias, which softmax ignores,
            # and by chance a rare weight, whose first gradient is as small as AdamW's ε.
            if name.endswith(("key.bias", "attn.k.bias")):
                continue
            errors = (found[kind][name] - tensor).abs()
            if kind == "weights":
                assert (errors <= 2e-5).float().mean() >= 0.999, (kind, name)
            else:
                assert errors.max() <= 2e-3 * tensor.abs().max(), (kind, name)


def _depth(name):
    if name.startswith(("dense.", "norm_head.", "classifier.")):
        return 0
    layer = re.search(r"\.layer\.(\d)\.", name)
    return 2 - int(layer[1]) if layer else 3


def _weights(counts):
    return torch.tensor([counts.sum() / (len(counts) * count) if count else 0 for count in counts]).float()


def _evt_loss(logits, labels):
    constructs = [0, 1, 2, 3, 5]
    y = F.one_hot(torch.tensor(labels), 6)[:, constructs]
    p = logits.sigmoid()
    q = (1.05 - p).clamp(max=1)
    weights = _weights(np.bincount(LABELS, minlength=6)[constructs])
    return -(y * weights * (1 - p) * p.log() + (1 - y) * (1 - q) ** 4 * q.log()).mean()


def _cefr_loss(logits, labels):
    y = torch.tensor(labels)
    cross_entropy = F.cross_entropy(logits, y, weight=_weights(np.bincount(LABELS, minlength=6)))
    return cross_entropy + 0.5 * F.mse_loss(logits.softmax(1) @ torch.arange(6.0), y.float())
