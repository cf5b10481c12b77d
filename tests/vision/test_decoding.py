"""Images of every kind decode to OpenCV's pixels."""

import io
import json
import re
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.api.library import Library

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(0, 256, (29, 43, 4), np.uint8)
DEEP = RANDOM.integers(0, 65536, (29, 43, 4), np.uint16)


def saved(mode, kind, **options):
    file = io.BytesIO()
    image = Image.frombytes(mode, (43, 29), NOISE.tobytes()) if mode == "CMYK" else Image.fromarray(NOISE).convert(mode)
    image.save(file, kind, **options)
    return file.getvalue()


def interlaced_png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = b"".join(b"\0" + row.tobytes() for y, x, down, across in passes for row in NOISE[y::down, x::across, :3])
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 43, 29, 8, 2, 0, 0, 1)) + chunk(b"gAMA", struct.pack(">I", 100000))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def turned_by_exif(kind, orientation=6, endian="<"):
    exif = Image.Exif()
    exif.endian, exif[0x010F], exif[0x0112] = endian, "maker", orientation
    return saved("RGB", kind, exif=exif)


FILES = {
    "jpeg 4:2:0": saved("RGB", "JPEG"),
    "jpeg 4:2:2": saved("RGB", "JPEG", subsampling=1),
    "jpeg 4:4:4": saved("RGB", "JPEG", subsampling=0),
    "jpeg progressive": saved("RGB", "JPEG", progressive=True),
    "jpeg grey": saved("L", "JPEG"),
    "jpeg cmyk": saved("CMYK", "JPEG"),
    "jpeg with exif orientation": turned_by_exif("JPEG"),
    "png with exif orientation": turned_by_exif("PNG"),
    "jpeg padded by a webcam": saved("RGB", "JPEG")[:-2] + bytes(40) + b"\xff\xd9" + bytes(9),
    **{f"png {mode}": saved(mode, "PNG") for mode in ("RGB", "RGBA", "L", "LA", "1", "P")},
    "png palette of 2 bits": saved("P", "PNG", bits=2),
    "png with a transparent colour": saved("RGB", "PNG", transparency=(1, 2, 3)),
    "png interlaced, with gamma": interlaced_png(),
    **{f"png 16 bits x {n}": cv2.imencode(".png", DEEP[..., :n])[1].tobytes() for n in (1, 3, 4)},
}


@pytest.mark.parametrize("kind", FILES)
def test_pixels_are_opencvs(tiercel, in_process, kind):
    wanted = cv2.imdecode(np.frombuffer(FILES[kind], np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    assert np.array_equal(Library.beside(tiercel).decode(FILES[kind])[..., ::-1], wanted)


@pytest.mark.parametrize(("kind", "endian"), [("JPEG", "<"), ("JPEG", ">"), ("PNG", ">")])
def test_an_orientation_that_is_not_applied_is_reported(tiercel, sam3_weights, tmp_path, kind, endian):
    paths = [tmp_path / f"{orientation}.{kind.lower()}" for orientation in (1, 6, 3)]
    for path in paths:
        path.write_bytes(turned_by_exif(kind, int(path.stem), endian))
    flags = ["--prompt", "car", "--weights", sam3_weights]
    done = tiercel("run", "sam3", *paths, *flags)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["meta"].get("exif_not_applied") for result in results] == [None, {"image": 6}, {"image": 3}]
    assert results[0]["results"] == results[1]["results"]
    assert re.findall("EXIF orientation (.) is not applied", done.stderr) == ["6"]

    said = tiercel("label", "sam3", tmp_path, *flags, "--out", tmp_path / "labels.json").stderr
    assert re.findall(r"/(\d)\.\w+' is labelled as stored", said) == ["3", "6"]


CHECKSUMS = {
    "FRONT_LEFT": 0xD6C6205E,
    "FRONT": 0xAE72E949,
    "FRONT_RIGHT": 0xE37A3A05,
    "BACK_LEFT": 0xF3D1DE3E,
    "BACK": 0xABB7F142,
    "BACK_RIGHT": 0x9B2F2123,
}


@pytest.mark.parametrize("camera", CHECKSUMS)
def test_real_photographs(tiercel, in_process, test_data, camera):
    rgb = Library.beside(tiercel).decode((test_data / f"nuscenes_sample0/CAM_{camera}.jpg").read_bytes())
    assert zlib.crc32(rgb.transpose(2, 0, 1)[::-1].tobytes()) == CHECKSUMS[camera]
