import platform
import subprocess
import sys

import pytest

FAULTS_ONCE_WARM = """
import resource, threading
from prespec.lab.training.hardware import keep_freed_memory

def work():
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        blocks = [b"x" * 40_000_000 for _ in range(3)]
        del blocks
    print(resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before)

keep_freed_memory()
work()
threading.Thread(target=work).start()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_freed_memory_is_used_again_without_page_faults_on_any_thread():
    printed = subprocess.check_output([sys.executable, "-c", FAULTS_ONCE_WARM], text=True)
    main, other = map(int, printed.split())
    assert max(main, other) < 20
