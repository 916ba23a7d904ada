import pytest
from warmup_registry import WarmupRegistry

TWO_ARMS = """\
title: Two arms
config: {lr: 0.1, width: 64}
factor: [lr]
arms: {a: {}, b: {lr: 0.2}}
results: [loss]
predictions:
  P1: {p: 0.7, claim: b.loss < a.loss}
"""


class Importer(WarmupRegistry):
    def read(self, text, *options, name="results.csv", status=0):
        """Import a file with this text, and return what was printed."""
        (self.root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.import_(name, *options, status=status)

    def import_(self, *arguments, status=0):
        result = self.cli("import", "warmup", *map(str, arguments))
        assert result.exit_code == status, result.output
        return result.output

    def refusal(self, text, *options, **file):
        output = self.read(text, *options, status=2, **file)
        assert not list(self.folder.glob("runs/*"))
        return output

    @property
    def losses(self):
        return self.value("arms.loss")

    @property
    def roles(self):
        history = self.history
        return [(r.label, history.role(r) if r.ended else r.status) for r in history.records]


@pytest.fixture
def study(tmp_path):
    """Makes the study with two arms, with more lines or other words."""

    def make(more="", **changes):
        lines = dict(line.split(":", 1) for line in TWO_ARMS.splitlines()[:5]) | changes
        head = "".join(f"{key}: {value}\n" for key, value in lines.items())
        tail = "" if changes.keys() & {"arms", "results"} else TWO_ARMS.split("\n", 5)[5]
        return Importer(tmp_path, head + tail + more)

    return make


@pytest.fixture(autouse=True)
def cards(request, monkeypatch):
    """Cards take most of an import's time, so only a test that names this fixture gets them."""
    if "cards" not in request.function.__code__.co_varnames:
        monkeypatch.setattr("prespec.cli.importing.refresh_cards", lambda *_: None)
