from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from linelens.sdk import is_loopback, split_address
from linelens_plugins.adapters.checks import Address

REGISTERS_PER_STATION, COILS_PER_STATION = 200, 8
_ADDRESSES = 65536
_CLIENT_KEYS = {"signals", "unit", "first_register", "first_coil", "first_input", "poll_ms"}
Offset = Annotated[int, Field(ge=0, lt=_ADDRESSES)]


class ModbusSettings(BaseModel):
    stations: list[str] = Field(min_length=1, max_length=247)
    """The stations that it serves. As a server, the first is unit 1."""
    listen: Address = "127.0.0.1:1502"
    """Its address as a server, unless there is `connect`."""
    trusted_network: bool = False
    """Listen beyond loopback. Modbus has no login, so anyone there can trigger."""
    recipes: dict[Annotated[int, Field(ge=1, le=65535)], str] = Field(default_factory=dict)
    """The recipes that the PLC may ask for, by number."""
    reasons: dict[str, Annotated[int, Field(ge=1, le=65535)]] = Field(default_factory=dict)
    """Numbers for your own inspectors' reasons, by reason."""
    hold_s: float = Field(default=10, gt=0, le=3600)
    """A result that is not taken is cleared after this long."""
    connect: Address | None = None
    """The PLC or I/O module that it is a client of, as HOST:PORT."""
    signals: Literal["registers", "coils"] = "registers"
    """As a client: whether it uses holding registers, or coils and one discrete input."""
    unit: int = Field(default=1, ge=0, le=255)
    """As a client: the other side's unit number."""
    first_register: Offset = 0
    """As a client: where the first station's registers start. Each next one is 200 further."""
    first_coil: Offset = 0
    """As a client: where the first station's coils start. Each next one is 8 further."""
    first_input: Offset = 0
    """As a client: the discrete input that triggers the first station. The others follow."""
    poll_ms: float = Field(default=10, ge=1, le=1000)
    """As a client: the pause between two looks for a trigger."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.connect and "listen" in self.model_fields_set:
            raise ValueError("give `listen` for a server or `connect` for a client, not both")
        if not self.connect and (unused := sorted(_CLIENT_KEYS & self.model_fields_set)):
            raise ValueError(f"`{unused[0]}` is only for a client, which needs `connect`")
        if not (self.connect or self.trusted_network or is_loopback(split_address(self.listen)[0])):
            raise ValueError(
                f"{self.listen} can be reached from other machines, and Modbus has no login. Set "
                "`trusted_network = true` if only the line's own equipment is on that network"
            )
        count = len(self.stations)
        ends = self.first_register + REGISTERS_PER_STATION * count, self.first_input + count
        if max(*ends, self.first_coil + COILS_PER_STATION * count) > _ADDRESSES:
            raise ValueError("the last station would lie beyond address 65535")
        return self
