"""The base of every typed section of a config or recipe."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prespec.errors import BadInput
from prespec.validation import Keys, faults

Fraction = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Frozen, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    section: ClassVar[str] = "config"  # what errors call it

    @classmethod
    def parse(cls, values: Mapping[str, Any], section: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            lines = (_line(section or cls.section, *fault) for fault in faults(cls, error))
            raise BadInput("\n".join(lines)) from None


def _line(section: str, keys: Keys, cause: str) -> str:
    if keys and cause.startswith(f"unknown key {keys[-1]!r}"):
        keys = keys[:-1]
    return f"{'.'.join(map(str, [section, *keys]))}: {cause}"
