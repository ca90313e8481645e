import pytest

from evtcefr.model_store.hub import MINILM, BaseEncoder
from evtcefr.model_store.model_info import digests_of
from evtcefr.storage.locations import locate
from tests import tiny


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codebook")
    tiny.put_in_hub_cache(tiny.encoder(folder / "encoder", "mpnet", width=64), "tiny/encoder", folder / "hub")
    return folder / "encoder"


@pytest.fixture
def tiny_mpnet(encoder, monkeypatch):
    """`codebook` builds on the tiny encoder, which it finds in a Hub cache as it would the real one."""
    files = digests_of(locate(encoder / name) for name in MINILM.files)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(encoder.parent / "hub"))
    monkeypatch.setattr("evtcefr.model_store.hub.MPNET", BaseEncoder("tiny/encoder", "0" * 40, files))
