"""Encoders and tokenizers from transformers: strictly, quietly, and never with remote code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast
from transformers.utils import logging as transformers_logging

from evtcefr.errors import UserError


def read_config(name: str | Path, *, dropout: float | None = None, **settings: Any) -> PreTrainedConfig:
    with _loading("the encoder", name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False, **settings)
    return with_dropout(config, dropout)


def with_dropout(config: PreTrainedConfig, dropout: float | None) -> PreTrainedConfig:
    """`config`, with every dropout rate replaced unless `dropout` is None."""
    if dropout is not None:
        config.update({key: dropout for key in config.to_dict() if "dropout" in key})
    return config


def read_encoder(auto_class: Any, name: str, config: PreTrainedConfig) -> PreTrainedModel:
    """`auto_class` with the weights of `name`, of which only a head's may be missing or of another size."""
    with _loading("the encoder", name):
        model, report = auto_class.from_pretrained(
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


def read_tokenizer(name: str | Path, config: PreTrainedConfig) -> PreTrainedTokenizerFast:
    with _loading("the tokenizer of", name):
        tokenizer: Any = AutoTokenizer.from_pretrained(name, config=config, trust_remote_code=False)
    # Given no vocabulary file, transformers makes a tokenizer that knows the special tokens alone.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise UserError(f"{name} has no usable tokenizer. Put its tokenizer.json beside the weights.")
    return tokenizer


@contextmanager
def _loading(what: str, name: str | Path) -> Iterator[None]:
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    # This hides transformers' own bars. The Hub still shows one for a download.
    hook = transformers_logging.set_tqdm_hook(
        lambda make, args, kwargs: make(*args, **{**kwargs, "disable": True})
    )
    try:
        yield
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load {what} {name}: {str(error).strip().splitlines()[0]} "
            "Check the name and the network, or name a folder that holds a copy."
        ) from error
    finally:
        transformers_logging.set_verbosity(verbosity)
        transformers_logging.set_tqdm_hook(hook)
