"""What an operator's decision teaches a model."""

from typing import Any, NamedTuple

from linelens.journal.reviews import Review
from linelens.plugin.inspector import Inspector
from linelens_contracts import Verdict


class Untaught(NamedTuple):
    cause: str
    """To follow "3 reviews"."""


NOT_KEPT = Untaught("are of frames that are not kept")
_UNSAID = Untaught("do not say what the frame shows")


def label_taught(
    inspector: Inspector[Any, Any], verdict: Verdict, review: Review
) -> str | Untaught:
    if verdict.challenge:
        return Untaught("are of known-bad boards, which must stay unlearnt")
    if verdict.boards and (verdict.region or any(each.skipped for each in verdict.boards)):
        return Untaught("are of a panel's regions, or of a panel with a skipped board")
    given = review.text if inspector.learns_from == "text" else review.label
    if given and given.strip():
        return given.strip()
    # An operator who accepts a spoilt picture has looked at the board instead.
    if verdict.reason == "bad-picture":
        return _UNSAID
    return inspector.implied_label(verdict, review.action == "accept") or _UNSAID
