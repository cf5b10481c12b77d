"""No flag that writes replaces an input, or another run's output unasked."""

import fcntl
import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.cli.conftest import DEMO
from tests.graph.onnx.graphs import floats, model, node
from tests.models.meteor.runs import WEIGHTS as METEOR_WEIGHTS
from tools.drives.bag import messages_of, write_bag
from tools.drives.recording import read_recording

BEVDET = "bevdet frames/000.json --weights weights"
GRAPH = "net.onnx --input x=x.npy"
REPLAY = "replay bevdet frames --weights weights"
SAM3 = "sam3 --weights sam3 --prompt car"
BAG = "replay bevdet bag --weights weights"
LABEL = "label sam3 photos --weights sam3 --prompt car"
SET = "replay sam3 frames --weights sam3 --prompt car --cameras image=CAM_BACK"
PICTURE = "out/000_street-369/000000.jpg"
IMAGE = "images/000_CAM_BACK.jpg"
ONNX, YAML = (f"weights/{next((DEMO / 'model').glob(pattern)).name}" for pattern in ("*.onnx", "*.yaml"))

# A command, the file that it writes, and inputs of it.
WRITERS = {
    "run --plot": (f"run {BEVDET} --plot out.png", "out.png", ["frames/000.json", IMAGE, ONNX]),
    "run --plot image": (f"run {SAM3} --image photos/a.jpg --plot out.png", "out.png", ["photos/a.jpg"]),
    "run --dump": (f"run {BEVDET} --dump out", "out/rot_0.npy", [YAML]),
    "run --npz": (f"run meteor {DEMO}/eight_cameras/000.json --weights meteor.onnx --npz out", "out", ["meteor.onnx"]),
    "graph --dump": (f"graph {GRAPH} --dump out", "out/y.npy", ["x.npy", "net.onnx"]),
    "profile --trace": (f"profile {GRAPH} --trace out", "out", ["x.npy", "net.onnx"]),
    "verify --freeze": (f"verify {BEVDET} --freeze out", "out", ["frames/000.json", IMAGE, ONNX]),
    "tune --policy": (f"tune {GRAPH} --policy out", "out", ["x.npy", "net.onnx"]),
    "tune": (f"tune {GRAPH}", "policy.json", ["net.onnx"]),
    "label": (f"{LABEL} --out out.json", "out.json", ["photos/a.jpg", "sam3/config.json", "sam3/model.safetensors"]),
    "label's journal": (f"{LABEL} --out out.json", "out.json.partial", ["photos/a.jpg", "sam3/merges.txt"]),
    "replay lines": (f"{REPLAY} --calibration front.yaml --out out.jsonl", "out.jsonl", [IMAGE, YAML, "front.yaml"]),
    "replay nuScenes": (f"{REPLAY} --out out.json", "out.json", ["frames/000.json", "frames/notes.txt"]),
    "replay COCO": (f"{SET} --out out.json", "out.json", ["frames/000.json", "sam3/config.json"]),
    "replay YOLO": (f"{SET} --out out.yaml", "out.yaml", ["frames/000.json"]),
    "replay YOLO's labels": (f"{SET} --out out.yaml", "out/labels/000_street-369/000000.txt", [IMAGE]),
    "replay MCAP": (f"{BAG} --out out.mcap", "out.mcap", ["bag/*.mcap", "bag/metadata.yaml"]),
    "replay video": (f"{REPLAY} --out out.mp4", "out.mp4", [ONNX]),
    "replay pictures": (f"{REPLAY} --out out/", PICTURE, [IMAGE]),
}


