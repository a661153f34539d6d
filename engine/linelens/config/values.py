"""Kinds of value that several sections take."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from linelens.base.errors import LinelensError
from linelens.base.named_files import named_path
from linelens.base.network.addresses import check_zeromq_address, is_loopback
from linelens.base.network.curve import check_key

__all__ = [
    "FileName", "Length", "Offset", "Positive", "PublicKey", "Secret", "ZeroMQAddress",
    "is_loopback",
]  # fmt: skip

ZeroMQAddress = Annotated[str, AfterValidator(check_zeromq_address)]
PublicKey = Annotated[str, AfterValidator(check_key)]
FileName = Annotated[str, Field(pattern=r"^[^\x00]+$")]
# Read as text, so that `deadline_ms = true` is a fault and not one millisecond.
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(str)]
Offset = Annotated[int, Field(ge=0)]
Length = Annotated[int, Field(gt=0)]


class Secret(BaseModel, frozen=True, hide_input_in_errors=True):
    """Where a secret is. It does not hold the secret, so no dump or repr can show it."""

    env: str | None = None
    file: FileName | None = None

    @model_validator(mode="before")
    @classmethod
    def _names_one_place(cls, given: object) -> object:
        if isinstance(given, cls) or (
            isinstance(given, dict) and bool(given.get("env")) != bool(given.get("file"))
        ):
            return given
        raise ValueError('say where the secret is, as { env = "NAME" } or { file = "PATH" }')

    def reveal(self, folder: Path) -> str:
        """A relative `file` starts from `folder`. The line end that editors add is left out."""
        if self.file:
            path = named_path(folder, self.file)
            try:
                secret = path.read_text("utf-8-sig").rstrip("\r\n")
            except OSError as error:
                raise LinelensError(f"cannot read {path}: {error.strerror}") from None
            except ValueError:
                raise LinelensError(f"{path} is not UTF-8 text") from None
            if not secret:
                raise LinelensError(f"{path} is empty")
        elif not (secret := os.environ.get(self.env or "", "")):
            raise LinelensError(f"the environment variable {self.env} is empty or not set")
        return secret
