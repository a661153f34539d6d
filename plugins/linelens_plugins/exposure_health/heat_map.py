"""Draws a map, with an arrow for the way that each unit's spot has moved."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from linelens.sdk import Finding, Outcome, Picture
from linelens_plugins.exposure_health.maps import Map
from linelens_plugins.exposure_health.module import Module

_COLOURS = {Outcome.PASS: "black", Outcome.FAIL: "red", Outcome.REVIEW: "darkorange", None: "grey"}
_ARROW_PER_DEGREE = 0.8
"""In pitches."""


def draw_heat_map(measured: Map, module: Module, findings: Sequence[Finding]) -> Picture:
    figure = Figure((9, 7), dpi=100)
    figure.subplots_adjust(left=0.08, bottom=0.08, right=1, top=0.98)
    axes = figure.add_subplot(aspect="equal", xlabel="x, mm", ylabel="y, mm")
    mesh = axes.pcolormesh(measured.x_mm, measured.y_mm, measured.values, cmap="viridis")
    figure.colorbar(mesh, label="counts" if measured.from_camera else "mW/cm²", shrink=0.8)
    for finding in findings:
        _draw_unit(axes, finding, module.pitch_mm * _ARROW_PER_DEGREE)
    reach = np.maximum(np.abs(module.places_mm).max(0), np.divide(module.area_mm, 2))
    x, y = reach + 0.6 * module.pitch_mm
    axes.set(xlim=(-x, x), ylim=(-y, y))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]


def _draw_unit(axes: Axes, finding: Finding, mm_per_degree: float) -> None:
    figures = {key: each for key, each in finding.measurements.items() if each is not None}
    x, y = figures["x_mm"], figures["y_mm"]
    style: dict[str, Any] = {
        "color": _COLOURS[finding.outcome],
        "path_effects": [withStroke(linewidth=3, foreground="white")],
    }
    axes.plot(x, y, "o" if finding.outcome else "x", markersize=4, **style)
    caption, above = [finding.ref], False
    if "inclination_deg" in figures:
        length, azimuth = figures["inclination_deg"] * mm_per_degree, figures["azimuth_deg"]
        dx, dy = length * math.cos(math.radians(azimuth)), length * math.sin(math.radians(azimuth))
        head = min(length / 2, mm_per_degree / 10)
        axes.arrow(x, y, dx, dy, head_width=head, length_includes_head=True, zorder=3, **style)
        caption.append(f"{figures['inclination_deg']:.2f}°")
        above = dy < -head
    if finding.label in ("dead", "dim", "bright"):
        caption.append(f"{finding.label} {figures['gain']:.0%}")
    axes.annotate(
        " ".join(map(str, caption)),
        (x, y),
        (0, 7 if above else -14),
        textcoords="offset points",
        horizontalalignment="center",
        **style,
    )
