"""The shipped model, on parts that are drawn here and not by the simulator."""

import json
import math
import re
import shutil
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from linelens.inspection.loading import load_inspector
from linelens.sdk import Bundle, LinelensError, Sample, read_labels, read_picture, validate
from linelens_plugins.char_ocr.alphabet import CHARACTERS, SIGNS, UNKNOWN, fold, split_lines
from linelens_plugins.char_ocr.expectation import ExpectedMarking
from linelens_plugins.char_ocr.geometry import Line, to_grey
from linelens_plugins.char_ocr.ground import lies_on_a_part, lies_on_solder_mask
from linelens_plugins.char_ocr.inspector import CharOcr

ROBOTO = ImageFont.truetype(str(files("font_roboto") / "files/Roboto-Regular.ttf"), 40)
SEGMENTS = {"0": "abcdef", "1": "bc", "2": "abged", "6": "afgedc", "9": "abcdfg"}
ENDS = {"a": (0, 0, 1, 0), "b": (1, 0, 1, 1), "c": (1, 1, 1, 2), "d": (0, 2, 1, 2)}
ENDS |= {"e": (0, 1, 0, 2), "f": (0, 0, 0, 1), "g": (0, 1, 1, 1)}


def chip(text, degrees=0, body=40, ink=110, font=None):
    picture = Image.new("RGB", (640, 480), "white")
    pen = ImageDraw.Draw(picture)
    pen.rectangle((150, 160, 490, 320), (body,) * 3)
    pen.ellipse((165, 285, 187, 307), (body // 2,) * 3)
    font = font or ImageFont.load_default(40)
    pen.multiline_text((320, 240), text.replace("|", "\n"), (ink,) * 3, font, "mm", 14)
    return picture.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white")


def segment_resistor(code, underlined=False):
    picture = Image.new("RGB", (220, 120), (20, 90, 50))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((25, 22, 195, 98), (215, 215, 215))
    pen.rectangle((52, 22, 168, 98), (25, 25, 25))
    for place, digit in enumerate(code):
        left = 68 + 32 * place - 10 * (digit == "1")
        for x0, y0, x1, y1 in map(ENDS.get, SEGMENTS[digit]):
            corners = (left + 20 * x0 - 2, 38 + 20 * y0, left + 20 * x1 + 2, 42 + 20 * y1)
            pen.rectangle(corners, "white")
    if underlined:
        pen.rectangle((66, 88, 154, 91), "white")
    return picture


@pytest.fixture(scope="module")
def shipped():
    return Bundle.open(CharOcr.shipped_model)


@pytest.fixture(scope="module")
def inspect(shipped):
    plain = load_inspector(CharOcr, shipped)

    def run(picture, settings=None, **expect):
        inspector = load_inspector(CharOcr, shipped, settings) if settings else plain
        sample = Sample({"": np.asarray(picture)}, validate(ExpectedMarking, expect))
        return inspector.inspect([sample])[0]

    return run


def texts(report):
    return [fold(finding.text) for finding in report.findings]


@pytest.mark.parametrize("degrees", [0, 37, 90, 180, 251])
@pytest.mark.parametrize(("body", "ink"), [(40, 62), (200, 60)])
def test_lines_are_read_in_order_at_any_angle(inspect, degrees, body, ink):
    report = inspect(chip("TPS54331|23/14-A", degrees, body, ink))
    assert texts(report) == ["TPS54331", "23/14-A"]
    assert report.outcome == "pass"
    off = (report.findings[0].measurements["angle_deg"] + degrees + 180) % 360 - 180
    assert abs(off) < 3


@pytest.mark.parametrize(
    ("text", "mistaken"),
    [
        ("LT1763#PBF", "LT1763+PBF"),
        ("1K5Ω ±2%", "1K5Q +2%"),
        ("47µF(M)", "47uF(M)"),
        ("AT&T_12:45", "AT8T_12:45"),
        ("24,576*B", "24.576*B"),
    ],
)
def test_signs_are_read(inspect, text, mistaken):
    picture = chip(text, font=ROBOTO)
    assert inspect(picture, text=text).outcome == "pass"
    assert inspect(picture, text=mistaken).outcome != "pass"


@pytest.mark.parametrize("sign", "@$=€ЖЮξ∞")
def test_an_unknown_sign_is_doubt(inspect, sign):
    report = inspect(chip(f"LM35{sign}8N", font=ROBOTO), pattern=".*")
    assert (report.outcome, report.reason) == ("review", "unsure")


def test_the_number_printed_where_a_part_is_missing_does_not_pass(inspect):
    for mask in ((20, 100, 55), (25, 90, 190), (170, 25, 30)):
        board = Image.new("RGB", (420, 260), mask)
        pen = ImageDraw.Draw(board)
        pen.rectangle((60, 80, 360, 180), outline="white", width=3)
        for x in range(80, 350, 40):
            for y in (45, 190):
                pen.rectangle((x, y, x + 16, y + 26), (200, 200, 195))
        pen.text((210, 130), "LM358", "white", ROBOTO, "mm")
        assert inspect(board, text="LM358").reason == "no-text"


def test_text_and_pattern_are_both_checked(inspect):
    picture = chip("74HC00|2314")
    assert inspect(picture, text="74HCOO", pattern=r"2\d{3}").outcome == "pass"
    assert inspect(picture, text="74HC08", pattern=r"2\d{3}").reason == "wrong-text"
    assert inspect(picture, text="74HC00", pattern=r"2\d{2}").reason == "wrong-pattern"


@pytest.mark.parametrize("expect", [{}, {"text": "1"}, {"pattern": ".*"}, {"value": 0}])
def test_nothing_to_read_is_a_review(inspect, expect):
    noise = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)
    flat = [np.zeros((*size, 3), np.uint8) for size in ((1, 1), (3, 2000), (480, 640))]
    for picture in (chip(""), segment_resistor(""), noise, *flat):
        assert inspect(picture, **expect).outcome == "review"


@pytest.mark.parametrize("degrees", [0, 180])
@pytest.mark.parametrize(("code", "ohms", "turned"), [("102", 1000, 200), ("106", 1e7, 900)])
def test_a_reversible_code_takes_its_direction_from_the_underline(
    inspect, degrees, code, ohms, turned
):
    bare, barred = (segment_resistor(code, bar).rotate(degrees) for bar in (False, True))
    assert [inspect(bare, value=each).outcome for each in (ohms, turned)] == ["review", "review"]
    assert inspect(barred, value=ohms).outcome == "pass"
    report = inspect(barred, value=turned)
    assert report.outcome == "fail"
    assert math.cos(math.radians(report.findings[0].measurements["angle_deg"] - degrees)) > 0.9


def test_print_on_the_board_does_not_pass_a_wrong_part(inspect):
    board = Image.new("RGB", (640, 480), (20, 100, 55))
    pen = ImageDraw.Draw(board)
    for x in range(170, 480, 42):
        pen.rectangle((x, 135, x + 18, 345), (200, 200, 195))
    board.paste(chip("NE555").crop((150, 160, 490, 320)), (150, 160))
    pen.text((320, 400), "LM358", "white", ImageFont.load_default(40), "mm")
    assert inspect(board, text="NE555").outcome == "pass"
    assert inspect(board, text="LM358").outcome == "fail"
    assert inspect(board, {"silkscreen": True}, text="LM358").outcome == "pass"


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_a_turned_part_is_reversed(inspect, degrees):
    picture = chip("TPS54331", -degrees)
    assert inspect(picture, text="TPS54331", angle_deg=degrees).outcome == "pass"
    assert inspect(picture, text="TPS54331", angle_deg=degrees + 180).reason == "reversed"


def test_what_is_left_of_a_cut_line_never_passes(inspect):
    picture = np.asarray(chip("TPS54331"))
    for right in range(375, 405, 4):
        assert inspect(picture[:, :right], pattern="TPS543+").outcome == "review"
    assert inspect(picture, {"region": "150,160,240,160"}, text="TPS5433").reason == "cut-off"
    assert inspect(picture[:248], pattern=".*").outcome == "review"
    assert inspect(picture[:, :450], text="TPS54331").outcome == "pass"


@pytest.mark.parametrize(
    ("body", "on_mask"), [((0, 0, 400, 300), True), ((110, 100, 290, 200), False)]
)
@pytest.mark.parametrize("colour", [(10, 70, 140), (20, 100, 55), (150, 25, 30)])
def test_white_print_on_a_colour_is_silkscreen_unless_that_is_a_body(body, on_mask, colour):
    picture = Image.new("RGB", (400, 300), (120, 120, 120))
    pen = ImageDraw.Draw(picture)
    pen.rectangle(body, colour)
    pen.text((200, 150), "LM358", "white", ImageFont.load_default(28), "mm")
    assert lies_on_solder_mask(np.asarray(picture), Line(200, 150, 88, 20, 0)) == on_mask


def test_a_black_body_under_a_warm_lamp_is_no_solder_mask():
    picture = Image.new("RGB", (400, 300), (80, 52, 44))
    ImageDraw.Draw(picture).text((200, 150), "LM358", "white", ImageFont.load_default(28), "mm")
    assert not lies_on_solder_mask(np.asarray(picture), Line(200, 150, 88, 20, 0))


def test_real_silkscreen_does_not_pass_and_a_small_marking_is_found(inspect, shared_data):
    board = read_picture(shared_data / "circuit-board/test/good/test-normal_1.jpg")
    assert inspect(board, text="OUTGNDVCC").outcome != "pass"
    assert inspect(board, text="LM393").outcome == "pass"


def test_a_region_hides_the_rest_and_boxes_stay_in_the_frame(inspect):
    both = np.hstack([chip("LM358"), chip("NE555")])
    report = inspect(both, {"region": "790,160,340,160"})
    assert texts(report) == ["NE555"]
    left, top, width, height = report.findings[0].box
    assert (left + width / 2, top + height / 2) == pytest.approx((960, 240), abs=6)
    assert inspect(both, {"region": "1200,0,100,100"}).reason == "bad-region"


def test_small_text_is_found_in_a_large_frame(inspect):
    frame = Image.new("RGB", (3000, 2000), "white")
    frame.paste(chip("LM358", 20), (1900, 300))
    assert texts(inspect(frame)) == ["LM358"]


def test_a_tiny_marking_is_found_beside_plain_ones_in_a_large_frame(inspect):
    frame = Image.new("RGB", (2600, 1700), (20, 100, 55))
    frame.paste(chip("NE555").crop((150, 160, 490, 320)).resize((1020, 480)), (200, 200))
    small = chip("LM358", ink=170).crop((200, 180, 440, 300)).reduce(2)
    frame.paste(small, (2000, 1250))  # Across two of the finder's bands.
    assert inspect(frame, text="LM358").outcome == "pass"


def test_eval_counts_lines_characters_and_confusions(cli, tmp_path):
    chip("LM358|2314").save(tmp_path / "a.png")
    chip("NE555").save(tmp_path / "b.png")
    (tmp_path / "labels.csv").write_text("file,text\na.png,LM358|2314\nb.png,NE556\n")
    scores = json.loads(cli("eval", "char-ocr", tmp_path, "--json").stdout)
    assert scores["line_accuracy"] == pytest.approx(2 / 3)
    assert scores["character_accuracy"] == pytest.approx(13 / 14)
    assert (scores["escapes"], scores["false_calls"]) == (1, 1)
    assert scores["confusion"] == {"6": {"5": 1}}
    assert re.search(r"character accuracy +92.9%", cli("eval", "char-ocr", tmp_path).stdout)


@pytest.mark.slow
def test_training_teaches_a_new_glyph_and_keeps_the_others(cli, tmp_path):
    """This maker's 7 looks like a question mark. The labels give neither boxes nor directions."""
    rows = ["file,text"]
    for number, text in enumerate(["A?345", "2?81K", "M90?6", "?52HC", "LT13?", "84?E2"]):
        chip(text, 60 * number).save(tmp_path / f"{number}.jpg")
        rows.append(f"{number}.jpg,{text.replace('?', '7')}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    options = ("--set", "steps=60", "--set", "batch=16", "--set", "rate=0.0003")
    done = cli("train", "char-ocr", tmp_path, "--name", "mine", *options)
    assert done.returncode == 0, done.stderr
    chip("XC?206|PF4258").save(new := tmp_path / "new.png")
    check = ("inspect", "char-ocr", new, "--expect", "text=XC7206|PF4258")
    assert cli(*check, "--model", "mine").returncode == 0
    assert cli(*check).returncode == 1


def test_a_stored_model_with_fewer_signs_reads_and_is_tuned_as_it_was(shipped, tmp_path):
    from linelens_plugins.char_ocr.training import train

    labels = [it for it in CHARACTERS if it not in SIGNS[4:] + UNKNOWN]
    networks, start = train.Networks(), shutil.copytree(shipped.folder, tmp_path / "start")
    train._restore(networks, shipped)
    train._export(networks, labels, start)
    Bundle.seal(start, shipped.manifest.model_copy(update={"labels": labels, "preprocessing": {}}))
    (photos := tmp_path / "photos").mkdir()
    chip("LM358").save(photos / "a.jpg")
    (photos / "labels.csv").write_text("file,text\na.jpg,LM358")
    (out := tmp_path / "out").mkdir()
    tuned = CharOcr.train(photos, out, {"start": str(start), "steps": 2, "batch": 8})
    assert (tuned.manifest.labels, tuned.manifest.preprocessing) == (labels, {})
    picture = {"": np.asarray(chip("LM358-A", font=ROBOTO))}
    samples = [Sample(picture, ExpectedMarking(text=it)) for it in ("LM358-A", "LM358#A")]
    reports = load_inspector(CharOcr, tuned).inspect(samples)
    assert [it.reason for it in reports] == ["ok", "bad-expect"]


def test_a_starting_model_with_other_networks_is_refused(shipped, tmp_path):
    start = shutil.copytree(shipped.folder, tmp_path / "start")
    np.savez(start / "weights.npz", other=np.zeros(1))
    Bundle.seal(start, shipped.manifest)
    (photos := tmp_path / "photos").mkdir()
    chip("LM358").save(photos / "a.jpg")
    (photos / "labels.csv").write_text("file,text\na.jpg,LM358")
    with pytest.raises(LinelensError, match="other networks"):
        CharOcr.train(photos, tmp_path, {"start": str(start)})


@pytest.mark.parametrize(
    ("name", "least"), [("ic-74ls", 0.97), ("smd-resistors", 0.95), ("dune-chips", 79 / 80)]
)
def test_real_markings_are_read(inspect, shared_data, name, least):
    right = []
    for row in read_labels(shared_data / name, "test"):
        read = texts(inspect(read_picture(row.file)))
        right += [fold(line) in read for line in split_lines(row.cells["text"])]
    assert np.mean(right) >= least


def test_a_box_that_stops_short_is_lengthened_to_the_whole_line(shipped):
    reader = load_inspector(CharOcr, shipped).reader
    grey = to_grey(picture := np.asarray(chip("W.4797M")))
    (line,) = next(reader.finder.searches(picture))
    lost = 1.6 * line.height
    short = replace(line, x=line.x + lost / 2, width=line.width - lost, angle=0)
    assert reader.side(grey, short).candidates[0].shapes == "W.4797M"


@pytest.mark.parametrize("shade", [12, 60])
def test_a_dimple_at_the_end_of_a_line_is_not_a_character(inspect, shade):
    picture = chip("HC4051P")
    ImageDraw.Draw(picture).ellipse((418, 226, 446, 254), (shade,) * 3)
    assert inspect(picture, text="HC4051P").outcome == "pass"
    assert inspect(picture, text="HC4051PO").outcome != "pass"


@pytest.mark.parametrize(
    ("above", "under", "below", "on_a_part"),
    [
        ("green", "black", "green", True),
        ("green", "green", "green", False),
        ("black", "black", "black", False),
        ("black", "black", "green", False),
        ("orange", "black", "green", False),
    ],
)
def test_only_a_grey_body_amid_solder_mask_is_a_part(above, under, below, on_a_part):
    picture = np.vstack([Image.new("RGB", (200, 100), each) for each in (above, under, below)])
    assert lies_on_a_part(picture, Line(100, 150, 90, 20, 0)) == on_a_part
