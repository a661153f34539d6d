"""Reads pick-and-place files as KiCad, Altium, Eagle, EasyEDA and JLCPCB write them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import PurePath

from charset_normalizer import from_bytes

from linelens.sdk import LinelensError, NamedFile, validate
from linelens_plugins.assembly_detect.placements import columns
from linelens_plugins.assembly_detect.placements.model import MOST_PLACEMENTS, Placement, Side, Unit
from linelens_plugins.assembly_detect.placements.table import EAGLE, Table, read_table

__all__ = ["MOST_PLACEMENTS", "Placement", "Side", "Unit", "read_placements"]

_MOST_BYTES = 8 << 20
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_BOTTOM_FILE = re.compile(r"(?<![a-z])(?:bottom|bot|back)(?![a-z])|\.mnb$")


@lru_cache(maxsize=16)
def read_placements(file: NamedFile, unit: Unit | None = None) -> tuple[Placement, ...]:
    """`unit` is for a file that states none."""
    try:
        if len(file.data) > _MOST_BYTES:
            raise LinelensError(f"it is larger than {_MOST_BYTES:,} bytes")
        table = read_table(str(from_bytes(file.data).best() or ""))
        if not 0 < len(table.rows) <= MOST_PLACEMENTS:
            raise LinelensError(f"it lists {len(table.rows):,} parts; 1 to {MOST_PLACEMENTS:,} fit")
        reader = _Reader(table, file.name.casefold(), unit)
        return tuple(reader.placement(number, cells) for number, cells in table.rows)
    except LinelensError as error:
        raise error.under(f"{file.name}: ") from None


class _Reader:
    """Holds what the whole file says about each of its rows."""

    def __init__(self, table: Table, name: str, unit: Unit | None) -> None:
        self._columns = columns.find_columns(table.headings)
        if "rotation" not in self._columns:
            raise LinelensError("it has no rotation column")
        self._eagle = table.headings is EAGLE or "screaming circuits" in table.preamble.casefold()
        self._unit = (
            columns.split_heading(table.headings[self._columns["x"]])[1]
            or columns.stated_unit(table.preamble)
            or unit
            or ("mm" if _is_metric_layout(table, name) else None)
        )
        in_bottom_file = _BOTTOM_FILE.search(name) and not name.endswith(".mnt")
        self._side: Side = "bottom" if in_bottom_file else "top"
        numbers = (columns.split_number(row.get(key, "")) for _, row in table.rows for key in "xy")
        self._decimal_marks = {
            mark
            for digits, _ in filter(None, numbers)
            if not _GROUPED.fullmatch(digits)
            for mark in re.findall("[.,]", digits)[-1:]
        }

    def placement(self, line: int, cells: Mapping[str, str]) -> Placement:
        try:
            side = (
                columns.read_side(cells.get("side", "")) if "side" in self._columns else self._side
            )
            x, y = (self._length(cells, key) for key in "xy")
            if side is None:
                raise LinelensError(f"the side {cells.get('side', '')!r} is neither top nor bottom")
            degrees, _ = self._number(cells, "rotation")
            fields = {key: cells.get(key, "") for key in ("ref", "value", "footprint")}
            if size := "x".join(filter(None, (cells.get("size_x"), cells.get("size_y")))):
                fields["footprint"] = f"{fields['footprint']} {size}".strip()
            place = {"x_mm": x, "y_mm": y, "rotation_deg": round(degrees % 360, 6), "side": side}
            flags = {
                "fit": columns.is_fitted(cells),
                "from_below": self._eagle and side == "bottom",
            }
            return validate(Placement, {**fields, **place, **flags})
        except LinelensError as error:
            raise error.under(f"line {line}: ") from None

    def _length(self, cells: Mapping[str, str], key: str) -> float:
        number, own_unit = self._number(cells, key)
        if (unit := own_unit or self._unit) is None:
            raise LinelensError(
                "the file states no unit. Give mm, mil or inch, with `--unit` or `expect.unit`"
            )
        return round(number * columns.MM_PER[unit], 6) + 0.0

    def _number(self, cells: Mapping[str, str], key: str) -> tuple[float, Unit | None]:
        cell = cells.get(key, "")
        digits, unit = columns.split_number(cell) or ("", None)
        mark = "".join(re.findall("[.,]", digits)[-1:])
        # Only in mil does a board reach into the thousands.
        if key != "rotation" and (unit or self._unit) == "mil" and _GROUPED.fullmatch(digits):
            if self._decimal_marks and mark not in self._decimal_marks:
                mark = ""
            elif mark == "," and not self._decimal_marks:
                raise LinelensError(f"is the comma in {cell} a decimal mark? Write a point for one")
        kept = (char for char in digits if char not in ".," or char == mark)
        try:
            return float("".join(kept).replace(",", ".")), unit
        except ValueError:
            raise LinelensError(f"{key} is {cell!r}, which is not a number") from None


def _is_metric_layout(table: Table, name: str) -> bool:
    """KiCad, JLCPCB and Eagle write millimetres without saying so."""
    if table.headings is EAGLE:
        return PurePath(name).suffix in (".mnt", ".mnb")
    names = {columns.split_heading(heading)[0] for heading in table.headings}
    is_jlcpcb = names >= {"designator", "midx", "midy", "layer"} and not names & {"refx", "padx"}
    return is_jlcpcb or names >= {"ref", "posx", "posy", "rot", "side"}
