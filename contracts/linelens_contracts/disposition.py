"""What an operator decided about a frame."""

from pydantic import Field

from linelens_contracts.verdict import Result


class Disposition(Result):
    """A frame's result as it stands after an operator's decision. Flat ASCII, with no nulls."""

    n: int = Field(description="That of the frame's result, which tells apart frames of one id.")
    site: str = Field(description="Empty where the frame named none.")
    attempt: int
    revision: int = Field(
        description="Counts this frame's dispositions from 1, and leaps after a restore. "
        "The highest holds."
    )
    by: str = Field(description="The operator.")
