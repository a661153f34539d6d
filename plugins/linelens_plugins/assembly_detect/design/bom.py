"""Reads a bill of materials: each reference's value, its alternates, and whether it is fitted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from linelens.sdk import LinelensError, NamedFile, Table, decode_tables
from linelens_plugins.assembly_detect.design.model import Part
from linelens_plugins.assembly_detect.placements import MOST_PLACEMENTS
from linelens_plugins.assembly_detect.placements.columns import (
    check_flags,
    find_columns,
    fitted_by_fields,
    is_fitted,
    read_flag,
    split_heading,
)

_PART_NUMBER = re.compile(
    r"mpn|(?:manufacturers?|mf[gr]|manuf?)(?:part|pn|no|number)|part(?:nu|no)"
)
_ALTERNATE = re.compile("alt|subst|secondsource|2ndsource|approved|equivalent|replacement")
_NO_NUMBER = ("", "any", "n/a", "na", "none", "generic", "tbd", "-", "~")
_RANGE = re.compile(r"([a-z_]+)(\d{1,5})(?:-|\.\.\.?|~|…|\N{EN DASH})(?:\1)?(\d{1,5})")
_AROUND_A_DASH = re.compile(r"\s*(-|\.\.\.?|~|…|\N{EN DASH})\s*")
_MOST_TITLE_LINES = 200


@dataclass(frozen=True)
class Entry:
    value: str
    footprint: str
    alternates: tuple[str, ...]
    fit: bool


def read_bom(file: NamedFile) -> dict[str, Entry]:
    """By reference, in lower case."""
    entries: dict[str, Entry] = {}
    try:
        for table in decode_tables(file.data, lambda cell: find_columns([cell])):
            for ref, entry in _entries(table):
                entries[ref] = _merged(entries[ref], entry) if ref in entries else entry
                if len(entries) > MOST_PLACEMENTS:
                    raise LinelensError(f"it lists more than {MOST_PLACEMENTS:,} parts")
        if not entries:
            raise LinelensError("found no column of designators, with parts under it")
    except LinelensError as error:
        raise LinelensError(f"{file.name}: {error}") from None
    return entries


def apply_bom(parts: Sequence[Part], entries: Mapping[str, Entry], name: str) -> list[Part]:
    """A part that the BOM leaves out stays as designed: many list only what a machine places."""
    refs = {part.ref.casefold() for part in parts}
    if 2 * len(refs & entries.keys()) < min(len(refs), len(entries)):
        raise LinelensError(f"{name}: most of its designators are not in the design")
    return [_applied(part, entries.get(part.ref.casefold())) for part in parts]


def _applied(part: Part, entry: Entry | None) -> Part:
    if entry is None:
        return part
    value = entry.value if entry.value and entry.fit else part.value
    alternates = tuple(each for each in entry.alternates if each != value)
    return replace(part, value=value, alternates=alternates, fit=part.fit and entry.fit)


def _merged(first: Entry, second: Entry) -> Entry:
    """A reference on several rows may be any of them."""
    if first.fit != second.fit:
        return first if first.fit else second
    alternates = filter(None, (*first.alternates, second.value, *second.alternates))
    return replace(first, alternates=tuple(dict.fromkeys(alternates)))


def _entries(table: Table) -> Iterator[tuple[str, Entry]]:
    titles = table.rows[:_MOST_TITLE_LINES]
    start = max(range(len(titles)), key=lambda at: _merit(titles[at].cells), default=None)
    if start is None or not _merit(headings := titles[start].cells):
        return
    columns, names = find_columns(headings), [split_heading(each)[0] for each in headings]
    if "value" not in columns and "name" in names and names.index("name") != columns["ref"]:
        columns["value"] = names.index("name")
    for row in table.rows[start + 1 :]:
        if any(row.cells[len(headings) :]):
            raise LinelensError(f"line {row.line} has more cells than there are columns")
        cells = row.cells + [""] * len(headings)
        known = {key: cells[at] for key, at in columns.items()}
        try:
            check_flags(known if known["ref"] and row.cells != headings else {})
        except LinelensError as error:
            raise error.under(f"line {row.line}: ") from None
        entry = _entry(known, list(zip(names, cells, strict=False)))
        yield from ((ref, entry) for ref in _refs(cells[columns["ref"]]))


def _merit(cells: Sequence[str]) -> int:
    """As a row of headings. A title such as `Name: sensor` has fewer than the real one."""
    columns = find_columns(cells)
    return len(columns) if "ref" in columns and sum(map(bool, cells)) > 1 else 0


def _entry(known: Mapping[str, str], cells: Sequence[tuple[str, str]]) -> Entry:
    numbers = [cell for name, cell in cells if _PART_NUMBER.match(name)]
    listed = (cell for name, cell in cells if _ALTERNATE.match(name))
    numbers += [each.strip() for cell in listed for each in re.split(r"[;|\n]|,\s| or | / ", cell)]
    alternates = dict.fromkeys(each for each in numbers if each.casefold() not in _NO_NUMBER)
    quantities = (cell for name, cell in cells if name in ("qty", "qnty", "quantity"))
    none_needed = False in map(read_flag, quantities)
    fit = is_fitted(known) and fitted_by_fields(dict(cells)) and not none_needed
    return Entry(known.get("value", ""), known.get("footprint", ""), tuple(alternates), fit)


def _refs(cell: str) -> Iterator[str]:
    for word in re.findall(r"[^\s,;]+", _AROUND_A_DASH.sub(r"\1", cell.casefold())):
        if (match := _RANGE.fullmatch(word)) and int(match[2]) < int(match[3]):
            digits = len(match[2]) if match[2].startswith("0") else 1
            numbers = range(int(match[2]), int(match[3]) + 1)
            yield from (f"{match[1]}{number:0{digits}}" for number in numbers)
        else:
            yield word
