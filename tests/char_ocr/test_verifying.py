"""The rules of the decision, on chances that are given outright."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.sdk import LinelensError, validate
from linelens_plugins.char_ocr.alphabet import CHARACTERS, differences, fold
from linelens_plugins.char_ocr.ctc import Candidate, decode
from linelens_plugins.char_ocr.decoding import Side, direction_odds, settle
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.geometry import Line
from linelens_plugins.char_ocr.resistors import code_values, parse_ohms
from linelens_plugins.char_ocr.verifying import Verifier

SURE = 0.9


def side(chances, upright=9, underlined=False, on_board=False):
    chances = {chances: 1.0} if isinstance(chances, str) else chances
    candidates = [Candidate(chance, fold(text), text) for text, chance in chances.items()]
    return Side(Line(50, 50, 60, 20, 0, on_board=on_board), candidates, upright, underlined)


def line(chances, turned=None, code=False, **traits):
    first = side(chances, **traits)
    return settle(first, turned, direction_odds(first, turned, code), code, SURE)


def report(*readings, **expect):
    return Verifier(readings, SURE).report(validate(ExpectedMarking, expect), (100, 100))


@pytest.mark.parametrize(
    ("read", "expect", "outcome"),
    [
        ("SN74LS00N", {"text": "SN74LSOON"}, "pass"),
        ("Version P5B", {"text": "VerSiOnp5B"}, "pass"),
        ("74LS00", {"text": "74LS08"}, "fail"),
        ("74LS00N", {"text": "74LS00"}, "fail"),
        ("LM358", {"text": "Lm358"}, "fail"),
        ("LM358", {"text": "LM358|2314"}, "fail"),
        ("LM358", {"text": "LM358|LM358"}, "fail"),
        ({"LM358": 0.6, "LM35B": 0.4}, {"text": "LM358"}, "review"),
        ({"LM358": 0.6, "LM35B": 0.4}, {"text": "LM35B"}, "review"),
        ({"LM358": 0.6, "LM35B": 0.4}, {}, "review"),
        ({"LM358": 0.995, "LM35B": 0.005}, {"text": "LM35B"}, "fail"),
        ({"Xi1inx": 0.6, "Xilinx": 0.39}, {"text": "Xilinx"}, "pass"),
        ({"Xi1inx": 0.95, "Xilinx": 0.05}, {"text": "Xilinx"}, "review"),
        ({"A12": 0.6, "Al2": 0.39}, {"text": "Al2"}, "review"),
        ({"LM358.": 0.7, "LM358": 0.3}, {"text": "LM358"}, "pass"),
        ({"LM358.": 0.95, "LM358": 0.05}, {"text": "LM358"}, "review"),
        ({"3.3": 0.7, "33": 0.3}, {"text": "33"}, "review"),
        ("23I4", {"pattern": r"\d{4}"}, "pass"),
        ("23/14", {"pattern": r"\d\d ?/\s\d\d"}, "pass"),
        ("23145", {"pattern": r"\d{4}"}, "fail"),
        ("23B4", {"pattern": r"\d{4}"}, "fail"),
        ({"2384": 0.5, "23B4": 0.5}, {"pattern": r"\d{4}"}, "review"),
        ("BA10358", {"text": "LM358", "alternates": ["AS358", "BA10358"]}, "pass"),
        ("BA10358", {"text": "LM358", "alternates": "BA10358|F"}, "fail"),
        ("LM393", {"text": "LM358", "alternates": ["AS358"]}, "fail"),
        ({"AS358": 0.6, "AS35B": 0.4}, {"text": "LM358", "alternates": ["AS358"]}, "review"),
        ("LM358", {"text": "LM358", "angle_deg": 350}, "pass"),
        ("LM358", {"text": "LM358", "angle_deg": 90}, "fail"),
        ("LM358", {"pattern": "LM.*", "angle_deg": 180}, "fail"),
        ("LM358", {"angle_deg": -180}, "fail"),
        ("8S0S8", {"angle_deg": 0}, "review"),
        ("4702", {"value": "47k"}, "review"),
        ("A7", {}, "review"),
        ("0", {"text": "0"}, "review"),
        ("LT1763#PBF", {"text": "LT1763+PBF"}, "fail"),
        ("10µF 1Ω", {"text": "10\N{GREEK SMALL LETTER MU}F 1\N{OHM SIGN}"}, "pass"),
        ("1K5Ω", {"pattern": "1K.\N{OHM SIGN}"}, "pass"),
        ("LM?58", {"text": "LM358"}, "review"),
        ("LM?58", {"pattern": ".*"}, "review"),
        ("LM?58", {}, "review"),
        ({"LM358": 0.93, "LM35?": 0.07}, {"text": "LM358"}, "review"),
    ],
)
def test_lines(read, expect, outcome):
    assert report(line(read), **expect).outcome == outcome


@pytest.mark.parametrize(
    ("read", "expect", "outcome"),
    [
        ("472", {"value": "4k7"}, "pass"),
        ("4701", {"value": 4700}, "pass"),
        ("472", {"value": "47k"}, "fail"),
        ("1M50", {"value": "1.5m"}, "pass"),
        ("5L00", {"value": 0.005}, "pass"),
        ("2L0", {"value": "2m"}, "pass"),
        ("R0005", {"value": "0.5m"}, "pass"),
        ("R0005", {"value": "5m"}, "fail"),
        ("1M5", {"value": "1.5m"}, "review"),
        ("47R", {"value": "47"}, "review"),
        ("103", {"text": "108"}, "fail"),
        ("01D", {"text": "010"}, "fail"),
        ({"01D": 0.6, "010": 0.4}, {"text": "01D"}, "review"),
        ({"103": 0.6, "108": 0.4}, {"value": "10k"}, "review"),
        ({"B5A": 0.7, "85A": 0.3}, {"value": "750"}, "pass"),
        ({"B5A": 0.7, "85A": 0.3}, {"text": "B5A"}, "review"),
        ({"B5A": 0.95, "85A": 0.05}, {"text": "85A"}, "review"),
        ({"83X": 0.5, "B5X": 0.48, "85X": 0.01}, {"text": "83X"}, "review"),
        ({"103": 0.95, "108": 0.05}, {"text": "103"}, "review"),
        ({"134": 0.8, "154": 0.2}, {"text": "154"}, "review"),
        ({"194": 0.8, "154": 0.2}, {"text": "154"}, "review"),
    ],
)
def test_resistor_codes(read, expect, outcome):
    assert report(line(read, code=True), **expect).outcome == outcome


def test_half_a_line_beside_a_doubtful_one_is_no_wrong_part():
    rest = line({"CJ": 0.4, "C0": 0.3})
    assert report(rest, line("14"), text="2314").outcome == "review"
    assert report(rest, line("2315"), text="2314").outcome == "fail"


def test_a_doubtful_logo_does_not_save_a_wrong_part():
    logo, date, blot = line({"Ti": 0.5, "T1J": 0.4}), line({"2314": 0.7}), line({"X": 0.1})
    verdict = report(logo, date, line("NE555P"), text="LM358")
    assert (verdict.reason, verdict.summary) == ("wrong-text", "expected LM358, read NE555P")
    assert report(blot, line("NE555P"), text="LM358").outcome == "review"


def test_the_way_of_a_line_that_reads_both_ways_is_that_of_its_marking():
    assert report(line("808"), text="808", angle_deg=0).reason == "ambiguous"
    reasons = [
        report(line("808"), line("LM35"), text="808", angle_deg=it).reason for it in (0, 180)
    ]
    assert reasons == ["ok", "reversed"]


def test_a_line_that_is_cut_off_neither_passes_nor_fails():
    piece = replace(line("74LS175"), cut_off=True)
    for expect in ({"text": "74LS175"}, {"text": "74LS175N"}, {"pattern": "74.*"}, {}):
        assert report(piece, **expect).reason == "cut-off"


def test_an_underline_rules_out_a_letter_code():
    chances = {"10D": 0.6, "100": 0.4}
    assert report(line(chances, code=True), text="100").outcome == "review"
    assert report(line(chances, code=True, underlined=True), text="100").measurements["ohms"] == 10


@pytest.mark.parametrize(
    ("underlined", "outcomes"), [(False, ["review", "review"]), (True, ["pass", "fail"])]
)
def test_a_code_that_is_valid_both_ways_needs_its_underline(underlined, outcomes):
    reading = line("102", side("201", upright=-3), code=True, upright=3, underlined=underlined)
    assert [report(reading, value=ohms).outcome for ohms in (1000, 200)] == outcomes


def test_the_series_does_not_settle_which_way_up_a_code_is():
    reading = line("106", side("901", upright=-1), code=True, upright=2)
    assert report(reading, value="10M").outcome == "review"


def test_a_reversible_code_is_doubted_even_if_its_twin_is_misread():
    reading = line("901", side("T06", upright=-2), code=True, upright=2)
    assert [report(reading, text=text).outcome for text in ("901", "106")] == ["review"] * 2


def test_a_code_that_is_valid_one_way_settles_its_direction():
    assert report(line("001", side("100", 0), code=True, upright=0), value=10).outcome == "pass"


def test_the_way_up_that_reads_more_clearly_is_the_likelier():
    clear, muddled = side("01C", 0), side({"010": 0.5, "J10": 0.4}, 0)
    assert direction_odds(clear, muddled, True) == -direction_odds(muddled, clear, True) > 0


def test_silkscreen_is_not_the_marking():
    assert report(line("74LS00", on_board=True), text="74LS00").reason == "no-text"
    assert report(line("74LS08"), line("74LS00", on_board=True), text="74LS00").outcome == "fail"


def test_a_neighbour_of_the_right_value_is_no_pass():
    assert report(line("472", code=True), line("103", code=True), value="10k").outcome == "review"


def test_doubt_is_laid_at_the_doubtful_character():
    (finding,) = report(line({"LM358": 0.6, "LM3S8": 0.39})).findings
    confidences = [finding.measurements[f"char_{place}"] for place in range(1, 6)]
    assert confidences == [0.99, 0.99, 0.99, 0.6, 0.99]


@pytest.mark.parametrize(
    "expect",
    [
        {"text": ""}, {"text": " | "}, {"text": []}, {"text": "10€"}, {"text": "1?"},
        {"pattern": ""}, {"value": "k"}, {"value": "4.7x"}, {"value": "4,700"}, {"value": -1},
        {"value": True}, {"alternates": ["A1", ""]}, {"angle_deg": "nan"}, {"pattern": "("},
    ],
)  # fmt: skip
def test_an_expectation_that_checks_nothing_is_refused(expect):
    with pytest.raises(LinelensError, match=next(iter(expect))):
        validate(ExpectedMarking, expect)


def test_values():
    codes = {"332": 3300, "1002": 1e4, "3R3": 3.3, "R010": 0.01, "01C": 1e4, "85X": 75, "000": 0}
    assert {code: code_values(code) for code in codes} == {c: [v] for c, v in codes.items()}
    assert not any(map(code_values, ["97A", "00A", "B5A", "1RR", "12", "001"]))
    written = {"4k7": 4700, "4.7 kΩ": 4700, "4,7K": 4700, "R47": 0.47, "1M": 1e6, "10m": 0.01}
    assert {text: parse_ohms(text) for text in written} == written


@given(st.text("0123456789.,kKmMR Ω-e", max_size=8))
def test_any_resistance_is_a_number_or_refused(text):
    try:
        assert parse_ohms(text) >= 0
    except ValueError as error:
        assert "resistance" in str(error)


@given(st.text("AB1", max_size=6), st.text("AB1", max_size=6))
def test_differences_turn_one_text_into_the_other(truth, read):
    edited = truth
    for place, was, became in reversed(differences(truth, read)):
        edited = edited[:place] + became + edited[place + len(was) :]
    assert edited == read


def test_decoding_sums_the_ways_to_spell_a_text():
    columns = [{"0": 0.5, "O": 0.5}, {"": 1}, {"0": 1}, {"0": 0.5, "": 0.5}, {"8": 0.7, "B": 0.3}]
    chances = [[column.get(char, 1e-9) for char in ("", *CHARACTERS)] for column in columns]
    found = {each.shapes: each.chance for each in decode(np.log(chances).astype(np.float32))}
    assert found == pytest.approx({"008": 0.7, "00B": 0.3})


@pytest.mark.parametrize(
    ("expect", "truth", "met"),
    [
        ({"text": "LM358|B01"}, "TI|LM 358|BO1", True),
        ({"text": "LM358|B01"}, "LM358", False),
        ({"text": "LM358"}, "ZZZZ", False),
        ({"pattern": r"\d{4}"}, "LM358|2419", True),
        ({"value": "4k7"}, "472", True),
        ({"value": "4k7"}, "473", False),
        ({}, "LM358", None),
    ],
)
def test_what_a_person_reads_is_held_against_the_expectation(expect, truth, met):
    assert ExpectedMarking(**expect).is_met_by(truth) is met