@pytest.fixture(scope="session")
def inputs(sam3_weights, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    frame = json.loads((DEMO / "drive/000.json").read_text())
    for name in "frames", "images", "photos":
        (folder / name).mkdir()
    for path in frame["images"].values():
        shutil.copy(DEMO / "drive" / path, folder / path)
    frame["images"] = {camera: f"../{path}" for camera, path in frame["images"].items()}
    (folder / "frames/000.json").write_text(json.dumps(frame))
    write_bag(folder / "bag", messages_of(read_recording(folder / "frames")))
    (folder / "frames/notes.txt").write_text("a part of the drive that is never read")
    write_calibration(folder / "front.yaml", frame)
    shutil.copy(folder / IMAGE, folder / "photos/a.jpg")
    shutil.copytree(DEMO / "model", folder / "weights")
    shutil.copytree(sam3_weights, folder / "sam3")
    shutil.copy(METEOR_WEIGHTS, folder / "meteor.onnx")
    onnx.save(model([node("Relu", "x", "y")], {"x": floats(1, 2)}), folder / "net.onnx")
    np.save(folder / "x.npy", floats(1, 2))
    return folder


def write_calibration(path, frame):
    matrix = np.ravel(frame["calibration"]["cameras"]["CAM_FRONT"]["intrinsics"]).tolist()
    path.write_text(
        f"camera_name: CAM_FRONT\nimage_width: 1024\nimage_height: 576\ncamera_matrix: {{data: {matrix}}}\n"
    )


@pytest.fixture
def call(tiercel, inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def call(command, **options):
        if ".mp4" in command and not shutil.which("ffmpeg"):
            pytest.skip("ffmpeg is not installed")
        return tiercel(*command.split(), "--threads", 1, **options).stderr

    return call


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def place(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(("writer", "victim"), [(name, each) for name in WRITERS for each in WRITERS[name][2]])
def test_an_input_is_not_replaced_through_a_link(call, writer, victim, link):
    command, output, _ = WRITERS[writer]
    link(next(Path().glob(victim)).resolve(), place(output))
    before = files()
    assert "is an input" in call(f"{command} --overwrite", code=2)
    assert files() == before


@pytest.mark.parametrize(
    "command",
    [
        "run sam3 --image photos/b.png --prompt car --weights sam3 --plot photos/b.png --overwrite",
        f"run meteor {DEMO}/eight_cameras/000.json --weights meteor.onnx --npz meteor.onnx --overwrite",
        "graph net.onnx --input x=y.npy --dump . --overwrite",
        f"profile {BEVDET} --trace frames/000.json --overwrite",
        f"profile {GRAPH} --compare old.json --trace ./old.json --overwrite",
        f"verify {BEVDET} --freeze {YAML} --overwrite",
        f"tune {BEVDET} --policy {YAML} --overwrite",
        f"{LABEL} --out sam3/config.json --overwrite",
        f"{REPLAY} --out frames/000.json --overwrite",
        f"{REPLAY} --out frames/ --overwrite",
        "replay bevdet bag --weights weights --out BAG --overwrite",
        "replay bevdet BAG --weights weights --out BAG --overwrite",
        "replay bevdet bag --weights weights --out old.jsonl --out BAG --resume",
    ],
)
def test_an_input_is_not_replaced_by_its_name(call, command):
    shutil.copy("photos/a.jpg", "photos/b.png")
    shutil.copy("x.npy", "y.npy")
    shutil.copy(Path(__file__).parents[1] / "released/0.1.0/profile.json", "old.json")
    if "old.jsonl" in command:
        call("replay bevdet bag --weights weights --out old.jsonl")
    before = files()
    assert "is an input" in call(command.replace("BAG", str(next(Path("bag").glob("*.mcap")))), code=2)
    assert files() == before


@pytest.mark.parametrize("writer", WRITERS)
def test_another_runs_output_is_replaced_only_on_request_and_never_while_it_is_written(call, writer):
    command, output, _ = WRITERS[writer]
    place(output).write_text("earlier")
    Path(output).chmod(0o600)
    before = files()
    assert "--overwrite replaces it" in call(command, code=2)
    assert files() == before

    draft = Path(output).with_name(f".{Path(output).name}.part")
    with draft.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        if output == PICTURE:
            fcntl.flock(folder := os.open("out", os.O_RDONLY), fcntl.LOCK_EX)
        assert "another run is writing" in call(f"{command} --overwrite", code=2)
        if output == PICTURE:
            os.close(folder)
    assert files() == before | {draft: b""}

    call(f"{command} --overwrite")  # The draft is now that of a killed run.
    assert not list(Path().rglob("*.part"))
    if not output.endswith(".partial"):
        assert Path(output).read_bytes() != b"earlier"
        assert Path(output).stat().st_mode & 0o777 == 0o600
    written = [content for path, content in files().items() if content != before.get(path)]
    assert written and not any(bytes(Path.cwd()) in content for content in written)


@pytest.mark.parametrize("writer", ["run --plot", "run --dump", "run --npz", "graph --dump"])
def test_a_command_that_writes_the_same_again_can_be_repeated(call, writer):
    call(WRITERS[writer][0])
    before = files()
    call(WRITERS[writer][0])
    assert files() == before


def test_an_image_that_is_yet_to_be_read_is_an_input(call):
    later = Path(shutil.copy(IMAGE, "images/later.jpg"))
    Path("frames/001.json").write_text(Path("frames/000.json").read_text().replace(Path(IMAGE).name, later.name))
    Path("out.jsonl").symlink_to(later)
    assert "is an input" in call(f"{REPLAY} --out out.jsonl --overwrite", code=2)
    assert later.read_bytes() == Path(IMAGE).read_bytes()


def test_an_output_is_written_where_its_link_leads(call):
    Path("out.jsonl").symlink_to("elsewhere/results.jsonl")
    call(f"{REPLAY} --out out.jsonl")
    assert Path("out.jsonl").is_symlink() and json.loads(Path("elsewhere/results.jsonl").read_text())["detections"]


def test_results_may_lie_in_the_drives_folder(call):
    for start in "", "--resume", "--overwrite":
        call(f"replay bevdet bag --weights weights --out bag/out.jsonl --out bag/out.json --out bag/pictures/ {start}")
    assert len(list(Path("bag/pictures").rglob("*.jpg"))) == 1


@pytest.mark.parametrize("output", ["out.json", "out.mcap", "out.mp4", "out/"])
def test_resuming_replaces_only_what_its_own_results_made(call, output):
    call(f"{REPLAY} --out a.jsonl --out {output}")
    call(f"{REPLAY} --out a.jsonl --out {output} --resume")
    call(f"{REPLAY} --out b.jsonl --score-threshold 0.9")
    before = files()
    said = call(f"{REPLAY} --out b.jsonl --score-threshold 0.9 --out {output} --resume", code=2)
    assert "is not marked as made from 'b.jsonl'" in said
    assert files() == before


@pytest.mark.parametrize(
    ("name", "before", "after", "message"),
    [
        (YAML, "\n", "\n# edited\n", "other files beside the weights"),
        ("front.yaml", "data: [", "data: [1", "changed in its calibration"),
        ("frames/000.json", "000_CAM_BACK_LEFT", "000_CAM_BACK_RIGHT", "changed in its images"),
        ("frames/000.json", "-1.75", "-1.5", "changed in its motion"),
        ("frames/000.json", "{", '{"params": {"score_threshold": 0.5}, ', "changed in its params"),
    ],
)
def test_a_replay_knows_its_inputs_by_content_and_not_by_path(call, name, before, after, message):
    here = Path.cwd()
    flags = "--trust-calibration --out out.jsonl"
    files_here = f"--weights {here}/weights --config {here}/{YAML} --calibration {here}/front.yaml"
    call(f"replay bevdet {here}/frames {files_here} {flags}")
    lines = Path("out.jsonl").read_text()
    assert str(here) not in lines
    call(f"{REPLAY} --calibration front.yaml {flags} --resume")

    assert before in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(before, after, 1))
    assert message in call(f"{REPLAY} --calibration front.yaml {flags} --resume", code=2)
    assert Path("out.jsonl").read_text() == lines


def test_a_failed_frames_line_holds_no_absolute_path(call):
    Path(IMAGE).write_text("no image")
    call(f"replay bevdet {Path.cwd()}/frames --weights weights --out out.jsonl", code=2)
    error = json.loads(Path("out.jsonl").read_text())["error"]
    assert Path(IMAGE).name in error and "/" not in error


@pytest.mark.parametrize("words", ["verify --freeze", "profile --trace", "tune --among fp32 --policy"])
def test_a_document_holds_no_absolute_path(call, words):
    (command, *flags), here = words.split(), Path.cwd()
    call(
        f"{command} bevdet {here}/frames/000.json --weights {here}/weights --config {here}/{YAML} {' '.join(flags)} out"
    )
    assert str(here) not in Path("out").read_text()
