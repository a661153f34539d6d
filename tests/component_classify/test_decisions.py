import pytest

from linelens.sdk import BadExpectation, LinelensError, find_label
from linelens_plugins.component_classify.inspector import ExpectedPart

LABELS = ["Red LED", "diode", "Not mounted"]


@pytest.fixture(autouse=True)
def model(write_onnx):
    write_onnx()


@pytest.mark.parametrize(
    ("colour", "expected", "outcome", "reason", "summary"),
    [
        ("red", " red_led", "pass", "ok", "saw Red LED"),
        ("red", None, "pass", "ok", "saw Red LED"),
        ("green", "red led", "fail", "wrong-part", "expected Red LED, saw diode"),
        ("blue", "diode", "fail", "no-part", "expected diode, saw none (Not mounted)"),
        ("blue", None, "fail", "no-part", "expected a part, saw none (Not mounted)"),
        ("blue", "not_mounted", "pass", "ok", "saw Not mounted"),
        ("green", "not_mounted", "fail", "wrong-part", "expected Not mounted, saw diode"),
    ],
)
def test_outcomes(adopt, look, draw, colour, expected, outcome, reason, summary):
    report = look(adopt(labels=LABELS), draw(colour), expected)
    assert (report.outcome, report.reason, report.summary) == (outcome, reason, summary)
    assert report.findings[0].label == LABELS[["red", "green", "blue"].index(colour)]


def test_doubt_is_a_review_that_still_names_the_likeliest(adopt, look, draw):
    assert look(adopt({"min_confidence": 0.5}), draw("ring"), "red").outcome == "pass"
    report = look(adopt(), draw("ring"), "red")
    assert (report.outcome, report.reason) == ("review", "unsure")
    assert [finding.label for finding in report.findings] == ["red", "green"]


def test_a_setting_names_the_empty_classes(adopt, look, draw):
    inspector = adopt({"empty": "diode"}, labels=LABELS)
    assert look(inspector, draw("green")).reason == "no-part"
    assert look(inspector, draw("blue")).reason == "ok"
    with pytest.raises(LinelensError, match=r"settings\.empty.*did you mean 'diode'"):
        adopt({"empty": ["diod"]}, labels=LABELS)


@pytest.mark.parametrize(("label", "hint"), [("gren", "did you mean 'green'"), ("", "known: blue")])
def test_an_unknown_label_is_a_bad_expectation(adopt, label, hint):
    with pytest.raises(BadExpectation, match=hint):
        adopt().check_expect(ExpectedPart(label=label))


def test_forgiveness_never_joins_two_parts():
    assert find_label("4-7k", ["47k"]) is None
    assert find_label("1M", ["1m", "1M"]) == "1M"
    assert find_label("1 m", ["1-m", "1-M"]) is None
