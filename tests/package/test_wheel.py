"""The wheel of `make wheel`, installed in an environment of its own."""

import io
import json
import platform
import re
import struct
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.conftest import ROOT, Command
from tests.python.samples import DRIVE, STREET, python

pytestmark = pytest.mark.full

# A minimal Debian has these. manylinux allows more, such as X11's and Expat.
EVERYWHERE = {"libc", "libm", "libresolv", "libz", "libstdc++", "libgcc_s"}
NVIDIAS = {"libcudart", "libcudnn", "libcublasLt", "libnvrtc"}
ALONE = dict.fromkeys(("TIERCEL_BIN", "PYTHONPATH", "LD_LIBRARY_PATH"))

# NVRTC compiles without a GPU, and loads its built-ins to do so.
LOAD_CUDA = """import ctypes, sys
module, program = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
assert module.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void f() {}", b"f.cu", 0, None, None) == 0
assert module.nvrtcCompileProgram(program, 0, None) == 0
"""


@pytest.fixture(scope="module")
def wheel(tiercel):
    found = list(tiercel.path.parent.glob("tiercel-*.whl"))
    if not found:
        pytest.skip("there is no wheel: run `make wheel`")
    return found[0]


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    Command(sys.executable)("-m", "venv", folder)
    Command(folder / "bin/pip")("install", "--no-compile", wheel, env=ALONE)
    return folder / "bin"


@pytest.fixture(scope="module")
def site(programs):
    [folder] = programs.parent.glob("lib/*/site-packages")
    return folder


def test_the_tag_is_the_manuals(wheel):
    if platform.libc_ver() != ("glibc", "2.36"):
        pytest.skip("the manual gives the tag of a wheel from Debian 12")
    assert re.search(r"manylinux_\d+_\d+", wheel.name)[0] in (ROOT / "docs/install.md").read_text()


def test_it_needs_only_what_every_machine_has(site):
    carried, ours = list(site.glob("tiercel.libs/*")), list(site.glob("tiercel/native/[bl]i[nb]/*"))
    assert {"tiercel", "libtiercel_blackhole.so", "libtiercel_dds.so"} <= {file.name for file in ours}
    for file in carried + ours:
        needed = set(re.findall(r"\(NEEDED\).*\[(lib.*)\]", Command("readelf")("--dynamic", file).stdout))
        outside = {name.split(".")[0] for name in needed - {library.name for library in carried + ours}}
        assert outside <= EVERYWHERE | (NVIDIAS if "cuda" in file.name else set()), file.name


def test_each_library_has_its_licence(site):
    [folder] = site.glob("tiercel-*.dist-info/licenses/carried")
    texts = dict(re.findall(r"^(\S+): .*, see (\S+);", (folder / "README.txt").read_text(), re.MULTILINE))
    shared = {re.sub(r"-[0-9a-f]{8}\.", ".", file.name) for file in site.glob("tiercel.libs/*")}
    assert shared | {"libcairo.a", "libtiff.a", "DejaVuSans.ttf", "cacert.pem"} <= set(texts)
    assert all((folder / name).stat().st_size > 500 for name in texts.values())


def test_the_quickstart_draws_the_builds_picture_without_the_systems_fonts(programs, tmp_path):
    python(ROOT / "examples/quickstart.py", tmp_path / "build.png")
    hidden = ALONE | {"FONTCONFIG_FILE": tmp_path / "missing.conf"}
    done = Command(programs / "python")(ROOT / "examples/quickstart.py", tmp_path / "wheel.png", env=hidden)
    assert "Fontconfig" not in done.stderr
    assert (tmp_path / "wheel.png").read_bytes() == (tmp_path / "build.png").read_bytes()


def test_a_tiff_is_read_unless_it_is_in_jbig(programs, tiercel, tmp_path):
    def run(command, image, code=0):
        (tmp_path / "image.tif").write_bytes(image)
        frame = json.loads(DRIVE[0].read_text())
        (tmp_path / "frame.json").write_text(
            json.dumps(frame | {"images": dict.fromkeys(frame["images"], "image.tif")})
        )
        done = command("run", "bevdet", tmp_path / "frame.json", "--weights", "demo", code=code, env=ALONE)
        return done.stderr if code else json.loads(done.stdout)["detections"]

    installed, file = Command(programs / "tiercel"), io.BytesIO()
    Image.open(STREET).save(file, "TIFF", compression="tiff_adobe_deflate")
    assert run(installed, file.getvalue()) == run(tiercel, file.getvalue()) != []
    deflate, jbig = (struct.pack("<HHIH", 259, 3, 1, scheme) for scheme in (8, 34661))  # the tag Compression
    assert "no JBIG decoder" in run(installed, file.getvalue().replace(deflate, jbig), code=2)


def test_the_cuda_module_finds_nvidias_packages(programs, site, tiercel):
    """The toolkit's libraries stand in for the packages, in the folders that those have."""
    module = site / "tiercel/native/lib/libtiercel_cuda.so"
    if not module.is_file():
        pytest.skip("the CUDA module is not built: it needs nvcc and cuDNN")
    cache = (tiercel.path.parent / "wheel/CMakeCache.txt").read_text()
    in_one = "[libcudart.so.12]" not in Command("readelf")("--dynamic", module).stdout
    for variable, pattern, package in [
        ("CUDNN_LIBRARY", "libcudnn*.so.*", "cudnn"),
        ("CUDA_cublasLt_LIBRARY", "libcublas*.so.*", "cu13" if in_one else "cublas"),
        ("CUDA_nvrtc_LIBRARY", "libnvrtc*.so.*", "cu13" if in_one else "cuda_nvrtc"),
        ("CUDA_cudart_LIBRARY", "libcudart.so.*", "cu13" if in_one else "cuda_runtime"),
    ]:
        folder = site / "nvidia" / package / "lib"
        folder.mkdir(parents=True, exist_ok=True)
        for library in Path(re.search(rf"^{variable}:FILEPATH=(.*)", cache, re.MULTILINE)[1]).parent.glob(pattern):
            (folder / library.name).symlink_to(library)

    trace = Command(programs / "python")("-c", LOAD_CUDA, module, env=ALONE | {"LD_DEBUG": "libs"}).stderr
    loaded = map(Path, re.findall(r"calling init: (\S+)", trace))
    from_packages = {file.name.split(".")[0] for file in loaded if site / "nvidia" in file.parent.resolve().parents}
    assert from_packages == NVIDIAS | {"libnvrtc-builtins"}
