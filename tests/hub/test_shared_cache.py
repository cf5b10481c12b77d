"""One cache, shared with huggingface_hub."""

import os
import subprocess
import sys
from pathlib import Path

from huggingface_hub import _CACHED_NO_EXIST, scan_cache_dir, try_to_load_from_cache
from huggingface_hub.utils import WeakFileLock

from tests.hub.bevdet_release import FILES, FOLDER, ONNX, REPOSITORY, REVISION, YAML, Cache


def library_download(cache, *names):
    """Returns the paths that it prints."""
    command = [sys.executable, Path(__file__).with_name("library_download.py"), REPOSITORY, REVISION, *names]
    variables = os.environ | {"HF_HUB_CACHE": str(cache.root), "HF_HUB_DISABLE_TELEMETRY": "1"}
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def tree(cache):
    paths = (path for path in (cache.root / FOLDER).rglob("*") if not path.is_dir())
    return {path.relative_to(cache.root): path.readlink() if path.is_symlink() else path.read_bytes() for path in paths}


def test_both_write_the_same_files_and_links(tiercel, hub, cache, tmp_path):
    theirs = Cache(tmp_path / "theirs")
    library_download(theirs, *FILES)
    tiercel("pull", "bevdet")
    assert len(tree(cache)) == 4
    assert tree(cache) == tree(theirs)


def test_the_library_reads_what_we_wrote(tiercel, hub, cache):
    del hub.files[YAML]
    tiercel("pull", "bevdet")
    hub.requests.clear()
    assert library_download(cache, ONNX) == [str(cache.snapshot / ONNX)]
    assert try_to_load_from_cache(REPOSITORY, YAML, cache.root, REVISION) is _CACHED_NO_EXIST
    assert hub.requests == []
    scan = scan_cache_dir(cache.root)
    assert scan.warnings == []
    assert [(repo.repo_id, repo.size_on_disk) for repo in scan.repos] == [(REPOSITORY, len(FILES[ONNX]))]


def test_we_read_what_the_library_wrote(tiercel, hub, cache):
    library_download(cache, *FILES)
    hub.requests.clear()
    done = tiercel("pull", "bevdet")
    assert done.stdout == f"{cache.snapshot}\n"
    assert "warning" not in done.stderr
    assert hub.requests == []


def test_we_wait_for_the_librarys_lock(tiercel, hub, cache):
    cache.lock.parent.mkdir(parents=True)
    with WeakFileLock(cache.lock):
        pull = subprocess.Popen([tiercel, "pull", "bevdet"], stderr=subprocess.PIPE, text=True)
        assert "waiting for another download" in pull.stderr.readline()
        assert hub.downloads == []
    pull.communicate()
    assert cache.contents() == FILES


def test_the_library_waits_for_our_lock(tiercel, hub, cache):
    outcomes = []

    def try_the_lock(request, reply):
        if request.origin != hub.storage:
            return
        try:
            with WeakFileLock(cache.lock, timeout=0.1):
                outcomes.append("taken")
        except TimeoutError:
            outcomes.append("held")

    hub.tamper = try_the_lock
    tiercel("pull", "bevdet")
    assert outcomes == ["held"]
