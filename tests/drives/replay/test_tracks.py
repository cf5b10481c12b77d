"""Labelling a video or a drive with tracks: looking ahead, resuming, and the files of other tools."""

import json
import shutil
import subprocess

import cv2
import numpy as np
import pycocotools.mask
import pytest
import yaml
from pycocotools.coco import COCO

from tests.drives.replay.drives import keep_lines, read_lines
from tests.models.sam3.tracker.runs import assert_shown, golden, open_model, tracked
from tests.server.serving import wait_until
from tools.sam3.tracker.frames import phrase_clip

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # pycocotools's own


def write_frames(folder, frames):
    folder.mkdir()
    for number, frame in enumerate(frames):
        (folder / f"{number:03}.json").write_text(json.dumps(frame))
    return folder


def write_video(clip, frames, path):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    pictures = ["-i", clip[0].with_name("%03d.png"), "-frames:v", str(frames)]
    subprocess.run(["ffmpeg", "-v", "error", *pictures, "-pix_fmt", "yuv420p", path], check=True)


def instances(line):
    return [found | {"name": answer["prompt"]} for answer in line["results"] for found in answer["instances"]]


def decoded(instance):
    return pycocotools.mask.decode(instance["mask"]).astype(bool)


@pytest.fixture(scope="module")
def words(tracker_weights):
    return lambda drive: ["label", "sam3", drive, "--weights", tracker_weights, "--threads", 1]


@pytest.fixture(scope="module")
def labelled(tiercel, words, clip, tmp_path_factory):
    """Two scenes, in every kind of data set."""
    folder = tmp_path_factory.mktemp("labelled")
    again = [frame | {"stream": {"id": "again"}} for frame in phrase_clip(clip[:3])]
    command = [*words(write_frames(folder / "drive", phrase_clip(clip) + again)), "--reference", "transformers"]
    tiercel(*command, "--out", folder / "set.json", "--out", folder / "set.yaml", "--out", folder / "set.jsonl")
    tiercel(*command, "--out", folder / "polygons.json", "--polygons", "--out", folder / "set.jsonl", "--resume")
    return folder, command, read_lines(folder / "set.jsonl")


def test_rejected_tracks_are_hidden_back_to_their_birth_as_in_transformers(labelled):
    lines, wanted = labelled[2][:-3], golden("phrases")
    for number, line in enumerate(lines):
        found = {each["track_id"]: (each["score"], decoded(each)) for each in instances(line)}
        assert_shown(found, wanted, number, "final")
    assert sum(len(line["meta"]["tracks"].get("withdrawn", [])) for line in lines) > 20


@pytest.mark.parametrize("name", ["set", "polygons"])
def test_pycocotools_reads_the_coco_file(labelled, clip, name):
    folder, _, lines = labelled
    coco = COCO(folder / f"{name}.json")
    assert [video["name"] for video in coco.dataset["videos"]] == ["clip", "again"]
    tracks = {}
    for line, image in zip(lines, coco.dataset["images"], strict=True):
        assert image["frame_id"] == line["replay"]["index"]
        stored = cv2.imread(folder / coco.dataset["info"]["image_folder"] / image["file_name"])
        assert cv2.PSNR(stored, cv2.imread(clip[image["frame_id"]])) > 20
        shown = [each for each in instances(line) if decoded(each).any()]
        for instance, annotation in zip(shown, coco.imgToAnns[image["id"]], strict=True):
            assert isinstance(annotation["segmentation"], list) == (name == "polygons")
            np.testing.assert_array_equal(coco.annToMask(annotation), decoded(instance))
            assert coco.cats[annotation["category_id"]]["name"] == instance["name"]
            assert (
                tracks.setdefault((image["video_id"], instance["track_id"]), annotation["track_id"])
                == annotation["track_id"]
            )
    assert len(set(tracks.values())) == len(tracks) > 4


def test_yolos_outlines_fill_to_the_masks(labelled):
    folder, _, lines = labelled
    data = yaml.safe_load((folder / "set.yaml").read_text())
    assert data["names"] == ["car", "road"]
    listing = folder / data["train"]
    for line, image in zip(lines, listing.read_text().splitlines(), strict=True):
        height, width = cv2.imread(listing.parent / image).shape[:2]
        rows = (listing.parent / image.replace("/images/", "/labels/")).with_suffix(".txt").read_text().splitlines()
        for instance, row in zip([each for each in instances(line) if decoded(each).any()], rows, strict=True):
            corners = np.round(np.array(row.split()[1:], float).reshape(-1, 2) * [width, height])
            (mask,) = pycocotools.mask.frPyObjects([corners.ravel().tolist()], height, width)
            np.testing.assert_array_equal(pycocotools.mask.decode(mask), decoded(instance))
            assert data["names"][int(row.split()[0])] == instance["name"]


