"""What the shipped model says of simulated machines."""

import cv2
import numpy as np
import pytest

from linelens_sim.scenes.exposure import as_csv
from linelens_sim.scenes.exposure.beams import BEAMS
from linelens_sim.scenes.exposure.machine import Faults, Machine

MACHINE = Machine(BEAMS["tails"], tilt_scatter_deg=0.01, gain_scatter=0.005)
TILTED = Faults({7: (0.6, 120)})
Y, X = np.mgrid[72:-73:-6, -72:73:6]


def with_axes(values, x, y):
    return as_csv(np.block([[np.array([[0, *x]])], [np.column_stack([y, values])]]))


def png(counts):
    return cv2.imencode(".png", counts.astype(np.uint16))[1].tobytes()


def test_a_healthy_machine_passes_with_its_corners_undetermined(diagnose, rng):
    values = Machine().measure(Faults(), rng)
    report = diagnose(values)
    units = {each.ref: each for each in report.findings}
    assert (report.outcome, len(units)) == ("pass", 23)
    assert report.measurements["uniformity"] == pytest.approx(values.min() / values.max(), abs=1e-3)
    assert report.measurements["half_angle_deg"] == pytest.approx(3.8, abs=0.1)
    assert (units["U12"].label, units["U1"].label, units["U1"].outcome) == (
        "ok",
        "undetermined",
        None,
    )
    assert units["U1"].measurements["inclination_deg"] is None


def test_a_tilt_is_told_with_its_place_size_and_way_back(diagnose, rng):
    report = diagnose(MACHINE.measure(TILTED, rng))
    worst = report.findings[0].measurements
    assert (report.outcome, report.reason) == ("fail", "tilted-unit")
    assert (worst["x_mm"], worst["y_mm"]) == (25.7, 44.51)
    assert worst["inclination_low_deg"] < 0.6 < worst["inclination_high_deg"] < 0.66
    assert worst["azimuth_deg"] == pytest.approx(120, abs=2)
    assert f"turn it that much toward {round(worst['azimuth_deg']) + 180}°" in report.summary
    assert [each.ref for each in report.findings if each.outcome == "fail"] == ["U8"]


def test_a_spot_moves_the_way_of_its_azimuth():
    change = MACHINE.irradiance(Faults({11: (1, 90)})) - MACHINE.irradiance(Faults())
    row, column = np.unravel_index(change.argmax(), change.shape)
    assert row < 10 and column == 12


def test_dead_dim_bright_and_tilted_units_are_told_apart(diagnose, rng):
    faults = Faults({11: (0.5, 10), 16: (3, 200)}, {11: 0.7, 12: 0, 6: 1.25})
    report = diagnose(MACHINE.measure(faults, rng))
    failed = {each.ref: each for each in report.findings if each.outcome == "fail"}
    labels = {ref: each.label for ref, each in failed.items()}
    assert labels == {"U12": "dim", "U13": "dead", "U7": "bright", "U17": "tilted"}
    assert failed["U12"].measurements["gain"] == pytest.approx(0.7, abs=0.03)
    assert failed["U12"].measurements["inclination_deg"] == pytest.approx(0.5, abs=0.05)
    assert failed["U13"].measurements["inclination_deg"] is None


@pytest.mark.parametrize(
    "faults, reason, leniency",
    [
        (Faults(ageing=0.7), "low-irradiance", {"min_irradiance_mw_cm2": 15}),
        (Faults(widening=1.15), "not-collimated", {"max_half_angle_deg": 4.6}),
        (TILTED, "tilted-unit", {"max_tilt_deg": 0.8}),
        (Faults(gains={11: 0.85}), "dim-unit", {"min_gain": 0.8}),
    ],
)
def test_each_limit_is_a_setting(diagnose, rng, faults, reason, leniency):
    values = MACHINE.measure(faults, rng)
    assert diagnose(values).reason == reason
    assert diagnose(values, min_uniformity=0.8, **leniency).outcome == "pass"
    assert diagnose(values, min_uniformity=0.99, **leniency).reason == "not-uniform"


