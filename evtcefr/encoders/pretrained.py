"""Encoders and tokenizers from transformers: strictly, quietly, and never with remote code.

Each function imports transformers itself, since inference mostly goes without it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from evtcefr.errors import UserError

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast


def read_config(name: str | Path, *, dropout: float | None = None, **settings: Any) -> PreTrainedConfig:
    from transformers import AutoConfig

    with _loading("the encoder", name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False, **settings)
    return with_dropout(config, dropout)


def with_dropout(config: PreTrainedConfig, dropout: float | None) -> PreTrainedConfig:
    """`config`, with every dropout rate replaced unless `dropout` is None."""
    if dropout is not None:
        config.update({key: dropout for key in config.to_dict() if "dropout" in key})
    return config


def read_encoder(name: str, config: PreTrainedConfig, auto_class: str = "AutoModel") -> PreTrainedModel:
    """`auto_class` with the weights of `name`, of which only a head's may be missing or of another size."""
    import transformers

    with _loading("the encoder", name):
        model, report = getattr(transformers, auto_class).from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
    prefix = "" if model.base_model is model else f"{model.base_model_prefix}."
    new = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    missing = sorted(key for key in new if key.startswith(prefix) and "pooler" not in key)
    if missing:
        raise UserError(
            f"{name} is not a pretrained encoder: it lacks {len(missing)} of an encoder's weights, such as "
            f"{missing[0]}. Name a Hub id, or a folder that transformers saved."
        )
    return model


def empty_encoder(config: PreTrainedConfig, auto_class: str = "AutoModel") -> PreTrainedModel:
    """`auto_class` with weights that are yet to be loaded."""
    import transformers
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return getattr(transformers, auto_class).from_config(
            config, dtype=torch.float32, trust_remote_code=False
        )


def read_tokenizer(name: str | Path, config: PreTrainedConfig) -> PreTrainedTokenizerFast:
    from transformers import AutoTokenizer

    with _loading("the tokenizer of", name):
        tokenizer: Any = AutoTokenizer.from_pretrained(name, config=config, trust_remote_code=False)
    # Given no vocabulary file, transformers makes a tokenizer that knows the special tokens alone.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise UserError(f"{name} has no usable tokenizer. Put its tokenizer.json beside the weights.")
    return tokenizer


@contextmanager
def _loading(what: str, name: str | Path) -> Iterator[None]:
    import httpx2
    from transformers.utils import logging as transformers_logging

    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    # This hides transformers' own bars. The Hub still shows one for a download.
    hook = transformers_logging.set_tqdm_hook(
        lambda make, args, kwargs: make(*args, **{**kwargs, "disable": True})
    )
    try:
        yield
    except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:  # the last two, from a download
        raise UserError(
            f"Cannot load {what} {name}: {(str(error).strip() or repr(error)).splitlines()[0]} "
            "Check the name and the network, or name a folder that holds a copy."
        ) from error
    finally:
        transformers_logging.set_verbosity(verbosity)
        transformers_logging.set_tqdm_hook(hook)
