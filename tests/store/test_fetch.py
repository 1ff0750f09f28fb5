import hashlib
import random
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from annoeval.errors import InputError
from annoeval.store.fetch import PinnedFile, Unavailable, fetch
from annoeval.store.mirror import sourced

BODY = random.Random(0).randbytes(300_000)
SHA256 = hashlib.sha256(BODY).hexdigest()
PINNED = PinnedFile(name="a.bin", size=len(BODY), sha256=SHA256)
PAGE = b"<html>Please log in</html>"


@pytest.fixture
def pinned(server):
    server.files["/a.bin"] = BODY
    return replace(PINNED, urls=[f"{server.url}/a.bin"])


def cached(cache):
    return [path.read_bytes() for path in cache.glob("files/*/*")]


def test_a_file_is_downloaded_once(server, pinned):
    assert fetch(pinned, offline=False).read_bytes() == BODY
    assert fetch(pinned, offline=True).read_bytes() == BODY
    assert len(server.requests) == 1


def test_offline_makes_no_request(server, pinned):
    with pytest.raises(Unavailable, match="being offline"):
        fetch(pinned)
    assert server.requests == []


def test_cut_transfers_resume_where_they_broke(server, pinned):
    server.faults["/a.bin"] = ["cut"] * 4
    assert fetch(pinned, offline=False).read_bytes() == BODY
    starts = [f"bytes={start}-" for start in (150_000, 225_000, 262_500, 281_250)]
    assert [span for _, span in server.requests] == [None, *starts]


@pytest.mark.parametrize("faults", [["cut", "no ranges"], [429, 429], [503], ["/moved"]])
def test_passing_trouble_is_overcome(server, pinned, faults):
    server.files["/moved"], server.faults["/a.bin"] = BODY, list(faults)
    assert fetch(pinned, offline=False).read_bytes() == BODY
    assert len(server.requests) == len(faults) + (faults[0] != "cut")


@pytest.mark.parametrize(
    ("faults", "told"),
    [
        ([BODY[::-1]], "sha256 checksum"),
        ([PAGE], "26 bytes where 300,000"),
        ([BODY + b"more"], "more than the 300,000 bytes"),
        ([404], "HTTP 404"),
        ([429] * 5, "HTTP 429"),
        (["silent"] * 3, "the connection broke"),
        (["/a.bin"] * 31, "TooManyRedirects"),
    ],
)
def test_a_failure_caches_nothing_and_a_rerun_finishes(server, pinned, cache, faults, told):
    server.faults["/a.bin"] = list(faults)
    with pytest.raises(Unavailable, match=told):
        fetch(pinned, offline=False)
    assert cached(cache) == []
    assert fetch(pinned, offline=False).read_bytes() == BODY


def test_sources_are_tried_in_order(server, pinned):
    server.files["/wrong"] = BODY[::-1]
    paths = ["/gone", "/wrong", "/a.bin", "/unneeded"]
    fetch(replace(pinned, urls=[server.url + path for path in paths]), f"{server.url}/m/", False)
    assert [path for path, _ in server.requests] == ["/m/a.bin", f"/m/{SHA256}/a.bin", *paths[:3]]


def test_a_mirror_url_serves_offline(server, pinned, monkeypatch):
    monkeypatch.setenv("ANNOEVAL_MIRROR", server.url)
    assert fetch(PINNED).read_bytes() == BODY


def test_several_mirrors_are_all_searched(server, pinned, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "copy").write_bytes(BODY)
    assert fetch(PINNED, [server.url, tmp_path / "empty", tmp_path / "copy"]) == tmp_path / "copy"
    assert server.requests == []
    assert fetch(PINNED, [tmp_path / "empty", f"{server.url}/m", server.url]).read_bytes() == BODY


def test_a_mirror_folder_is_searched_by_content(tmp_path):
    deep = tmp_path / "mirror" / "deep"
    deep.mkdir(parents=True)
    (deep / "a.bin").write_bytes(BODY[::-1])
    (deep / "loop").symlink_to(tmp_path / "mirror")
    (deep / "dangling").symlink_to(tmp_path / "nothing")
    with pytest.raises(Unavailable, match=r"deep/a\.bin: its sha256 checksum"):
        fetch(PINNED, tmp_path / "mirror")
    (deep / "renamed").write_bytes(BODY)
    assert fetch(PINNED, tmp_path / "mirror") == fetch(PINNED, deep / "renamed") == deep / "renamed"
    with pytest.raises(InputError, match="does not exist"):
        fetch(PINNED, tmp_path / "mistyped")


def test_a_damaged_cache_entry_is_replaced(pinned, cache):
    fetch(pinned, offline=False).write_bytes(BODY[::-1])
    with pytest.raises(Unavailable, match="checksum"):
        fetch(pinned)
    fetch(pinned, offline=False)
    assert cached(cache) == [BODY]


def test_a_damaged_part_is_started_again(server, pinned, cache):
    server.faults["/a.bin"] = ["cut", 404]
    with pytest.raises(Unavailable):
        fetch(pinned, offline=False)
    (part,) = (path for path in cache.glob("partial/*") if path.suffix != ".lock")
    part.write_bytes(b"junk")
    assert fetch(pinned, offline=False).read_bytes() == BODY


def test_without_a_sha256_something_else_must_vouch(server, pinned, cache):
    def check(path):
        if path.read_bytes() == PAGE:
            raise InputError("a web page")

    bare = replace(pinned, size=None, sha256=None)
    with pytest.raises(ValueError, match="nothing would verify"):
        fetch(bare, offline=False)
    server.faults["/a.bin"] = [PAGE, PAGE]
    by_md5 = replace(bare, md5=hashlib.md5(BODY).hexdigest())
    for file, how in ((bare, check), (by_md5, None)):
        with pytest.raises(Unavailable):
            fetch(file, offline=False, check=how)
    assert cached(cache) == []
    assert fetch(bare, offline=False, check=check).parent.name == SHA256
    assert fetch(by_md5).read_bytes() == BODY


def start(pinned):
    code = f"from annoeval.store.fetch import *; print(fetch({pinned!r}, offline=False))"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


def wait_for_half(cache):
    for _ in range(3000):
        if any(path.stat().st_size == len(BODY) // 2 for path in cache.glob("partial/*")):
            return
        time.sleep(0.01)
    pytest.fail("the download never started")


def test_a_killed_download_is_finished_by_the_next_run(server, pinned, cache):
    server.faults["/a.bin"] = ["pause"]
    with start(pinned) as child:
        try:
            wait_for_half(cache)
        finally:
            child.kill()
    assert cached(cache) == []
    assert fetch(pinned, offline=False).read_bytes() == BODY
    assert server.requests[-1] == ("/a.bin", "bytes=150000-")


def test_two_processes_share_one_download(server, pinned, cache):
    server.faults["/a.bin"] = ["pause"]
    with start(pinned) as first, start(pinned) as second:
        wait_for_half(cache)
        time.sleep(0.5)  # for the other one to reach the lock
        server.resume.set()
        assert first.communicate()[0] == second.communicate()[0] != ""
    assert cached(cache) == [BODY]
    assert len(server.requests) == 1


def test_a_run_keeps_its_metrics_offline(server, pinned, tmp_path, monkeypatch):
    monkeypatch.delenv("ANNOEVAL_OFFLINE", raising=False)
    with sourced(None, True), pytest.raises(Unavailable, match="being offline"):
        fetch(pinned)
    (tmp_path / "a.bin").write_bytes(BODY)
    with sourced(tmp_path / "a.bin", True):
        assert fetch(pinned).read_bytes() == BODY
