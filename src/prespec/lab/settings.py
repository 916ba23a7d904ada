"""The base of every typed section of a config or recipe."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prespec.errors import BadInput, unknown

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
            lines = (_explain(cls, section or cls.section, fault) for fault in error.errors())
            raise BadInput("\n".join(lines)) from None


def _explain(model: Any, section: str, fault: Mapping[str, Any]) -> str:
    keys, cause = fault["loc"], fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        for key in (key for key in keys[:-1] if isinstance(key, str)):
            model = _section_in(model.model_fields[key].annotation)
        keys, cause = keys[:-1], unknown("key", keys[-1], model.model_fields)
    elif keys and fault["type"] != "missing":
        cause += f"; found {fault['input']!r}"
    return f"{'.'.join(map(str, [section, *keys]))}: {cause}"


def _section_in(annotation: Any) -> Any:
    """The section that a field holds, perhaps in a list or as an option."""
    if hasattr(annotation, "model_fields"):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
