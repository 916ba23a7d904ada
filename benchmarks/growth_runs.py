"""What a run costs that reports, prints or writes a great deal, with memory and time capped.

python benchmarks/growth_runs.py [KIND=COUNT...]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prespec.wording import size

MOST_BYTES, MOST_CPU_SECONDS = 8 * 10**9, 600  # for each process
KINDS = {
    "points": "for i in range(n): ctx.log(i, loss=random.random())",
    "rows": "ctx.table('t', ({'i': i, 'y': random.random(), 'w': 'abc'} for i in range(n)))",
    "line-mb": "for i in range(n): print('0.1234, ' * 125_000, end='')\n    raise RuntimeError",
    "files": "for i in range(n): (ctx.dir / f'{i}.txt').write_text(str(i))",
    "file-mb": "with open(ctx.dir / 'w', 'wb') as f: f.writelines([random.randbytes(10**6)] * n)",
}
USUAL = ["points=2000000", "rows=500000", "line-mb=20", "files=20000", "file-mb=200"]
PLACES = ["registry/s", "cards", "data/runs", ".dvc/cache", "mlruns", "mlflow.db", ".prespec"]
STUDY = "title: T\nentry: e:run\nconfig: {}\nfactor: []\narms: {a: {}}\nresults: [loss]\n"


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))


def measure(root: Path, kind: str, count: int) -> str:
    prespec = [sys.executable, "-m", "prespec"]
    subprocess.run([*prespec, "init", root], stdout=subprocess.DEVNULL, check=True)
    (root / "registry/s").mkdir()
    (root / "registry/s/study.yaml").write_text(STUDY)
    body = f"n = {count}\n    ctx.result(loss=1.0)\n    {KINDS[kind]}"
    (root / "e.py").write_text(f"import random\ndef run(config, ctx):\n    {body}\n")
    start = time.perf_counter()
    child = subprocess.Popen(
        [*prespec, "run", "s"], cwd=root, stdout=subprocess.DEVNULL, preexec_fn=cap
    )
    _, status, usage = os.wait4(child.pid, 0)
    sizes = ", ".join(f"{place} {size(bytes_in(root / place))}" for place in PLACES)
    return (
        f"status {os.waitstatus_to_exitcode(status)}, {time.perf_counter() - start:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s CPU, {usage.ru_maxrss >> 10} MB; {sizes}"
    )


def bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


if __name__ == "__main__":
    for case in sys.argv[1:] or USUAL:
        kind, _, count = case.partition("=")
        with tempfile.TemporaryDirectory() as folder:
            print(f"{case}: {measure(Path(folder), kind, int(count))}", flush=True)
