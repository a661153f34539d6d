"""How a station reads its serials, and what the codes in a frame then say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from linelens.base.errors import LinelensError
from linelens.imaging.codes.code import Code
from linelens.imaging.regions import Box, Region
from linelens.plugin.inspector import Report, error_report
from linelens_contracts.spelling import canonical

_LONGEST_SERIAL = 256
_QUOTED_CODES, _QUOTED_LENGTH = 4, 60


class CodeError(LinelensError):
    """The codes give no serial, or none that can be believed."""

    def __init__(self, reason: str, summary: str) -> None:
        super().__init__(summary)
        self.reason = reason

    @property
    def report(self) -> Report:
        return error_report(self.reason, str(self))


@dataclass(frozen=True)
class Barcode:
    views: tuple[str, ...]
    pattern: str | None = None
    region: Region | Box | None = None
    """A plain box stays where it is in the frame."""
    on: Literal["panel", "boards", "both"] | None = None
    recipe: str = ""
    """The recipe that it belongs to."""
    recipes: tuple[tuple[str, str], ...] = ()
    """Each recipe that a code can choose, with the pattern of such a code."""

    def serial_in(self, code: Code) -> str | None:
        """None if the code cannot be read, or is not of the pattern."""
        text = (code.text or "").strip()
        if self.pattern is not None:
            found = re.fullmatch(self.pattern, text)
            text = (found and found.groupdict().get("serial", text)) or ""
        return text if canonical(text) and len(text) <= _LONGEST_SERIAL else None

    def serial(self, codes: Sequence[Code], said: str | None = None) -> str:
        """The one serial among `codes`, which must be what the header `said`, if anything."""
        serials = {canonical(it): it for it in map(self.serial_in, codes) if it}
        if not serials:
            raise self._none_in(codes)
        if len(serials) > 1:
            hint = "" if self.pattern else "; a `pattern` or a `region` can tell them apart"
            named = _quoted(list(serials.values()))
            raise CodeError("several-codes", f"the codes give different serials: {named}{hint}")
        ((key, serial),) = serials.items()
        if canonical(said) not in ("", key):
            summary = f"the code reads {_quoted([serial])}, but the header says {said!r}"
            raise CodeError("serial-mismatch", summary)
        return serial

    def chosen_recipe(self, codes: Sequence[Code], said: str | None) -> str:
        """By any code in view. A recipe that the header `said` may not be contradicted."""
        texts = [each.text.strip() for each in codes if each.text]
        if not texts:
            raise self._none_in(codes)
        patterns = dict(self.recipes)
        chosen = [name for name, it in patterns.items() if any(re.fullmatch(it, t) for t in texts)]
        if said and (chosen or said in patterns) and said not in chosen:
            summary = f"the header names the recipe {said}, but the code reads {_quoted(texts)}"
            raise CodeError("recipe-mismatch", summary)
        if len(chosen) > 1:
            summary = f"{_quoted(texts)} would choose more than one recipe: {', '.join(chosen)}"
            raise CodeError("several-codes", summary)
        if not (chosen or said):
            raise CodeError("unknown-recipe", f"no recipe's `code` fits {_quoted(texts)}")
        return said or chosen[0]

    def _none_in(self, codes: Sequence[Code]) -> CodeError:
        if texts := [each.text for each in codes if each.text]:
            wanted = f"fit the pattern {self.pattern}" if self.pattern else "make a serial"
            return CodeError("code-pattern", f"{_quoted(texts)} does not {wanted}")
        if codes:
            return CodeError("unreadable-code", "a code is there, but cannot be read")
        return CodeError("no-code", "no code was found")


def _quoted(texts: Sequence[str]) -> str:
    named = ", ".join(repr(text[:_QUOTED_LENGTH]) for text in texts[:_QUOTED_CODES])
    rest = len(texts) - _QUOTED_CODES
    return named + (f" and {rest} more" if rest > 0 else "")
