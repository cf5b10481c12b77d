"""`tiercel pull sam3` against a fake hub that, like the real one, wants an account with access."""

import json
from contextlib import closing

import pytest

from tests.hub.fake_hub import FakeHub, Reply

REVISION = "3c879f39826c281e95690f02c7821c4de09afae7"


@pytest.fixture
def gated(cache, sam3_weights, monkeypatch):
    def guard(request, reply):
        token = request.headers.get("authorization")
        if request.origin == hub.origin and token != "Bearer hf_granted":
            return Reply(403 if token else 401, {"X-Error-Code": "GatedRepo"})

    files = {path.name: path.read_bytes() for path in sam3_weights.iterdir()}
    with closing(FakeHub("facebook/sam3", REVISION, files)) as hub:
        hub.tamper = guard
        monkeypatch.setenv("HF_ENDPOINT", hub.origin)
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield hub


@pytest.mark.parametrize("token", [None, "hf_waiting"])
def test_without_access_it_says_how_to_get_it(tiercel, gated, token):
    said = tiercel("pull", "sam3", code=1, env={"HF_TOKEN": token}).stderr
    assert "sign in at https://huggingface.co/facebook/sam3 and ask for access" in said
    assert "set HF_TOKEN" in said and "SAM3_WEIGHTS_DIR" in said
    assert ("the token has no access" in said) == bool(token)
    assert len(gated.requests) == 1


def test_with_access_it_is_pulled_and_then_opens_offline(tiercel, gated, cache):
    done = tiercel("pull", "sam3", env={"HF_TOKEN": "hf_granted"})
    snapshot = cache.root / "models--facebook--sam3/snapshots" / REVISION
    assert done.stdout == f"{snapshot}\n" and "SAM License" in done.stderr
    assert {path.name: path.read_bytes() for path in snapshot.iterdir()} == gated.files
    info = json.loads(tiercel("info", "sam3", "--json", env={"HF_HUB_OFFLINE": 1}).stdout)
    assert info["weights"] == str(snapshot / "model.safetensors")
