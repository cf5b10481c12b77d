"""Writes the licences of what a wheel carries into a folder, from the Debian packages that the files came from.

python -m tools.licences FOLDER FILE...

A file is the system's own, auditwheel's renamed copy of a shared library, or certifi's cacert.pem.
"""

import gzip
import hashlib
import importlib.metadata
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

TABLE = Path(__file__).resolve().parents[1] / "packaging/carried.txt"
LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
COM_ERR_MANUAL = Path("/usr/share/info/com_err.info.gz")
PREFACE = """\
This wheel carries the files below, which are not Tiercel's. Each licence is in the file named after its package, and
common-licenses/ has the texts that those refer to. A Debian package's file also covers parts that are not carried.

`apt-get source SOURCE=VERSION` gives the source of a Debian package. The libraries under the LGPL are separate files
in tiercel.libs/, which you may replace.

Portions of this software are copyright The FreeType Project (www.freetype.org). All rights reserved.
This software is based in part on the work of the Independent JPEG Group.
This product includes software developed by Computing Services at Carnegie Mellon University.

"""


class Project(NamedTuple):
    name: str
    licence: str


class Package(NamedTuple):
    name: str
    source: str
    copyright: str


def read_table() -> dict[str, Project]:
    """By the part of a file's name before its first dot."""
    rows = [re.split(r" *\| ", line) for line in TABLE.read_text().splitlines() if not line.startswith("#")]
    return {stem: Project(name, licence) for name, licence, stems in rows for stem in stems.split()}


def original(file: Path) -> Path:
    """auditwheel puts the start of a library's SHA-256 in the name of its copy."""
    renamed = re.fullmatch(r"([^.]+)-([0-9a-f]{8})(\..+)", file.name)
    if not renamed:
        return file
    library = LIBRARIES / (renamed[1] + renamed[3])
    if not library.is_file() or not hashlib.sha256(library.read_bytes()).hexdigest().startswith(renamed[2]):
        sys.exit(f"{file.name} is no copy of a library in {LIBRARIES}, so its licence is not known")
    return library


def dpkg_query(*words: str) -> str:
    return subprocess.run(["dpkg-query", *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def com_err_licence() -> str:
    """Debian's file gives all of e2fsprogs as GPL "for simplification". This library's own terms are in its manual."""
    if not COM_ERR_MANUAL.is_file():
        sys.exit(f"there is no {COM_ERR_MANUAL}: install comerr-dev with its manual, which slim images leave out")
    manual = gzip.decompress(COM_ERR_MANUAL.read_bytes()).decode()
    return re.findall(r"Copyright \(C\) 1987.*?implied warranty\.\n", manual, re.DOTALL)[0]


def package_of(file: Path) -> Package:
    if file.name == "cacert.pem":
        certifi = importlib.metadata.distribution("certifi")
        [licence] = [path for path in certifi.files or [] if path.name == "LICENSE"]
        return Package("certifi", f"certifi {certifi.version}, from PyPI", licence.read_text())
    # dpkg knows some libraries by /lib, which is a link to /usr/lib.
    owner = dpkg_query("--search", "*" + str(file).removeprefix("/usr")).split(": ")[0]
    name, source = dpkg_query("--show", "--showformat=${Package} ${source:Package}=${source:Version}", owner).split()
    if name == "libcom-err2":
        return Package(name, source, com_err_licence())
    return Package(name, source, Path("/usr/share/doc", name, "copyright").read_text())


def main() -> None:
    folder, *carried = map(Path, sys.argv[1:])
    projects, files = read_table(), sorted(map(original, carried), key=lambda file: file.name.lower())
    if unknown := [file.name for file in files if file.name.split(".")[0] not in projects]:
        sys.exit(f"{TABLE} does not allow the wheel to carry {', '.join(unknown)}")

    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    index = PREFACE
    for file in files:
        project, package = projects[file.name.split(".")[0]], package_of(file)
        (folder / f"{package.name}.txt").write_text(package.copyright)
        index += f"{file.name}: {project.name} ({project.licence}), see {package.name}.txt; source {package.source}\n"
    (folder / "README.txt").write_text(index)


if __name__ == "__main__":
    main()
