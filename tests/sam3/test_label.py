"""`tiercel label`: a folder of images to one COCO file."""

import json
import os

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

NAMES = ["a.png", "b/c d.JPG", "b/e/猫.jpeg"]
PROMPTS = ["car", 'a "cone"']
QUESTION = ["--score-threshold=0.25", *(f"--prompt={prompt}" for prompt in PROMPTS)]


def write_image(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (30 + seed, 50 - seed, 3), np.uint8)).save(path)


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate([*NAMES, ".thumbnails/a.png", "._a.png", "f.webp"]):
        write_image(tmp_path / "images" / name, seed)
    return tmp_path / "images"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new/labels.json"


@pytest.fixture
def label(tiercel, sam3_weights, folder, out):
    words = "label", "sam3", f"{folder}/", "--weights", sam3_weights, "--out", out, *QUESTION
    return lambda *more, **options: tiercel(*words, *more, **options).stderr


def test_pycocotools_reads_what_run_finds(tiercel, sam3_weights, label, folder, out):
    said = label()
    assert "3 of 3 images" in said and "leaving out 1 file " in said
    assert list(out.parent.iterdir()) == [out]
    labels = COCO(out)
    assert [(category["id"], category["name"]) for category in labels.cats.values()] == list(enumerate(PROMPTS, 1))
    assert [image["file_name"] for image in labels.imgs.values()] == NAMES
    assert list(labels.anns) == list(range(1, len(labels.dataset["annotations"]) + 1))

    run = tiercel("run", "sam3", *(folder / name for name in NAMES), *QUESTION, "--weights", sam3_weights)
    detections = []
    for image, line in zip(labels.imgs.values(), run.stdout.splitlines(), strict=True):
        assert (image["width"], image["height"]) == Image.open(folder / image["file_name"]).size
        for category, answer in enumerate(json.loads(line)["results"], 1):
            wanted = [(i["score"], i["mask"]) for i in answer["instances"] if coco_mask.area(i["mask"])]
            found = labels.loadAnns(labels.getAnnIds(image["id"], category))
            assert wanted and [(a["score"], a["segmentation"]) for a in found] == wanted
            ids = {"image_id": image["id"], "category_id": category}
            detections += [ids | {"score": score, "segmentation": mask} for score, mask in wanted]
    for annotation in labels.anns.values():
        assert annotation["area"] == labels.annToMask(annotation).sum()
        assert annotation["bbox"] == list(coco_mask.toBbox(annotation["segmentation"]))

    scoring = COCOeval(labels, labels.loadRes(detections), "segm")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_an_image_without_instances_is_listed(label, out):
    label("--score-threshold", 1)
    labels = COCO(out)
    assert (len(labels.imgs), len(labels.anns), labels.dataset["info"]["score_threshold"]) == (3, 0, 1)


def test_a_bad_image_costs_only_itself_and_resume_adds_it(label, folder, out):
    label()
    whole = out.read_bytes()
    (folder / NAMES[1]).write_bytes((folder / NAMES[1]).read_bytes()[:700])
    said = label("--overwrite", code=2)
    assert NAMES[1] in said and "1 of 3 images failed" in said
    assert [image["file_name"] for image in COCO(out).imgs.values()] == NAMES[::2]

    write_image(folder / NAMES[1], 1)
    assert "--resume goes on" in label(code=2)
    assert "differs in its prompts" in label("--resume", "--prompt", "bus", code=2)
    assert "differs in its score_threshold" in label("--resume", "--score-threshold", 0.4, code=2)
    assert "kept the labels of 2" in label("--resume")
    assert out.read_bytes() == whole
    assert list(out.parent.iterdir()) == [out]


def test_resume_redoes_what_was_cut_off_or_has_changed(label, folder, out):
    (folder / "z.png").touch()
    label(code=2)
    (folder / "z.png").unlink()
    journal = out.with_name("labels.json.partial")
    journal.write_bytes(journal.read_bytes()[:-9])
    write_image(folder / NAMES[0], 9)
    assert "kept the labels of 1" in label("--resume")
    resumed = out.read_bytes()
    label("--overwrite")
    assert resumed == out.read_bytes()


def test_a_name_that_json_cannot_hold_is_reported(label, folder, out):
    os.link(folder / NAMES[0], folder / "caf\udce9.png")
    assert "not UTF-8" in label(code=2, errors="replace")
    assert len(COCO(out).imgs) == 3


@pytest.mark.parametrize("words", [[], ["--resume"]])
def test_earlier_labels_are_not_replaced_unasked(label, out, words):
    out.parent.mkdir()
    out.write_text("precious")
    assert "--overwrite replaces it" in label(*words, code=2)
    assert out.read_text() == "precious"


def test_a_prompt_that_the_model_refuses_ends_the_run_and_leaves_nothing(label, out):
    assert label("--prompt", "car " * 31, code=2).count("too long") == 1
    assert not list(out.parent.iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("images --out x.json", "label needs sam3 FOLDER"),
        ("images --prompt car", "label needs sam3 FOLDER"),
        ("--prompt car --out x.json", "label needs sam3 FOLDER"),
        ("images --prompt car --out images/a.png", "must end in .json"),
        ("images --prompt car --prompt car --out x.json", "'car' is given twice"),
        ("images --prompt car --out x.json --resume --overwrite", "not both"),
        ("absent --prompt car --out x.json", "cannot read 'absent'"),
        ("images/a.png --prompt car --out x.json", "is not a folder"),
        ("empty --prompt car --out x.json", "holds no .jpg, .jpeg or .png"),
    ],
)
def test_bad_words_are_refused_before_any_weights_are_sought(tiercel, folder, tmp_path, words, message):
    (tmp_path / "empty").mkdir()
    assert message in tiercel("label", "sam3", *words.split(), code=2, cwd=tmp_path).stderr
