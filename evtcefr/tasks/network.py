"""What training and inference ask of a task's network and loss. Neither knows of distribution."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from evtcefr.encoders.batch import Batch
from evtcefr.encoders.packed import PackedEncoder
from evtcefr.encoders.pretrained import read_config
from evtcefr.encoders.tokens import Passages
from evtcefr.errors import UserError
from evtcefr.tasks.targets import Targets
from evtcefr.tasks.traits import Trait

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel

# Not cuDNN's, which PyTorch prefers on new GPUs. It plans anew for each shape, and batches have many shapes.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Loss(Protocol):
    """A frozen dataclass whose fields are the recipe's ``loss`` settings."""

    def __call__(
        self, logits: Tensor, targets: Targets, *, class_weights: Tensor, batch_targets: Targets
    ) -> Tensor:
        """These rows' part of the loss of a whole batch, so that the parts of any division add up to it.

        `logits` is (rows, outputs), and `class_weights` (outputs,). `batch_targets` are the whole batch's.
        """
        ...


class Network(nn.Module, ABC):
    """A pretrained encoder under a task's head. The head always computes in fp32."""

    loss_type: ClassVar[type[Loss]]
    reads_first_token: ClassVar[bool] = False
    """Whether the head reads that token's state alone, so that most of the last layer can be skipped."""

    passages: Passages | None = None
    """How a text is tidied and divided before it is tokenised. None reads it as it is."""
    traits: tuple[Trait, ...] = ()
    """What it scores beside the label."""
    checks: tuple[str, ...] = ()
    """The flags that it can raise."""
    packed: PackedEncoder | None = None
    """The padding-free forward pass, for an encoder that has one."""
    autocast: torch.dtype | None = None
    """The type in which the encoder multiplies while its weights stay in fp32 (mixed precision)."""

    @classmethod
    @abstractmethod
    def from_encoder(cls, name: str, *, dropout: float | None = None) -> "Network":
        """The pretrained encoder `name` under a new head. `dropout` replaces every dropout rate."""

    @classmethod
    @abstractmethod
    def from_config(cls, config: "PreTrainedConfig") -> "Network":
        """A network whose weights are yet to be loaded."""

    @classmethod
    def bare(cls, config: Any) -> "Network | None":
        """The same on a `BareEncoder`, which is quick to make and serves for inference alone; or None."""
        return None

    @classmethod
    def published_config(cls, folder: Path, weights: Mapping[str, Tensor]) -> "PreTrainedConfig":
        """The config of a checkpoint in the published model's layout."""
        return read_config(folder)

    @property
    @abstractmethod
    def encoder(self) -> "PreTrainedModel": ...

    @property
    def stored(self) -> nn.Module:
        """The module whose state dict has the published key names."""
        return self

    def layers(self) -> nn.ModuleList:
        """The encoder's layers, lowest first."""
        config = self.encoder.config
        for each in self.encoder.modules():
            if isinstance(each, nn.ModuleList) and len(each) == config.num_hidden_layers:
                return each
        raise UserError(f"A {config.model_type} encoder has no plain stack of layers. Choose another.")

    def keep_layers(self, count: int) -> None:
        """Drop the encoder's layers above the lowest `count`."""
        layers, least = self.layers(), getattr(self.encoder.config, "pooled_layers", 1)
        if not least <= count <= len(layers):
            raise UserError(f"layers must be from {least} to {len(layers)} for this encoder, and is {count}.")
        del layers[count:]
        self.encoder.config.num_hidden_layers = count
        self.repack()

    def token_limit(self) -> int | None:
        """How many positions the encoder has, if it says."""
        reserved = getattr(getattr(self.encoder, "embeddings", None), "padding_idx", -1) + 1
        positions = getattr(self.encoder.config, "max_position_embeddings", None)
        return None if positions is None else positions - reserved

    def output_layer(self, outputs: int) -> nn.Linear:
        """The layer that makes the logits, where that is a plain linear one."""
        *_, last = (module for module in self.modules() if isinstance(module, nn.Linear))
        if last.out_features != outputs or last.bias is None:
            kind = self.encoder.config.model_type
            raise UserError(
                f"The output layer of a {kind} encoder cannot be fitted by regression. Choose another."
            )
        return last

    def repack(self) -> None:
        """Let the packed forward pass find the encoder's linear layers again, after they were replaced."""
        if (earlier := self.packed) is not None:
            self.packed = PackedEncoder(self.encoder)
            self.packed.recompute = earlier.recompute

    @abstractmethod
    def forward(self, batch: Batch, words: Tensor) -> Tensor:
        """Logits (B, outputs) from word embeddings (T, H), which adversarial training may have moved."""

    def embed(self, batch: Batch) -> Tensor:
        return self.encoder.get_input_embeddings()(batch.ids)

    def logits(self, batch: Batch) -> Tensor:
        return self(batch, self.embed(batch))

    def readings(self, batch: Batch) -> Tensor:
        """(B, outputs + traits + checks): the logits, the traits' scores, and 1 for each raised flag."""
        return self.logits(batch)

    def keep_only_labels(self) -> None:
        """Drop the traits and checks, which hold only while the encoder stays as it is."""

    def features(self, batch: Batch, outputs: int) -> Tensor:
        """(B, F): what the `output_layer` is given."""
        given: list[Tensor] = []
        with self.output_layer(outputs).register_forward_pre_hook(lambda _, inputs: given.append(inputs[0])):
            self.logits(batch)
        return given[0].float()

    @staticmethod
    @abstractmethod
    def probabilities(logits: Tensor) -> Tensor: ...

    @contextmanager
    def mixed_precision(self, words: Tensor) -> Iterator[None]:
        """Where the encoder runs."""
        autocast = (
            nullcontext() if self.autocast is None else torch.autocast(words.device.type, self.autocast)
        )
        with autocast, sdpa_kernel(_ATTENTION_KERNELS):
            yield

    def recompute_activations(self) -> None:
        if self.packed is not None:
            self.packed.recompute = True
        else:
            self.encoder.gradient_checkpointing_enable({"use_reentrant": False})
