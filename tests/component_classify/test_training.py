import pytest

from linelens.inspection.loading import load_inspector
from linelens.sdk import LinelensError, encode_picture, read_classes
from linelens_plugins.component_classify.inspector import ComponentClassify
from linelens_plugins.component_classify.training import options as plan

QUICK = {"backbone": "mobilenetv4_conv_small", "pretrained": False, "size": 32}


def train(dataset, out, **options):
    bundle = ComponentClassify.train(dataset, out, QUICK | options)
    return load_inspector(ComponentClassify, bundle)


@pytest.fixture(scope="module")
def trained(make_dataset, tmp_path_factory):
    dataset = make_dataset(correct=30, reversed=30, red=40, green=10, background=20)
    return train(dataset, tmp_path_factory.mktemp("bundle"))


@pytest.mark.parametrize("label", ["correct", "reversed", "red", "green", "background"])
def test_classes_may_differ_by_a_half_turn_or_by_colour_alone(trained, look, draw, label):
    reports = [look(trained, draw(label, seed), label) for seed in range(20)]
    assert {report.findings[0].label for report in reports} == {label}
    assert sum(report.outcome == "pass" for report in reports) >= 16


@pytest.mark.parametrize("label", ["blue", "ring"])
def test_a_part_that_it_never_saw_does_not_pass(trained, look, draw, label):
    reasons = {look(trained, draw(label, seed)).reason for seed in range(10)}
    assert "unfamiliar" in reasons
    assert "ok" not in reasons


def test_classes_that_look_the_same_are_named_and_unknown_things_are_no_class(
    make_dataset, tmp_path, capsys, look, draw
):
    dataset = make_dataset(red=24, green=12, ring=12)
    (dataset / "ring").rename(dataset / "_unknown")
    (dataset / "scarlet").mkdir()
    for file in sorted(dataset.glob("red/*"))[::2]:
        file.rename(dataset / "scarlet" / file.name)
    inspector = train(dataset, tmp_path, neighbours=False, epochs=30)
    assert "cannot always tell these apart: red and scarlet." in capsys.readouterr().err
    assert inspector.bundle.manifest.labels == ["green", "red", "scarlet"]
    report = look(inspector, draw("ring"))
    assert (report.reason, "strangeness" in report.measurements) == ("unfamiliar", False)


def test_two_pictures_a_class_and_a_broken_file(make_dataset, tmp_path, capsys, look, draw):
    dataset = make_dataset(red=2, green=2)
    (dataset / "red" / "broken.png").write_bytes(b"\x89PNG")
    inspector = train(dataset, tmp_path, epochs=100)
    assert "broken.png" in capsys.readouterr().err
    assert look(inspector, draw("green")).findings[0].label == "green"
    assert look(inspector, draw("blue")).outcome == "review"


def test_a_seed_gives_the_same_model_again(make_dataset, tmp_path_factory):
    dataset = make_dataset(red=4, green=4)
    first, again, other = (
        train(dataset, tmp_path_factory.mktemp("bundle"), epochs=4, seed=seed).bundle.manifest.files
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("counts", "options", "complaint"),
    [
        ({"red": 3}, {}, "only the class 'red'"),
        ({"red": 1, "green": 1}, {}, "two or more of each"),
        ({"red": 2, "green": 2}, {"epoch": "3"}, "did you mean 'epochs'"),
        ({"red": 2, "green": 2}, {"epochs": "0"}, "epochs: .* greater than"),
        ({"red": 2, "green": 2}, {"backbone": "resnet18.a1_in1"}, "did you mean 'resnet18.a1_in1k"),
    ],
)
def test_what_cannot_be_trained_says_why(make_dataset, tmp_path, counts, options, complaint):
    with pytest.raises(LinelensError, match=complaint):
        train(make_dataset(**counts), tmp_path, **options)


@pytest.mark.parametrize(
    ("shapes", "size"),
    [([(72, 96)] * 2, (128, 96)), ([(96, 48)] * 2, (64, 128)), ([(48, 96), (96, 48)], (96, 96))],
)
def test_the_input_has_the_shape_that_the_pictures_share(tmp_path, draw, shapes, size):
    (tmp_path / "red").mkdir()
    for number, (height, width) in enumerate(shapes):
        data = encode_picture(draw("red")[:height, :width])
        (tmp_path / "red" / f"{number}.jpg").write_bytes(data)
    assert plan.input_size(read_classes(tmp_path, "train"), None) == size


def test_a_huge_set_takes_bounded_time():
    assert plan.training_steps(10**6, None, True) == plan.training_steps(10**4, None, True)
