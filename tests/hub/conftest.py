import pytest

from tests.hub.bevdet_release import FILES, REPOSITORY, REVISION, Cache
from tests.hub.fake_hub import FakeHub


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    return Cache(tmp_path / "hf/hub")


@pytest.fixture
def hub(cache, monkeypatch):
    """A fake hub, which the environment points at."""
    hub = FakeHub(REPOSITORY, REVISION, FILES)
    monkeypatch.setenv("HF_ENDPOINT", hub.origin)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    yield hub
    hub.close()
