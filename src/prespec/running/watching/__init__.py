"""Watches what a run reads.

`attempts` prepares the watch and gathers its notes into a record's inputs. `hook`, `scope`,
`native` and `scripts` run inside every Python process of a run, whichever environment that is in,
so they use only the standard library of Python 3.8 and import each other by relative names.
"""

import os
import sys
from pathlib import Path

HOOK = Path(__file__).with_name("startup")  # first on PYTHONPATH, it loads the hook
SETTINGS = "watch/settings.json"  # in an attempt's folder


def start(folder: Path) -> None:
    """Watch this process and those that it starts, if the attempt in `folder` was prepared."""
    if hook := sys.modules.get("_prespec_watching.hook"):
        os.environ[hook.VARIABLE] = str(folder / SETTINGS)
        hook.start()
