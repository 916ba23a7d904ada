"""Python imports this as it starts. It loads prespec's hook, then any sitecustomize that it hides.

The hook gets a package of its own, since this Python may have no prespec, or another one.
"""

import os
import sys

_here = os.path.dirname(__file__)  # noqa: PTH120
sys.path[:] = [entry for entry in sys.path if entry != _here]

if sys.version_info >= (3, 8):  # noqa: UP036
    _package = sys.modules["_prespec_watching"] = type(sys)("_prespec_watching")
    _package.__path__ = [os.path.dirname(_here)]  # noqa: PTH120
    __import__("_prespec_watching.hook").hook.install()

_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