def test_a_limit_inside_the_interval_is_doubt_for_a_tilt_and_a_pass_for_the_beam(diagnose, rng):
    values = MACHINE.measure(TILTED, rng)
    report = diagnose(values)
    tilt = report.findings[0].measurements["inclination_deg"]
    beam = report.measurements["half_angle_deg"]
    loose = {"min_uniformity": 0.5, "max_half_angle_deg": beam - 0.02}
    assert diagnose(values, max_tilt_deg=tilt + 0.005, **loose).outcome == "review"
    assert diagnose(values, max_tilt_deg=1, **loose).outcome == "pass"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda values: values * (1 + 0.01 * np.sin(X / 4)),
        lambda values: values * (1 - 0.03 * np.exp(-((X - 20) ** 2 + Y**2) / 60)),
        lambda values: np.random.default_rng(0).uniform(20, 30, values.shape),
        lambda values: np.full_like(values, 25),
    ],
    ids=["stripes", "dirt", "noise", "stuck meter"],
)
def test_a_map_that_the_model_cannot_explain_is_review(diagnose, rng, spoil):
    report = diagnose(spoil(MACHINE.measure(Faults(), rng)))
    assert (report.outcome, report.reason) == ("review", "unexplained")
    assert {each.label for each in report.findings} == {"undetermined"}


@pytest.mark.parametrize(
    "faults, reason",
    [
        (Faults(), "ok"),
        (Faults(ageing=0.5), "low-irradiance"),
        (Faults({11: (1, 0)}), "not-uniform"),
    ],
)
def test_a_meter_grid_is_judged_with_no_unit_guessed(diagnose, rng, faults, reason):
    report = diagnose(MACHINE.measure(faults, rng, cells=(5, 5)))
    assert report.reason == reason
    assert {each.measurements["gain"] for each in report.findings} == {None}
    assert ("U12 looks tilted" in report.summary) == bool(faults.tilts)


def test_coordinates_place_the_readings(diagnose, rng):
    values, x, y = MACHINE.measure(TILTED, rng), X[0], Y[:, 0]
    beyond = np.pad(values, 1, constant_values=5)
    plain = diagnose(values)
    assert diagnose(with_axes(values[::-1, ::-1], x[::-1], y[::-1])) == plain
    assert diagnose(with_axes(values, x + 75, y + 75)) == plain
    assert diagnose(with_axes(beyond, [-78, *x, 78], [78, *y, -78])) == plain
    assert "give them in mm" in diagnose(with_axes(values, x / 10, y / 10)).summary
    assert diagnose(with_axes(values[:, :18], x[:18], y)).reason == "bad-grid"


@pytest.mark.parametrize(
    ("text", "per_mw_cm2"),
    [
        ("Irradiance (mW/cm²)", 1),
        ("Peak 24.1 MW/CM2, dose 120 mJ/cm2", 1),
        ("Size 150 W X 150 H Millimeters", 1),
        ("Uniformity (%): 92, lamp power 80 %, relative humidity 40", 1),
        ("Irradiance (W/m²)", 10),
        ("Peak : 2.4E+02 Watts/M^2\nUnits : Watts/M^2", 10),
        ("Limit 20 mW/cm2\nE_W_m2", 10),
        ("Units: Watts/cm^2", 0.001),
        ("µW·cm⁻²", 1000),
        ("microwatts per square centimetre", 1000),
        ("mW/mm2", 0.01),
    ],
)
def test_readings_are_taken_in_the_unit_that_the_file_names(diagnose, rng, text, per_mw_cm2):
    values = MACHINE.measure(Faults(), rng)
    wanted = diagnose(as_csv(values)).measurements
    wanted = {key: each and pytest.approx(each, 0.01, 0.01) for key, each in wanted.items()}
    table = "".join(",".join(map(str, row)) + "\n" for row in (values * per_mw_cm2).tolist())
    for file in (f"{text}\n{table}", f"{table}\n{text}"):
        assert diagnose(file.encode()).measurements == wanted


@pytest.mark.parametrize(
    "text",
    ["Dose in mJ/cm², at 20 mW/cm²", "lux", "W/m2 or mW/cm2", "Most 60 W/m2", "Irradiance (%)",
     "Normalized intensity", "Unit: a.u.", "Units,counts", "Power [mW]"],
)  # fmt: skip
def test_readings_in_no_clear_unit_are_refused(diagnose, rng, text):
    file = as_csv(MACHINE.measure(Faults(), rng))
    assert diagnose(f"{text}\n".encode() + file).reason == "bad-grid"


@pytest.mark.parametrize(("unit", "usual"), [("uW/cm2", 24_000), ("W/m2", 1000)])
def test_a_mark_that_may_part_thousands_is_refused(diagnose, rng, unit, usual):
    values = MACHINE.measure(Faults(), rng)
    rows = (values * usual / values.mean()).tolist()
    table = "".join("\t".join(f"{each:,.0f}" for each in row) + "\n" for row in rows)
    assert "thousands" in diagnose(f"{unit}\n{table}".encode()).summary
    assert diagnose(f"{unit}\n{table.replace(',', '')}".encode()).outcome == "pass"


