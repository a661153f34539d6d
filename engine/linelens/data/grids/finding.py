"""Finds the readings in a sheet, among titles, labels and coordinates.

A row or column that is dropped by mistake would move every reading, so what could be a damaged
part of the grid is taken as one, and named.
"""

import re
from dataclasses import replace

import numpy as np

from linelens.data.grids.sheets import Sheet
from linelens.imaging.grid import Floats, Grid
from linelens.imaging.pictures import Undecodable

_MOST_TITLE_ROWS, _MOST_TITLE_CELLS, _LONGEST_TITLE_CELL = 100, 30, 300
_AXIS = re.compile(r"(?:pos(?:ition)?\W?)?([xy])(?![a-z])")
_READING = re.compile(r"irrad|intens|reading|value|w ?/|^e(?![a-z])")


def find_grid(sheet: Sheet) -> Grid:
    if headed := _headed_points(sheet):
        return headed
    rows = _rows_of_block(sheet)
    columns = _columns_of_block(sheet, rows)
    if len(columns) == 3 and _lists_points(_block(sheet, rows, columns)[:, :2]):
        heading = sheet.text(rows[0] - 1, columns[0]).casefold() if rows[0] else ""
        x, y = columns[1::-1] if heading.startswith(("y", "row")) else columns[:2]
        grid = _from_points(sheet, rows, x, y, columns[2])
    else:
        grid = _from_matrix(sheet, rows, columns)
    return replace(grid, title=_text_around(sheet, rows, columns))


def _text_around(sheet: Sheet, rows: range, columns: range) -> str:
    """Above the readings, in their corner, and below them. A line for each row."""
    lines = [sheet.text(rows[0], columns[0])]
    for row in [
        *range(rows[0])[-_MOST_TITLE_ROWS:],
        *range(rows.stop, len(sheet.lines))[:_MOST_TITLE_ROWS],
    ]:
        filled = np.flatnonzero(sheet.filled[row])[:_MOST_TITLE_CELLS].tolist()
        lines.append(" ".join(sheet.text(row, column)[:_LONGEST_TITLE_CELL] for column in filled))
    return "\n".join(lines)


def _block(sheet: Sheet, rows: range, columns: range) -> Floats:
    return sheet.numbers[rows.start : rows.stop, columns.start : columns.stop]


def _rows_of_block(sheet: Sheet) -> range:
    counts, filled = np.isfinite(sheet.numbers).sum(1), sheet.filled.sum(1)
    if not (counts > 1).any():
        raise Undecodable("found no table of numbers")
    width = np.bincount(counts[counts > 1], weights=counts[counts > 1]).argmax()

    def is_damaged(row: int, may_be_heading: bool) -> bool:
        texts = {sheet.text(row, column) for column in np.flatnonzero(sheet.filled[row]).tolist()}
        if may_be_heading and not counts[row] and len(texts) == filled[row]:
            return False
        return bool(counts[row] == filled[row] or filled[row] == width)

    first, last = np.flatnonzero(counts > width / 2)[[0, -1]].tolist()
    while first > 0 and is_damaged(first - 1, may_be_heading=True):
        first -= 1
    while last + 1 < len(counts) and is_damaged(last + 1, may_be_heading=False):
        last += 1
    if first == last:
        raise Undecodable(f"row {sheet.lines[first]} is the only one with numbers; a grid has more")
    return range(first, last + 1)


def _columns_of_block(sheet: Sheet, rows: range) -> range:
    filled = sheet.filled[rows.start : rows.stop]
    usual = np.flatnonzero(filled.sum(0) >= min(len(rows) / 2, filled.sum(0).max()))
    first, last = usual[[0, -1]].tolist()
    for row, column in np.argwhere(filled[:, :first]).tolist()[:1]:
        raise Undecodable(f"{sheet.name(rows[row], column)} lies left of the other rows' cells")
    for row, column in np.argwhere(filled[:, last + 1 :]).tolist()[:1]:
        name = sheet.name(rows[row], last + 1 + column)
        raise Undecodable(f"{name} lies beyond the end of the other rows: the grid is ragged")
    # Labels such as "Row 1" or "A".
    labels = [sheet.text(row, first) for row in rows[1:]]
    kinds = {re.sub(r"^[A-Za-z]$|\d+", "#", label) for label in labels}
    unnumbered = np.isnan(sheet.numbers[rows.start + 1 : rows.stop, first]).all()
    labelled = unnumbered and len(kinds) == 1 and len(set(labels)) == len(labels) > 1
    return range(first + bool(labelled), last + 1)


def _from_matrix(sheet: Sheet, rows: range, columns: range) -> Grid:
    block = _block(sheet, rows, columns)
    if min(block.shape) < 2:
        raise Undecodable("found only one column of numbers; a grid has more")
    has_x, has_y = _starts_with_axis(block), _starts_with_axis(block.T)
    if np.isnan(block[0, 0]):  # A blank or named corner stands between two axes, however spaced.
        has_x = has_y = has_x or has_y or (_is_span(block[0, 1:]) and _is_span(block[1:, 0]))
    body_rows, body_columns = rows[has_x:], columns[has_y:]
    x = _axis(sheet, rows[:1], body_columns) if has_x else None
    y = _axis(sheet, body_rows, columns[:1]) if has_y else None
    values = _readings(sheet, body_rows, body_columns)
    if not (has_x and has_y) and len(body_rows) != len(body_columns):
        _check_no_gap(sheet, body_rows, body_columns)
    return Grid(values, x, y)


