"""A study's `beacon` setting: the drand chain that its seeds are drawn from."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

QUICKNET_KEY = (
    "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d1064"
    "510d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ec"
    "e45a"
)
LONGEST_WAIT_SECONDS = 365 * 86400


class Beacon(BaseModel):
    """A chain of signed rounds, one for each period. The defaults are drand's quicknet."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    wait: int = Field(
        60, ge=1, le=LONGEST_WAIT_SECONDS, description="Seconds from the freeze to the round."
    )
    public_key: str = Field(QUICKNET_KEY, pattern=r"^[0-9a-f]{192}$")
    genesis_time: int = Field(1692803367, ge=0, lt=2**32, description="Round 1, in Unix time.")
    period: int = Field(3, ge=1, le=86400, description="Seconds between rounds.")

    @property
    def chain(self) -> tuple[str, int, int]:
        """What a reader must trust. The key alone would not fix the time of a round."""
        return self.public_key, self.genesis_time, self.period

    def time_of(self, round_: int) -> datetime:
        return datetime.fromtimestamp(self.genesis_time + self.period * (round_ - 1), UTC)

    def round_after(self, frozen_at: datetime) -> int:
        """The first round that leaves `wait` seconds in which to stamp the lock."""
        seconds = frozen_at.timestamp() + self.wait - self.genesis_time
        return max(0, math.ceil(seconds / self.period)) + 1


def _from_switch(value: Any) -> Any:
    if isinstance(value, bool):
        return {} if value else None
    return value


BeaconSetting = Annotated[
    Beacon | None,
    BeforeValidator(_from_switch, json_schema_input_type=Beacon | bool | None),
    Field(description="`true` draws the seeds from a drand round that follows the freeze."),
]
