"""Real servers on loopback, each started in a temporary folder and stopped afterwards."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from toy_runs import call, wait_for

SLURM_CONF = """\
ClusterName=prespec
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SchedulerParameters=sched_interval=1,batch_sched_delay=0
NodeName=first NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=1
NodeName=second NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=1
PartitionName=batch Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(folder, *command, **options):
    with (folder / f"{Path(command[0]).name}.log").open("a") as log:
        server = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=log, stderr=log, process_group=0, **options
        )
        try:
            yield
        finally:
            os.killpg(server.pid, 2)
            server.wait()


@pytest.fixture
def folder():
    """Unlike tmp_path, a server that drops root can enter this."""
    with tempfile.TemporaryDirectory(prefix="prespec-services-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def tracking_server(folder):
    """The URI of an MLflow server backed by PostgreSQL."""
    database, port = free_ports(2)
    binaries = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None
    (data := folder / "postgres").mkdir()
    if user:
        shutil.chown(data, user)
    initialise = [binaries / "initdb", "-D", data, "-U", "mlflow", "-A", "trust"]
    subprocess.run(initialise, user=user, cwd=folder, check=True, capture_output=True)
    postgres = [binaries / "postgres", "-D", data, "-h", "127.0.0.1", "-p", database, "-k", data]
    store = f"postgresql+psycopg2://mlflow@127.0.0.1:{database}/postgres"
    mlflow = ["mlflow", "server", "--backend-store-uri", store, "--port", port, "--workers", 1]
    with serving(folder, *postgres, user=user):
        wait_for(lambda: is_open(database))
        quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with serving(folder, *mlflow, "--artifacts-destination", folder / "artifacts", env=quiet):
            wait_for(lambda: is_open(port))
            yield f"http://127.0.0.1:{port}"


@pytest.fixture
def s3_endpoint(folder, monkeypatch):
    """The URL of an S3-compatible store, with its credentials in the environment."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "prespec")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-secret-for-the-test")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    parts = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    weed = ["weed", "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    weed += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-s3.port.iceberg=0"]
    with serving(folder, *weed, *(f"-{part}={port}" for part, port in ports.items())):
        wait_for(lambda: is_open(ports["s3.port"]))
        yield f"http://127.0.0.1:{ports['s3.port']}"


@pytest.fixture
def slurm(folder, monkeypatch):
    """A Slurm cluster of two one-core nodes, both on this machine. It needs root."""
    conf = folder / "slurm.conf"
    host = socket.gethostname().partition(".")[0]
    conf.write_text(SLURM_CONF.format(host=host, folder=folder, ports=free_ports(3)))
    monkeypatch.setenv("SLURM_CONF", str(conf))
    call(folder, "mungekey", "--create", f"--keyfile={folder}/munge.key")
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munge = [f"--{option}={folder}/munge.{suffix}" for option, suffix in files.items()]
    with ExitStack() as servers:
        servers.enter_context(serving(folder, "munged", "--foreground", *munge))
        wait_for((folder / "munge.socket").exists)
        servers.enter_context(serving(folder, "slurmctld", "-D"))
        for node in ("first", "second"):
            servers.enter_context(serving(folder, "slurmd", "-D", "-N", node))
        wait_for(lambda: "2 idle" in call(folder, "sinfo", "-ho", "%D %t", status=None), seconds=60)
        yield
        call(folder, "scancel", "--user=root")
        wait_for(lambda: not call(folder, "squeue", "-h"))
