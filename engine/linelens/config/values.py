"""Kinds of value that several sections take."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)

from linelens.bus.addresses import check_zeromq_address

ZeroMQAddress = Annotated[str, AfterValidator(check_zeromq_address)]
# Read as text, so that `deadline_ms = true` is a fault and not one millisecond.
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(str)]
Offset = Annotated[int, Field(ge=0)]
Length = Annotated[int, Field(gt=0)]
