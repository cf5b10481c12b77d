"""What tracking does beyond the references: streams, failures, frames that are sent again, and its fixed room."""

import ctypes
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.models.sam3.tracker.runs import open_model, tracked
from tiercel import InputError
from tools.sam3.tracker.config import SMALL
from tools.sam3.tracker.weights import write_folder

PHRASES = ["car", "road"]
CLICK = {"points": [[40, 30]]}


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """Weights that never lose sight of an object, with room for as many as max_tracks allows."""
    config = replace(SMALL, presence_bias=9).with_rules(max_num_objects=10000)
    return write_folder(tmp_path_factory.mktemp("steady"), config)


@pytest.fixture
def model(tracker_weights):
    with open_model(tracker_weights, track=True) as model:
        yield model


def findings(output):
    return output.to_dicts(), output.meta["tracks"], output.outputs["mask_logits"].tobytes()


def follow(model, images, stream="a"):
    return [findings(model(image, PHRASES, stream={"id": stream})) for image in images]


def test_streams_keep_apart_and_a_reset_starts_anew(model, clip):
    wanted = follow(model, clip[:6])
    for number, image in enumerate(clip[:6]):
        model(clip[-number], PHRASES, stream={"id": "b"})
        assert model(image, "car").results[0].track_ids.max(initial=-1) == -1
        assert findings(model(image, PHRASES, stream={"id": "a", "reset": number == 0})) == wanted[number]


def test_a_failed_frame_changes_no_track(model, clip):
    wanted = follow(model, clip[:12])
    for number, image in enumerate(clip[:12]):
        with pytest.raises(InputError, match="no room for more than its 6 objects"):  # after all have been propagated
            model(clip[-1], PHRASES + 7 * [CLICK], stream={"id": "b"})
        assert follow(model, [image], "b") == wanted[number : number + 1]


def test_a_frame_that_is_sent_again_replaces_itself(model, clip):
    wanted = follow(model, clip[:12])
    for number, image in enumerate(clip[:12]):
        stream = {"id": "b", "timestamp_s": number}
        assert findings(model(image, PHRASES, stream=stream)) == wanted[number]
        other = model(image, PHRASES, stream=stream, score_threshold=1)
        assert other.meta["stream"]["repeated"] and other.meta["cached"]["image"]
        again = findings(model(image, PHRASES, stream=stream))
        assert [each | {"track_id": 0} for each in again[0]] == [each | {"track_id": 0} for each in wanted[number][0]]
        if again != wanted[number]:  # Its newborn were dropped in between, and their ids are not used again.
            assert min(set(again[1]["followed"]) - set(wanted[number][1]["followed"])) > max(
                wanted[number][1]["followed"]
            )
            return
    pytest.fail("no frame had a birth")


def test_clicks_correct_a_track_on_its_first_frame_or_a_later_one(steady, clip):
    with open_model(steady, track=True) as model:
        for number in range(2):
            stream = {"id": "a", "timestamp_s": number}
            before = tracked(model(clip[number], PHRASES, stream=stream))
            output = model(clip[number], [*PHRASES, CLICK | {"track_id": 1}], stream=stream)
            after = tracked(output)
            assert (output.results[2].prompt, output.results[2].track_ids.tolist()) == ("car", [1])
            assert after.keys() == before.keys() and (after[1][1] != before[1][1]).any()
        with pytest.raises(InputError, match="stream 'a' has no track 99"):
            model(clip[2], CLICK | {"track_id": 99}, stream={"id": "a"})


def test_a_clicked_object_joins_the_phrase_of_its_name(steady, clip):
    with open_model(steady, track=True, score_threshold=1) as model:
        model(clip[0], [CLICK | {"name": "car"}, CLICK], stream={"id": "a"})
        for image in clip[1:9]:  # No detection confirms them, and yet they outlive probation.
            output = model(image, ["road", "car"], stream={"id": "a"})
        found = [(answer.prompt, answer.track_ids.tolist()) for answer in output.results]
        assert found == [("road", []), ("car", [0]), ("object", [1])]
        assert model(clip[0], stream={"id": "b"}).results == []
        with pytest.raises(InputError, match="an earlier prompt has this text"):
            model(clip[0], ["car", "car"], stream={"id": "b"})


def test_objects_beyond_the_room_are_reported(steady, clip, caplog):
    with open_model(steady, track=True, max_tracks=2, score_threshold=0) as model:
        output = model(clip[0], PHRASES, stream={"id": "a"})
    assert output.meta["tracks"]["followed"] == [0, 1] and output.meta["tracks"]["without_room"] > 0
    assert "max_tracks" in output.meta["problems"][0] and "max_tracks" in caplog.text


def test_an_object_that_has_long_been_lost_makes_room(clip, tmp_path):
    blind = write_folder(tmp_path, replace(SMALL, presence_bias=-99))
    with open_model(blind, track=True, max_tracks=1) as model:
        frames = [model(clip[0], "car", stream={"id": "a"}).meta["tracks"] for _ in range(16)]
    assert [frame["followed"] for frame in frames] == 15 * [[0]] + [[1]]
    assert frames[-1]["retired"] == [0] and not frames[-1]["rejected"]


def test_500_frames_take_the_memory_of_50(tiercel, tracker_weights, clip, tmp_path):
    def peak_kb(count):
        (tmp_path / f"{count}").mkdir()
        for number in range(count):
            frame = {"image": str(clip[number % 27]), "stream": {"id": "a"}}
            (tmp_path / f"{count}/{number:03}.json").write_text(json.dumps(frame))
        words = ["replay", "sam3", f"{count}", "--weights", tracker_weights, "--prompt", "car", "--threads", "1"]
        words += ["--set", "track=true", "--max-tracks", "2", "--out", f"{count}.jsonl"]
        how = {"cwd": tmp_path, "stderr": subprocess.DEVNULL, "preexec_fn": refuse_huge_pages}
        with subprocess.Popen([tiercel, *words], **how) as process:
            peak = watch_peak(process)
        assert process.returncode == 0
        assert '"track_id"' in (tmp_path / f"{count}.jsonl").read_text().splitlines()[-1]
        return peak

    short, long = peak_kb(50), peak_kb(500)
    print(f"peak memory: {short} kB for 50 frames, and {long} kB for 500")
    assert long < 1.03 * short


def refuse_huge_pages():
    """Linux fills partly used blocks out to huge pages in its own time, so more often in a longer run."""
    pr_set_thp_disable = 41
    assert ctypes.CDLL(None).prctl(pr_set_thp_disable, 1, 0, 0, 0) == 0


def watch_peak(process):
    """The kernel's own count would start at the size of this process, from which it was forked."""
    peak = 0
    while True:
        with Path(f"/proc/{process.pid}/status").open() as status:
            peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
        try:
            process.wait(0.01)
            return peak
        except subprocess.TimeoutExpired:
            pass
