"""Every call that needs POSIX: file locks, sessions, process groups, affinity and fork.

Workers import this module, so it imports only the standard library.
"""

import fcntl
import json
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Protocol

GRACE_SECONDS = 120  # for a stopped worker to save its checkpoint
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
MESSAGE_BYTES = 1 << 16


class Child(Protocol):
    """A process that leads a session of its own."""

    pid: int

    def poll(self) -> int | None: ...

    def terminate(self) -> None: ...

    def wait(self) -> int: ...


def cores() -> int:
    return os.process_cpu_count() or 1


def try_lock(path: Path) -> IO[str] | None:
    """An open file that holds the lock until every process has closed it; None if it is taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def spawn(
    command: Sequence[str], cwd: Path, environment: Mapping[str, str], descriptors: Sequence[int]
) -> Child:
    """`descriptors` are its input, its output, and any that it is only to keep open."""
    stdin, stdout, *kept = descriptors
    return subprocess.Popen(
        command,
        cwd=cwd,
        env=environment,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.STDOUT,
        pass_fds=kept,
        start_new_session=True,
    )


def output_of(command: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> str:
    """In a session of its own, so that the Ctrl-C that stops the runs lets it finish."""
    return subprocess.run(
        command,
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
        check=True,
        start_new_session=True,
    ).stdout


def kill_group(child: Child) -> None:
    """End it, and whatever it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    if child.poll() is None:  # a child that was just forked has no group yet
        with suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGKILL)
    child.wait()


def wait_in_handler(child: Child) -> None:
    """Not `child.wait`, whose lock is held by the call that the signal interrupted."""
    with suppress(ChildProcessError):
        os.waitpid(child.pid, 0)


def die_with_supervisor() -> None:
    """Standard input is a pipe that the supervisor never writes to. It ends when that dies."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def handle_stop_signals(handler: Any) -> None:
    """In this process alone: one forked from it, such as a prefetcher, must still end when told."""
    before = {number: signal.signal(number, handler) for number in STOP_SIGNALS}

    def restore() -> None:
        for number, earlier in before.items():
            if signal.getsignal(number) is handler:
                signal.signal(number, earlier)

    os.register_at_fork(after_in_child=restore)


def can_fork() -> bool:
    """Whether this process has one thread, once those that stop for a fork have stopped."""
    threads = Path("/proc/self/task")
    if not threads.is_dir():
        return False
    if not (pid := os.fork()):
        os._exit(0)
    os.waitpid(pid, 0)
    return len(list(threads.iterdir())) == 1


def serve_forks() -> str | None:
    """Answer a `Forker`. Returns its argument in each child, and None here once it has gone."""
    channel = socket.socket(fileno=os.dup(0))
    with channel, suppress(ConnectionError):
        channel.send(b"true")
        while (received := socket.recv_fds(channel, MESSAGE_BYTES, 16))[0]:
            request, descriptors = json.loads(received[0]), received[1]
            if "poll" in request:
                pid, status = os.waitpid(request["poll"], 0 if request["wait"] else os.WNOHANG)
                answer = os.waitstatus_to_exitcode(status) if pid else None
            elif not (answer := os.fork()):
                _become_child(*descriptors[:2])
                return str(request["fork"])
            for descriptor in descriptors:
                os.close(descriptor)
            channel.send(json.dumps(answer).encode())
    return None


def _become_child(stdin: int, stdout: int) -> None:
    os.setsid()
    for descriptor, standard in ((stdin, 0), (stdout, 1), (stdout, 2)):
        os.dup2(descriptor, standard)
    os.close(stdin)
    os.close(stdout)


class Forker:
    """Starts a command that calls `serve_forks`, and has it fork. Raises OSError if it ends."""

    def __init__(self, command: Sequence[str], cwd: Path, environment: Mapping[str, str]) -> None:
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._server = spawn(command, cwd, environment, [theirs.fileno(), subprocess.DEVNULL])
        try:
            self._answer()
        except BaseException:
            self.close()
            raise

    @property
    def is_alive(self) -> bool:
        return self._server.poll() is None

    def fork(self, argument: str, descriptors: Sequence[int]) -> Child:
        """`descriptors` are as for `spawn`."""
        return _Forked(self, self.ask({"fork": argument}, descriptors))

    def ask(self, request: dict[str, Any], descriptors: Sequence[int] = ()) -> Any:
        socket.send_fds(self._channel, [json.dumps(request).encode()], descriptors)
        return self._answer()

    def close(self) -> None:
        self._channel.close()
        kill_group(self._server)

    def _answer(self) -> Any:
        if not (answer := self._channel.recv(MESSAGE_BYTES)):
            raise ConnectionError("the process that forks has ended")
        return json.loads(answer)


class _Forked:
    def __init__(self, forker: Forker, pid: int) -> None:
        self._forker, self.pid = forker, pid
        self._code: int | None = None

    def poll(self, wait: bool = False) -> int | None:
        if self._code is None:
            try:
                self._code = self._forker.ask({"poll": self.pid, "wait": wait})
            except OSError:  # its parent was killed, so nobody will learn its exit status
                self._code = -signal.SIGKILL if wait or not self._is_running() else None
        return self._code

    def terminate(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)

    def wait(self) -> int:
        return self.poll(wait=True) or 0

    def _is_running(self) -> bool:
        try:
            return Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
        except OSError:
            return False
