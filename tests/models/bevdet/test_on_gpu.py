"""BEVDet on the CUDA device: a real GPU if TIERCEL_TEST_GPU is set, and else the emulator."""

import ctypes as c
import json
import random

import cv2
import numpy as np
import pytest

from tests.api.library import Library
from tests.models.bevdet.runs import assert_close, pose, relative_error


class Model:
    """Through the C API, which alone has device images and running ahead."""

    def __init__(self, library, weights, device):
        self.library = library
        self.handle = library.make("model_open", b"bevdet", library.options(weights=weights, device=device))

    def load(self, path):
        return self.library.make("frame_load", bytes(path))

    def run(self, frame, ahead=None):
        result = self.library.make("model_run_ahead", self.handle, frame, ahead)
        found = json.loads(c.string_at(self.library.make("result_json", result)))
        assert found["detections"]
        return found["detections"], found["meta"]["stream"]


@pytest.fixture
def open_model(tiercel, weights, gpu, in_process):
    library, opened = Library.beside(tiercel), []

    def open_model(device="cuda"):
        opened.append(Model(library, weights, device))
        return opened[-1]

    yield open_model
    for model in opened:
        library.c.tiercel_model_close(model.handle)


def drive(frame, count, name="default", **options):
    return [frame(step, id=name, T_world_from_ego=pose(1.1 * step, 0, 0.03 * step), **options) for step in range(count)]


def cameras_of(library, frame):
    return [library.c.tiercel_frame_camera(frame, c.c_size_t(index)).contents for index in range(6)]


def set_pixels(library, function, frame, camera, address, pixel_format=0):
    size = camera.width, camera.height, c.c_size_t(camera.row_stride)
    library.call(function, frame, camera.name, c.c_void_p(address), pixel_format, *size)


def test_fp32_gives_what_the_cpu_gives(run, frame, gpu):
    frames = [*drive(frame, 3), frame(3, shift=0.4), frame(4, reset=True), frame(5)]
    got, wanted = run(*frames, device="cuda", precision="fp32"), run(*frames, device="cpu")
    assert_close(got.outputs, wanted.outputs)
    assert got.streams == wanted.streams
    assert [len(result["detections"]) for result in got.results] == [len(r["detections"]) for r in wanted.results]


def test_each_precision_is_as_close_as_its_bits_allow(run, frame, gpu):
    frames = drive(frame, 2)
    exact = run(*frames, device="cpu").outputs["heatmap_0"]
    for precision, bits in {"bf16x3": 16, "fp16": 11, "tf32": 11, "bf16": 8, "bf16,encode=bf16x3": 8}.items():
        done = run(*frames, device="cuda", precision=precision)
        assert done.results[-1]["meta"]["precision"] == precision
        assert relative_error(done.outputs["heatmap_0"], exact) < 4 * 2.0**-bits, precision


def test_auto_takes_the_gpu_in_fp16_and_says_so(run, frame, gpu):
    done = run(frame())
    assert "took the GPU" in done.messages
    assert (done.results[0]["meta"]["device"], done.results[0]["meta"]["precision"]) == ("cuda", "fp16")


def test_without_a_gpu_cuda_says_what_is_missing_and_auto_takes_the_cpu(run, refusal, frame):
    gone = {"TIERCEL_CUDA_MODULE": "/nowhere/libtiercel_cuda.so"}
    assert "device cuda: /nowhere/libtiercel_cuda.so" in refusal(frame(), device="cuda", env=gone)
    said = run(frame(), env=gone).messages
    assert "took the CPU" in said
    assert "warning: device: no GPU is used, as the CUDA module does not load: /nowhere/" in said
    assert "device cpu cannot compute in fp16" in refusal(frame(), precision="fp16", env=gone)


