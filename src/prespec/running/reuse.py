"""Whether a run must be made, or a record can stand for it."""

from prespec.registry.history import History
from prespec.running.files import find_files
from prespec.running.planned import Run


def why_run(run: Run, history: History, code_digest: str) -> str | None:
    """Why a run must be made, or None if a record with its files here can be reused."""
    counted = run.counted(history)
    if counted is None:
        return "it will count"
    if run.again:
        return "a replication"
    if counted.kind == "reported":
        return None
    ended = [counted, *(r for r in history.records if r.replicates == counted.id and r.ended)]
    same_code = [record for record in ended if record.code and record.code.digest == code_digest]
    same_data = [record for record in same_code if record.data == run.data]
    if any(find_files(run.workspace, history, record) for record in same_data):
        return None
    if same_data:
        return "a replication, since its files are missing here or damaged"
    return f"a replication, since the {'data' if same_code else 'code'} has changed"
