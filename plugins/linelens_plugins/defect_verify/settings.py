"""What a station sets."""

from pydantic import BaseModel, ConfigDict

from linelens_plugins.defect_verify.budget import EscapeRate
from linelens_plugins.defect_verify.kinds import Labels


class VerifySettings(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    passing: Labels | None = None
    """The classes that are false calls, as in `dust,oxidation`. `good` always passes. By default,
    as in training."""
    escape_rate: EscapeRate | None = None
    """The share of true defects that may pass, so 0.005 is 0.5%. By default, as in training."""
    reference: bool = False
    """Whether each frame must have a `reference` view of the good board or its artwork. A station
    then waits for it."""