@pytest.mark.parametrize(("out", "file"), [("set.json", "set.json"), ("set.yaml", "set/labels/000_clip/000003.txt")])
def test_resuming_spares_corrected_labels(tiercel, labelled, tmp_path, out, file):
    folder, command, _ = labelled
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    command = [*command, "--out", tmp_path / "set.jsonl", "--out", tmp_path / out, "--resume"]
    tiercel(*command)
    corrected = (tmp_path / file).read_text() + "\n"
    (tmp_path / file).write_text(corrected)
    assert file in tiercel(*command, code=2).stderr
    assert (tmp_path / file).read_text() == corrected


def test_a_cut_run_goes_on_from_the_start_of_its_scene(tiercel, labelled, tmp_path):
    folder, command, lines = labelled
    cut = keep_lines(folder / "set.jsonl", tmp_path / "cut.jsonl", 4)
    assert lines[3]["meta"]["tracks"]["withdrawn"]
    tiercel(*command, "--out", cut, "--resume")
    assert read_lines(cut) == lines


def test_a_killed_run_goes_on_from_its_checkpoint(tiercel, words, clip, tmp_path):
    frames = phrase_clip([shutil.copy(image, tmp_path / f"{n}.png") for n, image in enumerate(2 * clip)])
    command = [*words(write_frames(tmp_path / "drive", frames)), "--max-tracks", 3]
    tiercel(*command, "--out", tmp_path / "whole.jsonl")
    command += ["--out", tmp_path / "killed.jsonl"]
    checkpoint = tmp_path / "killed.jsonl.tracks"
    with subprocess.Popen([tiercel, *map(str, command)], stderr=subprocess.DEVNULL) as process:
        wait_until(checkpoint.exists)
        process.kill()
    assert len((tmp_path / "killed.jsonl").read_text().splitlines()) < len(frames)

    (tmp_path / "2.png").unlink()  # so that the scene cannot be run again from its start
    tiercel(*command, "--resume")
    assert read_lines(tmp_path / "killed.jsonl") == read_lines(tmp_path / "whole.jsonl")
    assert not checkpoint.exists()


def test_a_video_becomes_one_with_a_colour_for_each_track(tiercel, words, clip, tmp_path):
    write_video(clip, 5, tmp_path / "clip.mp4")
    outs = ["--out", tmp_path / "out.mp4"]
    tiercel(*words(tmp_path / "clip.mp4"), "--prompt", "car", "--prompt", "road", *outs)
    assert cv2.VideoCapture(tmp_path / "out.mp4").get(cv2.CAP_PROP_FRAME_COUNT) == 5
    tracks = [{each["track_id"] for each in instances(line)} for line in read_lines(tmp_path / "out.mp4.jsonl")]
    assert tracks[0] & tracks[-1]


def test_a_track_keeps_its_colour_and_shares_it_with_none(tracker_weights, in_process, tmp_path):
    black, colours = np.zeros((876, 876, 3), np.uint8), {}
    with open_model(tracker_weights, track=True, score_threshold=0, max_tracks=3) as model:
        for _ in range(2):
            output = model(black, "car", stream={"id": "a"})
            output.plot(tmp_path / "plot.png")
            picture = cv2.imread(tmp_path / "plot.png")[6:882, 6:882]
            for track, (_, mask) in tracked(output).items():
                if mask.sum() > 2000:
                    colour = tuple(np.median(picture[mask], axis=0))
                    assert colours.setdefault(track, colour) == colour
    assert len(set(colours.values())) == len(colours) > 1


def test_what_is_written_into_a_folder_of_videos_is_no_part_of_it(tiercel, words, clip, tmp_path):
    write_video(clip, 3, tmp_path / "clip.mp4")
    command = [*words(tmp_path), "--prompt", "car", "--out", tmp_path / "cars.json", "--out", tmp_path / "cars.mp4"]
    tiercel(*command)
    first = json.loads((tmp_path / "cars.json").read_text())
    tiercel(*command, "--overwrite")
    assert json.loads((tmp_path / "cars.json").read_text()) == first
    assert len(first["images"]) == 3 and "track_id" in first["annotations"][0]
