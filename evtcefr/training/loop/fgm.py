"""The fast gradient method (Miyato, Dai and Goodfellow 2017)."""

from torch import Tensor

from evtcefr.encoders.batch import Batch


def adversarial_shift(gradient: Tensor, batch: Batch, *, epsilon: float) -> Tensor:
    """A step of length `epsilon` up the loss, for each text's word embeddings (T, H).

    Each text is normalised by itself, so its shift depends neither on its batch nor on a loss scale. A text
    whose gradient is zero, or overflowed in fp16, stays where it is.
    """
    gradient = gradient.float()
    # Dividing by the largest entry first keeps the squares of a well-fitted text's gradient from vanishing.
    largest = batch.pad(gradient.abs()).amax(dim=(1, 2))
    gradient = gradient / largest[batch.sequence, None]
    norms = batch.sum(gradient.square().sum(dim=1, keepdim=True)).sqrt()
    return (epsilon * gradient / norms[batch.sequence]).nan_to_num(nan=0.0)