def test_a_dark_table_fails(diagnose, rng):
    assert diagnose(rng.uniform(0, 0.1, (25, 25))).outcome == "fail"
    assert diagnose(np.zeros((25, 25))).reason == "low-irradiance"


def test_a_picture_needs_a_scale_to_pass(diagnose, rng):
    counts = 100 * MACHINE.measure(Faults(), rng, noise=0.03, cells=(300, 400))
    assert (diagnose(png(counts)).outcome, diagnose(png(counts)).reason) == ("review", "no-scale")
    assert diagnose(png(counts), mw_cm2_per_count=0.01).outcome == "pass"
    assert diagnose(png(counts), mw_cm2_per_count=0.007).reason == "low-irradiance"
    for useless in (np.minimum(2 * counts, 4095), counts / 1000):
        assert diagnose(png(useless), mw_cm2_per_count=0.01).reason == "bad-picture"


def test_a_picture_shows_a_tilt(diagnose, rng):
    counts = 100 * MACHINE.measure(TILTED, rng, noise=0.03, cells=(310, 310))
    worst = diagnose(png(counts)).findings[0]
    assert worst.ref == "U8"
    assert worst.measurements["inclination_deg"] == pytest.approx(0.6, abs=0.04)


def test_the_module_is_a_setting(diagnose, rng):
    sizes = {"pitch_mm": 40, "height_mm": 350, "half_angle_deg": 3.5}
    machine = Machine(rows=(6, 7, 6, 7, 6), area_mm=(160, 100), **sizes)
    values = machine.measure(Faults({15: (0.5, 300)}), rng, cells=(20, 30))
    report = diagnose(values, rows="6-7-6-7-6", area_mm="160x100", **sizes)
    worst = report.findings[0]
    assert (len(report.findings), worst.ref) == (32, "U16")
    assert worst.measurements["inclination_deg"] == pytest.approx(0.5, abs=0.04)


def test_a_large_module_keeps_enough_cells_to_tell_its_units(diagnose, rng):
    module = {"rows": (11, 10, 11), "area_mm": (450, 60)}
    values = Machine(**module).measure(Faults({15: (0.5, 0)}), rng, cells=(12, 90))
    assert diagnose(values, **module).summary.startswith("U16")


def zemax(values, size="15.000 W X 15.000 H Centimeters", kind="Incoherent Irradiance"):
    heading = [
        "Detector Viewer Listing",
        "Detector 2, NSCG Surface 1: plane",
        f"Size {size}, Pixels 25 W X 25 H, Total Hits = 1000000",
        f"Data Type       : {kind}",
        "Units           : Watts/cm^2",
        "",
        "\t" + "\t".join(map(str, range(1, 26))),
    ]
    rows = ("\t".join(f"{each / 1000:.4E}" for each in row) for row in values)
    return "\r\n".join([*heading, *(f"{n}\t{row}" for n, row in enumerate(rows, 1))]).encode()


def test_a_zemax_listing_starts_at_its_lowest_row(diagnose, rng):
    worst = diagnose(zemax(MACHINE.measure(TILTED, rng)[::-1])).findings[0]
    assert (worst.ref, worst.measurements["azimuth_deg"]) == ("U8", pytest.approx(120, abs=3))


def test_a_zemax_listing_of_something_else_is_refused(diagnose, rng):
    values = MACHINE.measure(Faults(), rng)
    for file, cause in (
        (zemax(values, kind="Radiant Intensity"), "is of radiant intensity"),
        (zemax(values, size="50.000 W X 50.000 H Millimeters"), "do not cover"),
        (zemax(values[:20]), "25×20 readings"),
    ):
        assert diagnose(file).reason == "bad-grid"
        assert cause in diagnose(file).summary


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("E,Y,X", "{e},{y},{x}"),
        ("No,x (mm),y (mm),z (mm),Irradiance,Remark", "{n},{x},{y},400,{e},checked"),
        ("x,y,reading\nmm,mm,W/m2", "{x},{y},{tenfold}"),
    ],
)
def test_points_are_found_by_their_headings(diagnose, rng, heading, line):
    values = MACHINE.measure(TILTED, rng)
    points = enumerate(zip(X.flat, Y.flat, values.flat, strict=True))
    lines = [line.format(n=n, x=x + 75, y=y + 75, e=e, tenfold=10 * e) for n, (x, y, e) in points]
    report = diagnose("\n".join([heading, *lines]).encode())
    assert (report.reason, report.findings[0].ref) == ("tilted-unit", "U8")
    assert report.measurements["mean_mw_cm2"] == pytest.approx(values.mean(), abs=0.01)
