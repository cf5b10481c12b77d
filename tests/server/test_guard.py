"""The token, and what keeps other sites' pages away."""

import pytest

from tests.server.serving import inline

TOKEN = "s3cret-token"
PUBLIC = {"/health", "/v2/health/live", "/v2/health/ready"}


def test_a_token_guards_all_but_health_and_the_page(start, frame):
    right = {"Authorization": f"Bearer {TOKEN}"}
    with start(env={"TIERCEL_TOKEN": TOKEN}) as server:
        for path, operations in server.ask("/openapi.json", headers=right)["paths"].items():
            reply = server.request(path.format(model="bevdet"), b"{}" if "post" in operations else None)
            assert reply.status == (200 if path in PUBLIC else 401), path
        assert server.request("/").status == 200
        for wrong in ("Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN):
            reply = server.request("/predict", inline(frame()), {"Authorization": wrong})
            assert reply.error(401).startswith("Authorization:") and reply.headers["WWW-Authenticate"] == "Bearer"
        behind_a_proxy = {"Authorization": f"bearer {TOKEN}", "Host": "models.example"}
        assert server.predict(inline(frame()), headers=behind_a_proxy)["meta"]["stream"]["frame"] == 0
        assert TOKEN not in server.messages and "warning" not in server.messages


@pytest.mark.parametrize("token", ["", "two words", "line\n"])
def test_a_token_that_is_a_mistake_is_refused(tiercel, token):
    assert "TIERCEL_TOKEN must be" in tiercel("serve", "bevdet", env={"TIERCEL_TOKEN": token}, code=2).stderr


def test_loopback_is_the_default_and_more_brings_a_warning(server, start):
    assert server.url.startswith("http://127.0.0.1:") and "anyone" not in server.messages
    for env, warned in [({}, True), ({"TIERCEL_TOKEN": TOKEN}, False)]:
        with start("--host", "0.0.0.0", env=env) as exposed:
            assert ("warning: anyone who can reach" in exposed.messages) == warned


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "site.example:1", "Origin": "http://site.example:1", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "127.0.0.1.site.example"}, 403),
        ({"Host": "localhost.site.example"}, 403),
    ],
)
def test_another_sites_page_can_neither_read_nor_run(server, frame, headers, status):
    before = server.metric("tiercel_frames_total")
    replies = [server.request("/info", headers=headers), server.request("/predict", inline(frame()), headers)]
    assert [reply.status for reply in replies] == [status, status]
    assert server.metric("tiercel_frames_total") - before == (status == 200)
    assert all("Access-Control-Allow-Origin" not in reply.headers for reply in replies)


def test_the_page_is_built_in_and_has_a_policy(server):
    reply = server.request("/", headers={"Sec-Fetch-Site": "cross-site"})  # as after a link
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8" and b"page/page.js" in reply.body
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert server.request("/%3Cb%3E").headers["X-Content-Type-Options"] == "nosniff"