def test_streams_and_rigs_that_take_turns_equal_the_streams_alone(open_model, frame, gpu):
    rng, per_stream = random.Random(0), 500 if gpu.is_real else 4
    together, alone = open_model(), open_model()
    streams = [
        [
            frame(step % 5, shift=0.02 * rng.randrange(24), id=name, T_world_from_ego=pose(0.9 * step, 0, 0.01 * step))
            for step in range(per_stream)
        ]
        for name in "abcd"
    ]
    turns = [index for index in range(len(streams)) for _ in range(per_stream)]
    rng.shuffle(turns)
    got = [[] for _ in streams]
    for index in turns:
        got[index].append(together.run(together.load(streams[index][len(got[index])])))
    assert got == [[alone.run(alone.load(path)) for path in paths] for paths in streams]


def test_running_ahead_changes_no_result(open_model, frame):
    plain, eager = open_model(), open_model()
    frames = [plain.load(path) for path in drive(frame, 5)]
    incomplete = plain.load(frame(edit=lambda content: content["images"].popitem()))
    promised = [frames[1], frames[2], frames[0], incomplete, None]  # The third promise is broken.
    assert [eager.run(*pair) for pair in zip(frames, promised, strict=True)] == [plain.run(each) for each in frames]


def test_pixels_sent_ahead_are_used_until_an_image_is_set(open_model, frame):
    model = open_model()
    first, second = (model.load(frame(seed, reset=True)) for seed in range(2))
    before, camera = model.run(second), cameras_of(model.library, second)[1]

    model.run(first, second)
    c.memset(camera.pixels, 90, camera.height * camera.row_stride // 2)
    assert model.run(second) == before
    after = model.run(second)
    assert after != before

    model.run(first, second)
    set_pixels(model.library, "frame_set_pixels", second, camera, cameras_of(model.library, first)[1].pixels)
    assert model.run(second) not in (before, after)


@pytest.mark.parametrize(("size", "pixel_format"), [((200, 112), 0), ((333, 170), 1)])
def test_images_on_the_device_give_the_same_bits(open_model, frame, gpu, size, pixel_format):
    model = open_model()
    library, path = model.library, frame(size=size, reset=True)
    on_host, on_device = model.load(path), model.load(path)
    cameras = cameras_of(library, on_host)
    for number, camera in enumerate(cameras):
        if number == 1:
            with pytest.raises(ValueError, match="either all or none"):
                model.run(on_device)
        pixels = np.frombuffer(c.string_at(camera.pixels, camera.height * camera.row_stride), np.uint8).reshape(-1, 3)
        address = gpu.upload(np.ascontiguousarray(pixels[:, ::-1] if pixel_format else pixels))
        set_pixels(library, "frame_set_device_pixels", on_device, camera, address, pixel_format)
    assert model.run(on_device) == model.run(on_host)

    on_cpu = open_model("cpu")
    with pytest.raises(ValueError, match="the model runs on the CPU"):
        on_cpu.run(on_device)
    set_pixels(library, "frame_set_device_pixels", on_device, cameras[2], cameras[2].pixels)
    with pytest.raises(ValueError, match="CAM_FRONT_RIGHT: the pixels do not lie in the memory of GPU 0"):
        model.run(on_device)


def test_after_a_fault_a_stream_starts_afresh(open_model, frame, gpu):
    emulator, model, fresh = gpu.emulator(), open_model(), open_model()
    frames = [model.load(path) for path in drive(frame, 3)]
    model.run(frames[0])
    emulator.tc_emulator_fail_after(c.c_long(3))
    with pytest.raises(ValueError, match="an emulated failure"):
        model.run(frames[1])
    assert model.run(frames[2]) == fresh.run(frames[2])


def test_overflow_leaves_a_stream_as_it_was(run, frame, gpu):
    black = frame(edit=lambda content: content["images"].update(dict.fromkeys(content["images"], "black.png")))
    cv2.imwrite(str(black.with_name("black.png")), np.zeros((112, 200, 3), np.uint8))
    first, second = drive(frame, 2)
    interrupted = run(first, black, second, device="cuda", code=1)
    assert "infinity or NaN" in interrupted.messages
    assert interrupted.detections == run(first, second, device="cuda").detections
