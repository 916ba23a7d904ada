"""A workspace: the folder that holds params.yaml, registry/ and cards/."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, PositiveInt

from prespec.errors import BadInput, unknown
from prespec.layout import PARAMS, REGISTRY
from prespec.plan.addresses import Address
from prespec.plan.rules import check_no_secret
from prespec.plan.schema import Frozen, Name, Plan, check_name
from prespec.plan.source import Misplaced, Source, read_source
from prespec.plan.study import DEFAULT_SCALE, Study, resolve, scales_of

STAND_INS = {"standard": "laptop"}  # for a study that lacks the scale in params.yaml


class Params(Frozen):
    """What prespec reads of params.yaml. Other keys belong to the user's own DVC stages."""

    model_config = ConfigDict(extra="ignore")

    scale: str = "laptop"
    device: str = "cpu"
    jobs: PositiveInt | None = None  # as many as the cores allow
    slurm: dict[str, Any] = {}  # for submitit's SlurmExecutor
    authorities: list[Address] = []  # they stamp every freeze and amendment
    relay: Address | None = None  # of the beacon
    pools: dict[Name, dict[str, Any]] | None = None


@dataclass(frozen=True)
class Workspace:
    root: Path
    _sources: dict[str, Source] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def find(cls, start: Path | str = ".") -> Self:
        """The workspace that holds `start`."""
        start = Path(start).resolve()
        for folder in (start, *start.parents):
            if (folder / "registry").is_dir() and not (folder / "registry/__init__.py").exists():
                return cls(folder)
        raise BadInput("there is no registry/ here or above. Make a workspace with `prespec init`")

    @property
    def registry(self) -> Path:
        return self.root / REGISTRY

    @cached_property
    def params(self) -> Params:
        if not (self.root / PARAMS).exists():
            return Params()
        source = read_source(self.root / PARAMS, PARAMS)
        return source.validate(Params, source.data)

    def studies(self) -> list[str]:
        return sorted(path.parent.name for path in self.registry.glob("*/study.yaml"))

    def scales(self, study: str) -> list[str]:
        """The scales that a study's file declares."""
        return scales_of(self._source(study))

    def frozen(self) -> list[tuple[str, str]]:
        """Every (study, scale) that has a lock or a record, whatever the study files say today."""
        folders = [*self.registry.glob("*/*/locks"), *self.registry.glob("*/*/runs")]
        return sorted({(f.parent.parent.name, f.parent.name) for f in folders if any(f.iterdir())})

    def pipeline_scale(self, study: str) -> str | None:
        """The scale at which `dvc repro` runs a study, or None if it leaves the study out."""
        scales = self.scales(study)
        asked = self.params.scale
        choices = (asked, STAND_INS.get(asked), DEFAULT_SCALE)
        return next((scale for scale in choices if scale in scales), None)

    def scale(self, study: str, asked: str | None = None) -> str:
        """The scale that a command means: the one asked for, the pipeline's, or the only one."""
        if (study, asked or self.params.scale) in self.frozen():
            return asked or self.params.scale
        scales = self.scales(study)
        only = scales[0] if len(scales) == 1 else self.params.scale
        scale = asked or self.pipeline_scale(study) or only
        if scale not in scales:
            raise BadInput(f"{study}: {unknown('scale', scale, scales)} Choose one with --scale.")
        return scale

    def study(self, name: str, scale: str | None = None) -> Study:
        """A study as its file stands today."""
        study = resolve(self._source(name), name, self.scale(name, scale), self.params.pools or {})
        if not (self.registry / name / study.plan.scale / "locks").exists():
            self.refuse_secrets(study.plan)  # a frozen study stays readable, whatever it holds
        return study

    def refuse_secrets(self, plan: Plan) -> None:
        try:
            check_no_secret(plan, self.root)
        except Misplaced as error:
            overlay = ("scales", plan.scale)
            raise self._source(plan.study).error(error.keys, str(error), overlay) from None

    def _source(self, study: str) -> Source:
        if study not in self._sources:
            if study not in self.studies():
                raise BadInput(unknown("study", study, self.studies()))
            name = f"registry/{study}/study.yaml"
            try:
                check_name(study)
            except ValueError as error:
                raise BadInput(f"{name}: {error}") from None
            self._sources[study] = read_source(self.root / name, name)
        return self._sources[study]
