"""On a real scheduler with worker processes, all on the loopback address."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pandas as pd
import pytest

import annoeval
from annoeval import cluster
from annoeval.cluster import jobs
from tests.cluster.test_captions import METRICS, corpus
from tests.cluster.test_tags import records

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")
local_cluster = pytest.importorskip("annoeval.cluster.local").local_cluster


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as local, distributed.Client(local) as connected:
        yield connected


def test_its_only_ports_are_those_of_tls_on_loopback(client):
    workers = client.scheduler_info()["workers"]
    addresses = {client.scheduler.address, *workers, *(one["nanny"] for one in workers.values())}
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    ports = [s.laddr for one in processes for s in one.net_connections() if s.status == "LISTEN"]
    assert {f"tls://{port.ip}:{port.port}" for port in ports} == addresses
    assert {port.ip for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("credentials", ["none", "its own"])
def test_a_client_without_its_credentials_is_refused(client, credentials, caplog):
    address, security = client.scheduler.address, None
    if credentials == "none":
        address = address.replace("tls://", "tcp://")
    else:  # It trusts the scheduler, so only the scheduler can be the one that refuses.
        security = distributed.Security.temporary()
        security.tls_ca_file = client.security.tls_ca_file
    with pytest.raises(OSError):
        distributed.Client(address, security=security, timeout=2, set_as_default=False)
    with distributed.Client(client.cluster, timeout=30, set_as_default=False) as allowed:
        assert allowed.submit(abs, -1).result() == 1
    # Last, as the scheduler may log this after the client has given up.
    assert "TLS handshake failed" in caplog.text


@pytest.mark.parametrize(("senders", "count"), [(1, 3), (5, 2), (34, 34)])
def test_a_shuffle_keeps_the_senders_order(client, senders, count):
    """Above 32 parts, Dask's shuffle takes two stages. Destination 1 is sent nothing."""

    def send(sender):
        return [(to, (sender, to)) for to in range(count) if to != 1]

    work = jobs.Jobs(client)
    found = list(work.each(work.shuffle(send, range(senders), to=count)))
    assert found == [[(at, to) for at in range(senders) if to != 1] for to in range(count)]


def test_a_metric_from_the_callers_script(client, same):
    words = annoeval.mean_metric("words", lambda batch: [len(p.split()) for p in batch.predictions])
    found = cluster.score_captions(*corpus(), [words], scheduler=client, parts=1)
    same(found, annoeval.score_captions(*corpus(), [words]))


def test_both_commands(client, cli, shards, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere.
    monkeypatch.setattr("annoeval.cluster.local.local_cluster", lambda _: nullcontext(client))
    shards("p", corpus()[0], 3, ".parquet"), shards("r", corpus()[1], 4)
    shards("s", records("long", 0)), shards("t", records("ranked", 1))
    for words in (
        ["captions", "p", "-r", "r/*.jsonl"],
        ["tags", "s/0.jsonl", "--truth", "t/0.jsonl"],
    ):
        alone = cli(*words, "--per-image", "a.csv")
        assert cli(*words, "--per-image", "b.csv", "--scheduler", "local").out == alone.out != ""
        pd.testing.assert_frame_equal(pd.read_csv("a.csv"), pd.read_csv("b.csv"))


def test_a_worker_is_killed_mid_run(client, shards, same):
    inputs = *map(shards, "pr", corpus(400), (3, 4)), METRICS
    pids = client.run(os.getpid)

    def holder():
        """A worker that holds n-grams, which take a shuffle to make again."""
        held = client.has_what()
        return next((w for w, keys in held.items() if any("_count" in str(k) for k in keys)), None)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(cluster.score_captions, *inputs, scheduler=client, parts=6)
        while not (victim := holder()):
            assert not run.done(), run.result()
        os.kill(pids[victim], signal.SIGKILL)
        assert not run.done()
        same(run.result(), annoeval.score_captions(*inputs))


def test_ctrl_c_while_writing_keeps_the_old_table(client, tmp_path, monkeypatch):
    each = jobs.Jobs.each

    def interrupted(self, parts, doing=""):
        for part in each(self, parts, doing):
            yield part
            if doing == "writing":
                raise KeyboardInterrupt

    monkeypatch.setattr(jobs.Jobs, "each", interrupted)
    (table := tmp_path / "each.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        cluster.score_captions(*corpus(), "BLEU-1", scheduler=client, parts=2, per_image=table)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def command(*words):
    words = [sys.executable, "-m", "annoeval", "captions", *words, "--scheduler", "local"]
    return psutil.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True)


def messages(process):
    """Standard error without progress bars. It closes once no process of the run is left."""
    lines = process.communicate(timeout=90)[1].splitlines()
    return [
        line for line in lines if line.strip() and "parts/s" not in line and "s/ parts" not in line
    ]


def test_an_error_on_a_worker_is_one_message(shards, cli):
    predictions, references = corpus()
    words = (
        shards("p", [*predictions, {"image_id": 1, "caption": 2}], 2),
        "-r",
        shards("r", references),
    )
    process = command(*words)
    assert messages(process) == cli("captions", *words).err.splitlines()
    assert process.returncode == 2


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_ctrl_c_leaves_nothing(shards, tmp_path, moment):
    predictions, references = map(shards, "pr", corpus(3000), (30, 30), [".parquet"] * 2)
    process = command(predictions, "-r", references, "--per-image", tmp_path / "out" / "each.csv")

    def ready(child):
        """A worker loads the Parquet reader with its first task."""
        with suppress(psutil.Error):  # Some children end at once.
            return moment == "starting" or any("/_parquet" in m.path for m in child.memory_maps())

    while len(children := process.children()) < 2 or not any(map(ready, children)):
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
    assert (messages(process), process.returncode) == ([], 130)
    assert not list(tmp_path.glob("out/*"))
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, 2)[1])


def test_no_scheduler_at_the_address(cli, shards):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        run = cli("captions", shards("p", corpus()[0]), "--scheduler", address)
    assert (run.status, "cannot reach the scheduler" in run.err) == (2, True)


def test_without_dask(cli, monkeypatch, shards):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run = cli("captions", shards("p", corpus()[0]), "--scheduler", "local")
    assert (run.status, "dask[distributed]" in run.err) == (2, True)
