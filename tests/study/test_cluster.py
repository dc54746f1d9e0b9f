"""A real scheduler and two workers on loopback, which share no folder with the coordinator."""

import json
import os
import subprocess
import sys

import pytest
from studying import assert_same, command, run, tiny, wait_until

import tutee
from tutee.study import pools

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
RULE = """
import os, signal
def first(fitness, count, rng):
    if os.environ.get("DOOMED"):
        os.kill(os.getpid(), signal.SIGKILL)
    return list(range(count))
"""


@pytest.fixture
def cluster(tmp_path_factory):
    home, processes = tmp_path_factory.mktemp("cluster"), []

    def start(*arguments, **variables):
        line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        options = {"cwd": home, "env": os.environ | variables, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen(line, **options))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", file := home / "scheduler.json")
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), "the scheduler is up")
        address = json.loads(file.read_text())["address"]
        for doomed in ("", "yes"):
            start("worker", address, "--nthreads", "1", "--no-nanny", DOOMED=doomed)
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            yield client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_numbers_though_a_worker_dies(cluster, tmp_path, monkeypatch):
    client, (scheduler, _, doomed) = cluster
    (tmp_path / "rule.py").write_text(RULE)
    study = tiny(
        {"replicates": 6, "arms": {}, "schedule.5.culture.choice": f"{tmp_path}/rule.py:first"}
    )
    (tmp_path / "rule.py").unlink()
    here = run(study, tmp_path / "here")

    address, file = client.scheduler.address, tmp_path / "here/study.toml"
    options = "--scheduler", address, "--out", tmp_path / "there", "--allow-code", "--no-report"
    done = command("run", file, *options)
    assert done.returncode == 0, done.stderr
    assert doomed.poll() == -9
    assert_same(tutee.open(tmp_path / "there"), here)
    assert_same(tutee.run(study, executor=client), here)

    with monkeypatch.context() as patch:
        patch.setattr(pools, "edition", lambda: "tutee 0.0.1 (numerics 0)")
        with pytest.raises(tutee.InputError, match=r"the worker at tcp.* cannot be used"):
            tutee.run(study, executor=client, out=tmp_path / "refused")
    assert not (tmp_path / "refused").exists()

    with pytest.raises(tutee.errors.WorkersError):
        tutee.run(study, executor=client, progress=lambda _: (scheduler.kill(), client.close()))