def _check_no_gap(sheet: Sheet, rows: range, columns: range) -> None:
    """Around a square grid, blank rows and columns are layout. Otherwise they may be readings."""
    top, bottom = sheet.lines[rows[0]], sheet.lines[rows[-1]]
    reach = len(rows) + 1 == len(columns)
    for line in sheet.blank_rows:
        if top - reach <= line <= bottom + reach:
            raise Undecodable(f"cell A{line} (row {line}) is blank, with all of its row")
    if len(columns) + 1 == len(rows):
        for column in (columns.stop, columns.start - 1):
            if 0 <= column < len(sheet.cells[rows[0]]) and not sheet.filled[rows[0], column]:
                raise Undecodable(f"{sheet.name(rows[0], column)} is blank, with all of its column")


def _starts_with_axis(block: Floats) -> bool:
    """Whether the first row is evenly spaced coordinates, unlike the row below."""

    def is_even(line: Floats) -> bool:
        steps = np.diff(line)
        return len(steps) > 1 and bool(np.ptp(steps) < 0.05 * abs(steps.mean()))

    top = block[0, 1:]
    return is_even(top) and (np.isnan(block[0, 0]) or _is_span(top)) and not is_even(block[1, 1:])


def _is_span(line: Floats) -> bool:
    """Whether these run one way, over a wider range than readings of a level would."""
    steps = np.diff(line)
    return bool(((steps > 0).all() or (steps < 0).all()) and np.ptp(line) > abs(line).max() / 3)


def _axis(sheet: Sheet, rows: range, columns: range) -> Floats | None:
    line = _numbers(sheet, rows, columns).ravel()
    steps = np.diff(line)
    for index in np.flatnonzero(steps * np.sign(line[-1] - line[0]) <= 0)[:1]:
        cell = (rows[0], columns[index + 1]) if len(rows) == 1 else (rows[index + 1], columns[0])
        raise Undecodable(f"{sheet.name(*cell)} is a coordinate out of order")
    return _unless_counting(line)


def _headed_points(sheet: Sheet) -> Grid | None:
    """A list of points with columns named x and y, in any order and among any others."""
    for row in range(min(len(sheet.lines), _MOST_TITLE_ROWS)):
        named = np.flatnonzero(sheet.filled[row] & np.isnan(sheet.numbers[row])).tolist()
        headings = {at: sheet.text(row, at).casefold() for at in named[:_MOST_TITLE_CELLS]}
        axes = {found[1]: at for at, text in headings.items() if (found := _AXIS.match(text))}
        if len(axes) < 2:
            continue
        x, y = axes["x"], axes["y"]
        below = row + 1 + np.flatnonzero(np.isfinite(sheet.numbers[row + 1 :, [x, y]]).any(1))
        if len(below) and _lists_points(sheet.numbers[below][:, [x, y]]):
            rows = range(below[0], below[-1] + 1)
            others = {at: text for at, text in headings.items() if at not in (x, y)}
            grid = _from_points(sheet, rows, x, y, _column_of_readings(sheet, rows, others))
            return replace(grid, title=_text_around(sheet, rows, range(x, x + 1)))
    return None


def _column_of_readings(sheet: Sheet, rows: range, headings: dict[int, str]) -> int:
    numeric = [at for at in headings if np.isfinite(sheet.numbers[rows, at]).any()]
    named = [at for at in numeric if _READING.search(headings[at])]
    if len(named or numeric) != 1:
        raise Undecodable("beside x and y, one column must be the readings: call it `irradiance`")
    return (named or numeric)[0]


def _lists_points(block: Floats) -> bool:
    """Whether these two columns are the x and y of a grid's cells."""
    if len(block) < 9:
        return False
    axes = [np.unique(line[np.isfinite(line)]) for line in block.T]
    return all(1 < len(axis) <= len(block) / 2 and _is_span(axis) for axis in axes)


def _from_points(sheet: Sheet, rows: range, of_x: int, of_y: int, of_readings: int) -> Grid:
    (x, across), (y, down) = (
        np.unique(_numbers(sheet, rows, range(at, at + 1)).ravel(), return_inverse=True)
        for at in (of_x, of_y)
    )
    readings = _readings(sheet, rows, range(of_readings, of_readings + 1)).ravel()
    if not len(x) * len(y) == len(rows) == len(np.unique(down * len(x) + across)):
        raise Undecodable(f"the {len(rows)} points do not fill a grid of {len(x)}×{len(y)} once")
    values = np.empty((len(y), len(x)))
    values[down, across] = readings
    return Grid(values, _unless_counting(x), _unless_counting(y))


def _unless_counting(line: Floats) -> Floats | None:
    """Numbers of rows or columns are not coordinates."""
    return None if line[0] in (0, 1) and (np.diff(line) == 1).all() else line


def _numbers(sheet: Sheet, rows: range, columns: range) -> Floats:
    block = _block(sheet, rows, columns)
    if np.isnan(block).any():
        row, column = (np.argwhere(np.isnan(block))[0] + (rows.start, columns.start)).tolist()
        if text := sheet.text(row, column):
            problem = f"holds {text[:40]!r}, not a number"
        elif column < len(sheet.cells[row]):
            problem = "is blank"
        else:
            problem = "is missing: its row is shorter than the others"
        raise Undecodable(f"{sheet.name(row, column)} {problem}")
    return block


def _readings(sheet: Sheet, rows: range, columns: range) -> Floats:
    block = _numbers(sheet, rows, columns)
    if block.min() < 0:
        row, column = np.argwhere(block < 0)[0].tolist()
        name = sheet.name(rows[row], columns[column])
        raise Undecodable(f"{name} is negative: {block[row, column]:g}")
    return block
