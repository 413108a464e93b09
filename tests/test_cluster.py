"""The pipeline on a real two-node Ray cluster, bound to 127.0.0.1."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from projects import ROOT, Project, contents

from cxrfusion import InputError, predict

pytest.importorskip("ray")
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
APPROACHES = ["hierarchical"]
RUN = "import sys, projects; projects.Project(sys.argv[1]).fit()"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def named(cluster, word):
    found = []
    for process in cluster.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if word in " ".join(process.cmdline()[:1]) else []
    return found


@pytest.fixture(scope="module")
def cluster():
    port = free_port()
    with psutil.Popen([ROOT / "scripts/local-cluster", str(port)], env=ENVIRONMENT, stdout=subprocess.PIPE) as started:
        try:
            started.variables = dict(each.split("=") for each in started.stdout.readline().decode().split()[1:])
            deadline = time.time() + 90
            while len(named(started, "raylet")) < 2:
                assert started.variables and time.time() < deadline
                time.sleep(0.2)
            yield started
        finally:
            processes = started.children(recursive=True)
            started.terminate()
            for process in psutil.wait_procs(processes, timeout=10)[1]:
                process.kill()


def test_a_cluster_gives_the_same_models_though_a_worker_and_then_a_node_die(cluster, finished, tmp_path):
    remote = Project.new(tmp_path, approaches=APPROACHES).run(last="simulate")
    environment, killed, addresses = ENVIRONMENT | cluster.variables, [], set()
    with psutil.Popen([sys.executable, "-c", RUN, remote.root], cwd=ROOT / "tests", env=environment) as run:
        while run.poll() is None:
            busy = named(cluster, "ray::_task")
            if busy and not killed and (remote.root / "data/ctgan.partial").exists():
                killed.append(busy[0])
                busy[0].kill()
            node = max(named(cluster, "raylet"), key=psutil.Process.create_time)
            is_past_rows = (remote.root / "data/ctgan").exists()
            if len(killed) == 1 and is_past_rows and set(busy) & set(node.children(recursive=True)):
                for process in (*cluster.children(recursive=True), *run.children(recursive=True)):
                    with suppress(psutil.Error):
                        addresses |= {
                            end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end
                        }
                killed.append(node)
                killed[1].kill()
            time.sleep(0.05)
    assert run.returncode == 0 and len(killed) == 2
    assert {each.removeprefix("::ffff:") for each in addresses} == {"127.0.0.1"}
    for name in APPROACHES:
        assert contents(remote.layout.models / name) == contents(finished.layout.models / name)


def test_an_address_without_a_cluster_is_one_clear_error_and_predict_ignores_it(project, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="no cluster answers"):
        project.run("impute", "impute")
    raw = project.root / "data/raw/demo"
    assert predict(project.root / "data/models/cascade", raw / "clinical.csv", raw / "dicom").rows["predicted"].count()
