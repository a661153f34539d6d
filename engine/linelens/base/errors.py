"""Errors whose message is written for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class LinelensError(Exception):
    """Something that the user can mend. Commands print its message and exit with 2."""

    def under(self, place: str) -> "LinelensError":
        """The same error, with `place` before each line."""
        return LinelensError("\n".join(place + line for line in str(self).splitlines()))


class BadExpectation(LinelensError):
    """An expectation that the inspector cannot check, such as a label that it never learnt."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: its likely spelling, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[close[0]]!r}?"
    return f"known: {', '.join(sorted(by_folded.values()))}" if by_folded else "there are none"


def describe(error: BaseException) -> str:
    """One line about any exception."""
    text = " ".join(str(error).split())
    return text if isinstance(error, LinelensError) else f"{type(error).__name__}: {text}"
