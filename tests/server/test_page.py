"""The page, in headless Chromium."""

import base64
import http.server
import json
import shutil
import threading

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.models.meteor.runs import WEIGHTS as METEOR
from tests.server.serving import PATIENCE_S, inline, load, serve, wait_until

pytestmark = pytest.mark.full

MARKUP = "<img id=made src=x onerror=document.title=1></p><b>bold"
SAMPLE = ROOT / "demo/drive/000.json"


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get_log("browser")
        browser.get(url)
        self.settle()

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def settle(self):
        wait_until(lambda: self["main"].get_attribute("aria-busy") == "false")

    def click(self, selector):
        self[selector].click()
        self.settle()

    def type(self, selector, text):
        self[selector].clear()
        self[selector].send_keys(text)
        self.settle()

    def drop(self, *paths):
        """WebDriver cannot drag from the desktop, so the files come from an input that the page does not know."""
        run = self.browser.execute_script
        source = run(
            "return document.body.appendChild(Object.assign(document.createElement('input'), arguments[0]))",
            {"type": "file", "multiple": True},
        )
        source.send_keys("\n".join(map(str, paths)))
        run(
            """const dataTransfer = new DataTransfer();
               for (const file of arguments[0].files) dataTransfer.items.add(file);
               arguments[0].remove();
               document.body.dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true, cancelable: true}));""",
            source,
        )
        self.settle()

    @property
    def result(self):
        assert not self["#error"].is_displayed(), self["#error"].text
        wait_until(lambda: self["#picture"].get_property("complete"))
        assert self["#picture"].is_displayed() and self["#picture"].get_property("naturalWidth") > 500
        return json.loads(self["#json"].get_property("textContent"))

    def assert_shows_as_text(self, selector, text):
        assert text in self[selector].text
        assert self.browser.find_elements("css selector", "#made, b") == [] and self.browser.title == "Tiercel"


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    flags = ["--headless", "--no-sandbox", "--window-size=1600,1000", "--disable-background-networking"]
    for flag in [*flags, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.set_script_timeout(PATIENCE_S)
        yield browser


@pytest.fixture(scope="module")
def models(tiercel, tracker_weights):
    weights = {"bevdet": "demo", "meteor": METEOR, "sam3": tracker_weights}
    with serve(tiercel, *weights, *(f"--set={name}.weights={path}" for name, path in weights.items())) as server:
        yield server


@pytest.fixture
def page(browser, models):
    return Page(browser, models.url)


def detections_after_reset(server, path):
    frame = inline(path)
    return server.predict(frame | {"stream": frame["stream"] | {"reset": True}})["detections"]


def test_the_sample_its_timings_and_a_threshold(page, models):
    wanted = detections_after_reset(models, SAMPLE)
    page.click("#sample")
    assert page.result["detections"] == wanted
    shown = dict(line.split() for line in page["#timings tbody"].text.splitlines())
    assert {name: float(ms) for name, ms in shown.items()} == pytest.approx(page.result["timing_ms"], abs=0.051)
    picture = page["#picture"].get_property("src")

    page["[name=score_threshold]"].send_keys("\ue00e" * 4)  # Page Up moves it by a tenth.
    page.settle()
    kept = [box for box in wanted if box["score"] >= 0.6]
    assert page.result["detections"] == kept and 0 < len(kept) < len(wanted)
    assert page["#picture"].get_property("src") != picture
    assert page.browser.get_log("browser") == []


def test_a_frame_and_its_images_in_two_drops(page, models):
    path = SAMPLE.with_name("005.json")
    page.drop(path)
    assert "005_CAM_FRONT.jpg" in page["#error"].text
    page.drop(*(path.parent / image for image in load(path)[0]["images"].values()))
    assert page.result["detections"] == detections_after_reset(models, path)


def test_a_frame_with_a_list_of_images_and_one_whose_images_share_a_name(page, models, tmp_path):
    frame = json.loads(SAMPLE.read_text())
    listed = [{"camera": camera, "image": image} for camera, image in frame["images"].items()]
    (tmp_path / "listed.json").write_text(json.dumps(frame | {"images": listed}))
    page.drop(tmp_path / "listed.json", *(SAMPLE.parent / image for image in frame["images"].values()))
    assert page.result["detections"] == detections_after_reset(models, SAMPLE)
    (tmp_path / "alike.json").write_text(json.dumps(frame | {"images": {c: f"{c}/000.jpg" for c in frame["images"]}}))
    page.drop(tmp_path / "alike.json")
    assert "Several images are named 000.jpg" in page["#error"].text


def test_meteors_sample(page):
    page.click("#model option:nth-child(2)")
    page.click("#sample")
    assert len(page.result["trajectory"]) == 6


def test_markup_in_a_stream_id_or_an_error_stays_text(page, tmp_path):
    page.type("#stream", MARKUP)
    page.click("#sample")
    assert page.result["meta"]["stream"]["id"] == MARKUP
    page.assert_shows_as_text("#summary", MARKUP)
    (tmp_path / "frame.json").write_text(json.dumps({MARKUP: 1}))
    page["#files"].send_keys(str(tmp_path / "frame.json"))
    wait_until(page["#error"].is_displayed)
    page.assert_shows_as_text("#error", f"unknown key '{MARKUP}'")


def test_markup_in_a_prompt_stays_text(page):
    page.click("#model option:nth-child(3)")
    page.click("#sample")
    assert [answer["prompt"] for answer in page.result["results"]] == ["car"]
    markup = "<b id=made>car"  # A prompt has few tokens.
    page.type("#prompts", f"cone, {markup}")
    page.drop(SAMPLE.parent / "images/003_CAM_BACK.jpg")
    assert [answer["prompt"] for answer in page.result["results"]] == ["cone", markup]
    page.assert_shows_as_text("#summary", markup)


def test_a_click_adds_to_a_mask_and_a_shift_click_takes_away(page, models, clip):
    from selenium.webdriver import ActionChains, Keys

    def click(x, y, shift=False):
        """At this pixel of the image, which is 130x70, and lies 6 pixels within its picture at a height of 876."""
        picture = page["#picture"]
        zoom = picture.size["width"] / picture.get_property("naturalWidth")
        offsets = [(6 + at * 876 / 70) * zoom - picture.size[side] / 2 for at, side in ((x, "width"), (y, "height"))]
        actions = ActionChains(page.browser).move_to_element_with_offset(picture, *map(round, offsets))
        (actions.key_down(Keys.SHIFT).click().key_up(Keys.SHIFT) if shift else actions.click()).perform()
        page.settle()

    def assert_shows(*prompts):
        sent = page.browser.execute_async_script("window.sent.text().then(arguments[0])")
        clicked = json.loads(sent)["prompts"]
        assert [each["point_labels"] for each in clicked] == [labels for _, labels in prompts]
        for each, (points, _) in zip(clicked, prompts, strict=True):
            np.testing.assert_allclose(each["points"], points, atol=0.3)
        frame = {"image": base64.b64encode(clip[0].read_bytes()).decode(), "prompts": clicked}
        assert page.result["meta"]["cached"]["image"]
        assert page.result["results"] == models.predict(frame, "sam3")["results"]

    page.click("#model option:nth-child(3)")
    page.drop(clip[0])
    phrases = page.result["results"]
    page.browser.execute_script(
        "const send = fetch; fetch = (url, options) => (window.sent = options.body.get('frame'), send(url, options));"
    )
    click(40, 30)
    assert_shows(([[40, 30]], [1]))
    click(120, 8, shift=True)
    assert_shows(([[40, 30], [120, 8]], [1, 0]))
    page.click("#next-object")
    click(5, 60)
    assert_shows(([[40, 30], [120, 8]], [1, 0]), ([[5, 60]], [1]))
    page.click("#undo-click")
    assert_shows(([[40, 30], [120, 8]], [1, 0]))
    page.click("#clear-clicks")
    assert page.result["results"] == phrases
    assert page.browser.get_log("browser") == []


def test_the_page_asks_for_the_token(browser, start):
    with start(env={"TIERCEL_TOKEN": "s3cret"}) as server:
        page = Page(browser, server.url)
        page.type("#token", "wrong\n")
        assert "not the server's token" in page["#error"].text and not page["#sample"].is_displayed()
        page.type("#token", "s3cret\n")
        page.click("#sample")
        assert page.result["meta"]["model"] == "bevdet"


class BlankPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_sites_page_cannot_run_a_frame(browser, start, frame):
    with start() as server, http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{site.server_port}/")
        post = """const [url, body, done] = arguments;
                  fetch(url, {method: 'POST', mode: 'no-cors', body}).catch(() => 0).then(() => done());"""
        browser.execute_async_script(post, f"{server.url}/predict", json.dumps(inline(frame())))
        site.shutdown()
        assert server.metric('tiercel_responses_total{code="403"}') == 1
        assert server.metric("tiercel_frames_total") == 0
