"""Reads pick-and-place files as the common design tools write them, as text or as workbooks."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from linelens.sdk import LinelensError, NamedFile, validate
from linelens_plugins.assembly_detect.placements import columns
from linelens_plugins.assembly_detect.placements.model import (
    MOST_PLACEMENTS,
    BottomRule,
    Placement,
    Side,
    Unit,
)
from linelens_plugins.assembly_detect.placements.table import Listing, read_listings
from linelens_plugins.assembly_detect.placements.tools import habits_of, side_by_name
from linelens_plugins.assembly_detect.placements.units import choose_unit

__all__ = ["MOST_PLACEMENTS", "BottomRule", "Placement", "Side", "Unit", "read_placements"]

_MOST_BYTES = 8 << 20
_GROUPED = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")  # No board lies 100,000 mil from its origin.


@lru_cache(maxsize=16)
def read_placements(
    file: NamedFile, unit: Unit | None = None, side: Side | None = None
) -> tuple[Placement, ...]:
    """`unit` and `side` are for a file that states none."""
    try:
        if len(file.data) > _MOST_BYTES:
            raise LinelensError(f"it is larger than {_MOST_BYTES:,} bytes")
        listings = read_listings(file.data)
        if not 0 < (count := sum(len(each.rows) for each in listings)) <= MOST_PLACEMENTS:
            raise LinelensError(f"it lists {count:,} parts; 1 to {MOST_PLACEMENTS:,} fit")
        sheets = [
            _Reader(each, file.name, unit, side).placements() for each in listings if each.rows
        ]
        sides = [side for sheet in sheets for side in {each.side for each in sheet}]
        if len(sides) > len(set(sides)):
            raise LinelensError("several sheets list parts of one side. Keep the one that applies")
        return tuple(placement for sheet in sheets for placement in sheet)
    except LinelensError as error:
        raise LinelensError(f"{file.name}: {error}") from None


class _Reader:
    """Holds what the whole file says about each of its rows."""

    def __init__(self, listing: Listing, name: str, unit: Unit | None, side: Side | None) -> None:
        self._rows, self._given_unit = listing.rows, unit
        self._columns = columns.find_columns(listing.headings)
        if "rotation" not in self._columns:
            raise LinelensError("it has no rotation column")
        self._habits = habits_of(listing, name)
        in_heading = columns.split_heading(listing.headings[self._columns["x"]])[1]
        self._stated_unit = in_heading or columns.stated_unit(listing.remarks)
        self._side = side_by_name(listing.sheet) or side_by_name(name) or side or "top"
        cells = (row.get(key, "") for _, row in listing.rows for key in "xy")
        self._decimal_marks = {
            mark
            for digits, _ in filter(None, map(columns.split_number, cells))
            if not _GROUPED.fullmatch(digits)
            for mark in re.findall("[.,]", digits)[-1:]
        }

    def placements(self) -> list[Placement]:
        places = []
        for line, cells in self._rows:
            with _at(line):
                places.append(
                    (self._side_of(cells), self._number(cells, "x"), self._number(cells, "y"))
                )
        unit = self._stated_unit
        if not unit and not all(x[1] and y[1] for _, x, y in places):
            fuller = Counter(side for side, _, _ in places).most_common(1)[0][0]
            spots = [
                (x[0], y[0], _footprint(cells))
                for (side, x, y), (_, cells) in zip(places, self._rows, strict=True)
                if side == fuller and not x[1]
            ]
            unit = choose_unit(spots, self._given_unit, self._habits.units)
        return [self._placement(line, cells, unit or "mm") for line, cells in self._rows]

    def _placement(self, line: int, cells: Mapping[str, str], unit: Unit) -> Placement:
        with _at(line):
            columns.check_flags(cells)
            side = self._side_of(cells)
            rules = self._habits.bottom_rules if side == "bottom" else ()
            x, y = (self._length(cells, key, unit) for key in "xy")
            fields = {
                **{key: cells.get(key, "") for key in ("ref", "value")},
                "footprint": _footprint(cells),
                "x_mm": x,
                "y_mm": y,
                "rotation_deg": round(self._number(cells, "rotation")[0] % 360, 6),
                "side": side,
                "fit": columns.is_fitted(cells),
                "from_below": rules == ("from-below",),
                "possible_rules": rules if len(rules) > 1 else (),
            }
            return validate(Placement, fields)

    def _side_of(self, cells: Mapping[str, str]) -> Side:
        for key, read in (("side", columns.read_side), ("mirror", columns.read_mirror)):
            if key in self._columns:
                if side := read(cell := cells.get(key, "")):
                    return side
                raise LinelensError(f"the side {cell!r} is neither top nor bottom")
        # Eagle writes a mirrored part's angle as MR90.
        return "bottom" if cells.get("rotation", "").casefold().startswith("m") else self._side

    def _length(self, cells: Mapping[str, str], key: str, unit: Unit) -> float:
        number, own_unit = self._number(cells, key, unit)
        return round(number * columns.MM_PER[own_unit or unit], 6) + 0.0

    def _number(
        self, cells: Mapping[str, str], key: str, usual: Unit | None = None
    ) -> tuple[float, Unit | None]:
        cell = cells.get(key, "")
        digits, unit = columns.split_number(cell) or ("", None)
        mark = "".join(re.findall("[.,]", digits)[-1:])
        # Only in mil does a board reach into the thousands.
        if usual and (unit or usual) == "mil" and _GROUPED.fullmatch(digits):
            if self._decimal_marks and mark not in self._decimal_marks:
                mark = ""
            elif mark == "," and not self._decimal_marks:
                raise LinelensError(f"is the comma in {cell} a decimal mark? Write a point for one")
            elif not self._decimal_marks:
                raise LinelensError(f"is the point in {cell} a decimal mark? If not, leave it out")
        kept = (char for char in digits if char not in ".," or char == mark)
        try:
            return float("".join(kept).replace(",", ".")), unit
        except ValueError:
            raise LinelensError(f"{key} is {cell!r}, which is not a number") from None


def _footprint(cells: Mapping[str, str]) -> str:
    """With the size after it, where that has columns of its own."""
    size = "x".join(filter(None, (cells.get("size_x"), cells.get("size_y"))))
    return f"{cells.get('footprint', '')} {size}".strip()


@contextmanager
def _at(line: int) -> Iterator[None]:
    try:
        yield
    except LinelensError as error:
        raise error.under(f"line {line}: ") from None
