"""The environment: where the cache is, and who gets the token."""

import shutil
import ssl
import subprocess

import pytest

from tests.conftest import Command
from tests.hub.bevdet_release import FILES, REPOSITORY, REVISION, Cache
from tests.hub.fake_hub import FakeHub, Reply


def tokens_seen(hub, origin):
    return {request.headers.get("authorization") for request in hub.requests if request.origin == origin}


@pytest.mark.parametrize(
    ("variables", "root"),
    [
        ({}, "home/.cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "xdg"}, "xdg/huggingface/hub"),
        ({"XDG_CACHE_HOME": "xdg", "HF_HOME": "a b"}, "a b/hub"),
        ({"HF_HOME": "a", "HUGGINGFACE_HUB_CACHE": "old"}, "old"),
        ({"HF_HOME": "a", "HUGGINGFACE_HUB_CACHE": "old", "HF_HUB_CACHE": "new"}, "new"),
        ({"HF_HOME": "~/models"}, "home/models/hub"),
    ],
)
def test_the_cache_is_where_the_variables_say(tiercel, hub, tmp_path, variables, root):
    bare = {"HOME": tmp_path / "home", "HF_HOME": None, "XDG_CACHE_HOME": None}
    tiercel("pull", "bevdet", env=bare | variables, cwd=tmp_path)
    assert Cache(tmp_path / root).contents() == FILES


@pytest.mark.parametrize("value", ["1", "true", "ON", "Yes"])
def test_offline_makes_no_request(tiercel, hub, value):
    assert "HF_HUB_OFFLINE is set" in tiercel("pull", "bevdet", code=1, env={"HF_HUB_OFFLINE": value}).stderr
    assert hub.requests == []


def test_offline_switched_off_downloads(tiercel, hub, cache):
    tiercel("pull", "bevdet", env={"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": hub.origin + "/"})
    assert cache.contents() == FILES
    assert hub.requests[0].path.startswith(hub.prefix)


def test_the_token_goes_to_the_hub_and_not_to_the_storage(tiercel, hub):
    tiercel("pull", "bevdet", env={"HF_TOKEN": "hf_abc"})
    assert tokens_seen(hub, hub.origin) == {"Bearer hf_abc"}
    assert tokens_seen(hub, hub.storage) == {None}


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({}, "Bearer hf_stored"),
        ({"HF_TOKEN": "hf_given"}, "Bearer hf_given"),
        ({"HF_TOKEN_PATH": "other"}, "Bearer hf_other"),
        ({"HF_TOKEN_PATH": "absent"}, None),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_which_token_is_sent(tiercel, hub, cache, tmp_path, variables, sent):
    cache.root.mkdir(parents=True)
    (cache.root.parent / "token").write_text("hf_stored\n")
    (tmp_path / "other").write_text(" hf_other\r\n")
    tiercel("pull", "bevdet", env=variables, cwd=tmp_path)
    assert tokens_seen(hub, hub.origin) == {sent}


def test_a_renamed_repository_keeps_the_token(tiercel, hub, cache):
    def tamper(request, reply):
        if request.path.startswith(hub.prefix):
            return Reply(307, {"Location": "/renamed" + request.path})

    hub.tamper = tamper
    tiercel("pull", "bevdet", env={"HF_TOKEN": "hf_abc"})
    assert tokens_seen(hub, hub.origin) == {"Bearer hf_abc"}
    assert cache.contents() == FILES


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HF_TOKEN", "hf_private\r\nX-Injected: 1"),
        ("HF_TOKEN", "hf_private" * 200),
        ("HF_ENDPOINT", "file:///private"),
        ("HF_ENDPOINT", "http://"),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "soon"),
    ],
    ids=["line break", "long token", "file", "no host", "timeout"],
)
def test_a_bad_variable_is_named_and_not_quoted(tiercel, hub, variable, value):
    message = tiercel("pull", "bevdet", code=2, env={variable: value}).stderr
    assert variable in message
    assert "private" not in message
    assert hub.requests == []


@pytest.mark.parametrize(("token", "advice"), [(None, "set HF_TOKEN"), ("hf_abc", "token has no access")])
def test_a_gated_model_says_what_to_do(tiercel, hub, token, advice):
    hub.tamper = lambda request, reply: Reply(401, {"X-Error-Code": "GatedRepo"})
    assert advice in tiercel("pull", "bevdet", code=1, env={"HF_TOKEN": token}).stderr
    assert len(hub.requests) == 1


def test_a_redirect_loop_ends(tiercel, hub):
    hub.tamper = lambda request, reply: Reply(302, {"Location": request.path})
    assert "redirects more than 10 times" in tiercel("pull", "bevdet", code=1).stderr


def test_a_redirect_cannot_read_a_local_file(tiercel, hub, tmp_path):
    (tmp_path / "local").write_text("private")
    hub.tamper = lambda request, reply: reply.headers.update(Location=(tmp_path / "local").as_uri())
    assert "not http or https" in tiercel("pull", "bevdet", code=1).stderr


@pytest.fixture
def secure_hub(hub, tmp_path, monkeypatch):
    """Its certificate is tmp_path/cert.pem. Its storage is not encrypted."""
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
    names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(make.split() + names, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    secure = FakeHub(REPOSITORY, REVISION, FILES, tls)
    monkeypatch.setenv("HF_ENDPOINT", secure.origin)
    yield secure
    secure.close()


def test_https_needs_a_trusted_certificate(tiercel, secure_hub, cache, tmp_path):
    secure_hub.files = dict.fromkeys(FILES, b"small, so that the hub serves it")
    assert "certificate" in tiercel("pull", "bevdet", code=1).stderr
    assert secure_hub.requests == []
    tiercel("pull", "bevdet", env={"SSL_CERT_FILE": tmp_path / "cert.pem"})
    assert cache.contents() == secure_hub.files


@pytest.fixture
def bundling(tiercel, secure_hub, tmp_path, monkeypatch):
    """A command that is installed with the hub's certificate, as a wheel's is with Mozilla's."""
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    secure_hub.files = dict.fromkeys(FILES, b"small, so that the hub serves it")
    (tmp_path / "share/tiercel").mkdir(parents=True)
    shutil.copy(tmp_path / "cert.pem", tmp_path / "share/tiercel/cacert.pem")
    return Command(shutil.copy(tiercel, tmp_path))


def test_bundled_certificates_do_not_add_to_the_systems(bundling, secure_hub):
    assert "certificate" in bundling("pull", "bevdet", code=1).stderr
    assert secure_hub.requests == []


def test_bundled_certificates_serve_a_system_that_has_none(bundling, secure_hub, cache, tmp_path):
    bare = ["--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none /etc/ssl/certs && exec "$@"', "sh"]
    if subprocess.run(["env", "unshare", *bare, "true"], capture_output=True).returncode:
        pytest.skip("hiding the system's certificates needs a mount namespace")
    pull = [*bare, bundling, "pull", "bevdet"]
    Command("unshare")(*pull, code=1, env={"SSL_CERT_FILE": tmp_path / "missing.pem"})  # The user's choice prevails.
    assert secure_hub.requests == []
    Command("unshare")(*pull)
    assert cache.contents() == secure_hub.files


def test_https_is_not_left_for_http(tiercel, secure_hub, tmp_path):
    assert "not https" in tiercel("pull", "bevdet", code=1, env={"SSL_CERT_FILE": tmp_path / "cert.pem"}).stderr
    assert secure_hub.downloads == []
