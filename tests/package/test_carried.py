"""What a wheel carries beside Tiercel, as far as that shows without building one: fonts, and the list of licences."""

import hashlib
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT, Command
from tools.licences import LIBRARIES, read_table

FONTS = Path("/usr/share/fonts/truetype/dejavu")

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-query"), reason="the wheel is built on Debian")


def test_an_installations_own_fonts_draw_the_same_picture(tiercel, tmp_path):
    def picture(command, code=0, **env):
        words = ("run", "bevdet", ROOT / "demo/drive/000.json", "--weights", ROOT / "demo/model", "--overwrite")
        done = command(*words, "--plot", tmp_path / "picture.png", code=code, env=env)
        return done.stderr if code else (tmp_path / "picture.png").read_bytes()

    (tmp_path / "no_fonts.conf").write_text("<fontconfig/>")
    installed, fonts = Command(shutil.copy(tiercel, tmp_path)), tmp_path / "share/tiercel/fonts"
    fonts.mkdir(parents=True)
    shutil.copy(FONTS / "DejaVuSans.ttf", fonts)
    assert "cannot read the font" in picture(installed, code=1)
    shutil.copy(FONTS / "DejaVuSans-Bold.ttf", fonts)
    assert picture(installed, FONTCONFIG_FILE=tmp_path / "no_fonts.conf") == picture(tiercel)


def as_auditwheel_names(library):
    file = (LIBRARIES / library).resolve()
    return file.name.replace(".", f"-{hashlib.sha256(file.read_bytes()).hexdigest()[:8]}.", 1)


def write_licences(folder, *files, code=0):
    return Command(sys.executable)("-m", "tools.licences", folder, *files, code=code, cwd=ROOT)


def test_a_licence_comes_from_the_package_of_its_file(tmp_path):
    write_licences(tmp_path, as_auditwheel_names("libjansson.so"), FONTS / "DejaVuSans.ttf")
    assert "see libjansson4.txt; source jansson=" in (tmp_path / "README.txt").read_text()
    assert "Petri Lehtinen" in (tmp_path / "libjansson4.txt").read_text()
    assert "Bitstream" in (tmp_path / "fonts-dejavu-core.txt").read_text()
    assert (tmp_path / "common-licenses/LGPL-3").is_file()


def test_a_library_under_the_gpl_is_refused(tmp_path):
    assert "not allow the wheel to carry libjbig" in write_licences(tmp_path, LIBRARIES / "libjbig.so.0", code=1).stderr


def test_a_library_that_is_not_the_systems_is_refused(tmp_path):
    other = re.sub(r"-\w{8}\.", "-00000000.", as_auditwheel_names("libjansson.so"))
    assert "its licence is not known" in write_licences(tmp_path, other, code=1).stderr


def test_the_manual_lists_each_project_under_its_licence():
    listed = re.findall(r"^- \*\*(\w+):\*\* (.*?)\.$", (ROOT / "docs/install.md").read_text(), re.MULTILINE | re.DOTALL)
    in_manual = {(name, licence.lower()) for licence, names in listed for name in re.split(r",\s", names)}
    assert in_manual == {(project.name, project.licence.lower()) for project in read_table().values()}
