"""What is fetched from the Hugging Face Hub: a whole model, or the encoder that a ready model builds on."""

import errno
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evtcefr.errors import UserError
from evtcefr.storage.locations import Location, locate

log = logging.getLogger(__name__)

# The Hub's client lets through whatever its HTTP library, its Xet library or a proxy's settings raise.
_FAILURES = Exception
_BESIDE_THE_WEIGHTS = ["*.json", "vocab.txt", "merges.txt", "*.model", "*_hashes.parquet"]


@dataclass(frozen=True)
class BaseEncoder:
    """A pretrained encoder on the Hub, pinned so that the same update always makes the same model."""

    hub_id: str
    revision: str
    """A commit. Once its files are in the cache, no network is needed."""
    files: Mapping[str, str]
    """The SHA-256 of its config, its weights and its tokenizer's files."""

    def fetch(self) -> Path:
        """Its folder in the Hugging Face cache. What is missing is downloaded, with a progress bar."""
        from huggingface_hub import constants

        if self.is_downloaded():
            return self._cached()
        from huggingface_hub import hf_hub_download

        log.info("Downloading the encoder %s. This is needed only once.", self.hub_id)
        try:
            paths = [hf_hub_download(self.hub_id, name, revision=self.revision) for name in self.files]
        except _FAILURES as error:
            raise UserError(
                f"This model needs the encoder {self.hub_id}, which is not on this machine, and the Hugging "
                f"Face Hub {_cause(error)}. On a machine that is online, run\n"
                f"  hf download {self.hub_id} {' '.join(self.files)} --revision {self.revision} "
                "--cache-dir hub\n"
                f"and copy what the folder hub holds into {constants.HF_HUB_CACHE}."
            ) from error
        return Path(paths[0]).parent

    def is_downloaded(self) -> bool:
        return all((self._cached() / name).is_file() for name in self.files)

    def _cached(self) -> Path:
        """By the cache's documented layout, since the Hub's client is slow to import."""
        from huggingface_hub import constants

        repository = f"models--{self.hub_id.replace('/', '--')}"
        return Path(constants.HF_HUB_CACHE, repository, "snapshots", self.revision)


MINILM = BaseEncoder(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    {
        "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        "tokenizer_config.json": "acb92769e8195aabd29b7b2137a9e6d6e25c476a4f15aa4355c233426c61576b",
    },
)
"""The encoder of `similar`, and of `evt-fast`."""

MPNET = BaseEncoder(
    "sentence-transformers/all-mpnet-base-v2",
    "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    {
        "config.json": "d46a3e04ded82bba22528424480697d394eeda6a27484e08c5bb2bdf5906cfa0",
        "model.safetensors": "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
        "tokenizer.json": "b8be2c30ba5dd723a6d5ee26d013da103d5408d92ddcb23747622f9e48f1d842",
        "tokenizer_config.json": "67f2ff7e223518e729869bb3a70f0caf8368fe549383fc11cfe2dfb42fffc268",
    },
)
"""The encoder of `codebook`, and of `evt`."""


def download_model(hub_id: str, weight_files: Sequence[str]) -> Location:
    """A repository often holds the same weights twice, so only the first of `weight_files` is fetched."""
    from huggingface_hub import snapshot_download

    try:
        for weights in weight_files:
            folder = locate(snapshot_download(hub_id, allow_patterns=[*_BESIDE_THE_WEIGHTS, weights]))
            if (folder / weights).exists():
                break
    except _FAILURES as error:
        raise UserError(
            f"{hub_id} is not a folder here, and the Hugging Face Hub {_cause(error)}. Check the name; for a "
            "private or gated model, set HF_TOKEN. Or download the repository elsewhere and name its folder."
        ) from error
    return folder


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if response is not None:
        return f"refused it (HTTP {response.status_code})"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return f"sent what could not be saved ({error.strerror})"
    # The error's own words may hold a proxy's password.
    return f"could not be reached, or the download broke off ({type(error).__name__})"
