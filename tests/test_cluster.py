"""The pipeline on a real two-node Ray cluster, bound to 127.0.0.1."""

import socket
import subprocess
import time
from contextlib import suppress

import psutil
import pytest
from projects import ROOT
from projects import Project, contents
from test_dvc import ENVIRONMENT, shell

pytest.importorskip("ray")
STAGES = ["ingest", "split", "impute", "images", "synthesise_rows", "synthesise_films", "features", "train", "evaluate"]
APPROACHES = ["hierarchical", "stack"]
# One thread, as a Ray task has, since sums depend on how they are shared out.
COMMAND = "export OMP_NUM_THREADS=1; " + " && ".join(
    f"python {ROOT}/stages/{stage}.py {item}"
    for stage in STAGES
    for item in (APPROACHES if stage in ("features", "train") else [""])
)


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


def test_a_cluster_gives_the_same_metrics_though_a_worker_and_then_a_node_die(cluster, tmp_path):
    local = Project.new(tmp_path / "local", approaches=APPROACHES).run(last="simulate")
    remote = local.copy(tmp_path / "remote")
    shell(COMMAND, local.root)
    environment, killed, addresses = ENVIRONMENT | cluster.variables, [], set()
    with psutil.Popen(COMMAND, shell=True, cwd=remote.root, env=environment) as run:
        while run.poll() is None:
            busy = named(cluster, "ray::_task")
            if busy and not killed and (remote.root / "data/ctgan.partial").exists():
                killed.append(busy[0])
                busy[0].kill()
            if len(busy) == 2 and len(killed) == 1 and (remote.root / "data/models/hierarchical.partial").exists():
                for process in (*cluster.children(recursive=True), *run.children(recursive=True)):
                    with suppress(psutil.Error):
                        addresses |= {
                            end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end
                        }
                killed.append(max(named(cluster, "raylet"), key=psutil.Process.create_time))
                killed[1].kill()
            time.sleep(0.05)
    assert run.returncode == 0 and len(killed) == 2
    assert {each.removeprefix("::ffff:") for each in addresses} == {"127.0.0.1"}
    assert contents(remote.root / "metrics") == contents(local.root / "metrics")


def test_an_address_without_a_cluster_is_one_clear_error_and_predict_ignores_it(project, monkeypatch):
    from cxrfusion import predict

    address = f"127.0.0.1:{free_port()}"
    assert "no cluster answers" in shell(
        f"RAY_ADDRESS={address} python {ROOT}/stages/impute.py", project.root, fails=True
    )
    monkeypatch.setenv("RAY_ADDRESS", address)
    raw = project.root / "data/raw/demo"
    assert predict(project.root / "data/models/cascade", raw / "clinical.csv", raw / "dicom").rows["predicted"].count()
