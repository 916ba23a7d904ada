"""Watches what a run reads.

`attempts` prepares the watch and gathers its notes into a record's inputs. `hook`, `scope`,
`native` and `scripts` run inside every Python process of a run, whichever environment that is in,
so they use only the standard library of Python 3.8 and import each other by relative names.
"""

import sys
from pathlib import Path

HOOK = Path(__file__).with_name("startup")  # first on PYTHONPATH, it loads the hook


def start() -> None:
    """Watch this process for the run that its environment names. A fresh one does so by itself."""
    if hook := sys.modules.get("_prespec_watching.hook"):
        hook.start()
