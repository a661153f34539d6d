"""Places a grid on the exposed area."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linelens.sdk import Grid, LinelensError, Outcome
from linelens_plugins.exposure_health.maps.irradiance import in_milliwatts_per_cm2
from linelens_plugins.exposure_health.maps.zemax import as_listed
from linelens_plugins.exposure_health.module import Floats, Module

_LEAST_SIDE = 3
_FITTED_SIDES = (25, 80)
"""A much finer grid is averaged down to a side in this range, by how many spots it spans."""
_LEAST_COVER = 0.6
"""Of the way from the centre to each edge."""
_MAX_SATURATED = 0.005
_LEAST_COUNTS = 16


class Unusable(LinelensError):
    """A grid that says nothing of the machine."""

    def __init__(self, outcome: Outcome, reason: str, problem: str) -> None:
        super().__init__(problem)
        self.outcome, self.reason = outcome, reason


@dataclass(frozen=True)
class Map:
    values: Floats
    """Rows × columns, with x rising and y falling."""
    x_mm: Floats
    y_mm: Floats
    least: float
    most: float
    """Of a table's own cells, or of a picture's averaged ones."""
    from_camera: bool

    @classmethod
    def of(cls, grid: Grid, module: Module) -> "Map":
        _check(grid)
        grid = _as_titled(grid)
        width, height = module.area_mm
        x_mm, columns = _axis(grid.x, grid.values.shape[1], width, "x")
        down, rows = _axis(None if grid.y is None else -grid.y, len(grid.values), height, "y")
        cells = grid.values[np.ix_(rows, columns)]
        if min(cells.shape) < _LEAST_SIDE:
            problem = f"{len(rows)}×{len(columns)} readings are too few; the least is 3×3"
            raise Unusable(Outcome.ERROR, "bad-grid", problem)
        across, high = np.clip(
            np.divide(module.area_mm, 0.4 * module.spot_radius_mm), *_FITTED_SIDES
        )
        values = _averaged(_averaged(cells, high).T, across).T
        x_mm, y_mm = _averaged(x_mm, across), -_averaged(down, high)
        judged = values if grid.from_camera else cells
        least, most = float(judged.min()), float(judged.max())
        return cls(values, x_mm, y_mm, least, most, grid.from_camera)

    @property
    def relative(self) -> Floats:
        return self.values / float(self.values.mean())

    @property
    def uniformity(self) -> float:
        return self.least / self.most if self.most else 0

    def unshaded(self, vignetting: Sequence[float], module: Module) -> "Map":
        """As a camera with a flat field would see it. The middle keeps its counts."""
        values = self.values / np.exp(module.shading_terms(self.x_mm, self.y_mm) @ vignetting)
        return replace(self, values=values, least=float(values.min()), most=float(values.max()))

    def is_coarse(self, module: Module) -> bool:
        """Whether there are too few readings to tell the units apart."""
        rows, columns = self.values.shape
        spacing: float = max(module.area_mm[0] / columns, module.area_mm[1] / rows)
        return self.values.size < 4 * sum(module.rows) or spacing > 0.6 * module.spot_radius_mm


def _as_titled(grid: Grid) -> Grid:
    """In mW/cm², with the places that its title gives."""
    try:
        return replace(as_listed(grid), values=in_milliwatts_per_cm2(grid))
    except LinelensError as error:
        raise Unusable(Outcome.ERROR, "bad-grid", str(error)) from None


def _check(grid: Grid) -> None:
    if grid.values.max() > 1e9:
        raise Unusable(Outcome.ERROR, "bad-grid", f"{grid.values.max():g} is not an irradiance")
    if grid.saturated > _MAX_SATURATED:
        problem = f"{grid.saturated:.0%} of the picture is saturated; shorten the camera's exposure"
        raise Unusable(Outcome.REVIEW, "bad-picture", problem)
    if grid.from_camera and grid.values.mean() < _LEAST_COUNTS:
        raise Unusable(Outcome.REVIEW, "bad-picture", "the picture is too dark to measure")


def _axis(given: Floats | None, count: int, size: float, name: str) -> tuple[Floats, list[int]]:
    """The rising coordinates that lie within the area, and their places in the grid."""
    if given is None:
        return ((np.arange(count) + 0.5) / count - 0.5) * size, list(range(count))
    low, high = given.min(), given.max()
    if low * high >= 0:  # Measured from a corner, or from the machine's own origin.
        given = given - (low + high) / 2
    inside = [int(index) for index in np.argsort(given) if abs(given[index]) <= 0.501 * size]
    if not inside or min(-given[inside[0]], given[inside[-1]]) < _LEAST_COVER * size / 2:
        problem = (
            f"the {name} coordinates, {low:g} to {high:g}, do not cover the area's {size:g} mm; "
            "give them in mm, and measure the whole area"
        )
        raise Unusable(Outcome.ERROR, "bad-grid", problem)
    return given[inside], inside


def _averaged(values: Floats, side: float) -> Floats:
    """Along the first axis."""
    if len(values) < 1.3 * side:
        return values
    edges = np.linspace(0, len(values), round(side) + 1).round().astype(int)
    return np.asarray((np.add.reduceat(values, edges[:-1]).T / np.diff(edges)).T)
