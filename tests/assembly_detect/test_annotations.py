import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from linelens.sdk import LinelensError, encode_picture
from linelens_plugins.assembly_detect.annotations import Mark, read_boxes
from linelens_plugins.assembly_detect.boxes import about, as_boxes
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.detector import Detection
from linelens_plugins.assembly_detect.detection.precision import mean_precisions, tally

PICTURE = encode_picture(np.zeros((100, 200, 3), np.uint8))
YOLO = "1 0.2 0.3 0.2 0.4\n"
VOC = """<annotation><object><name>fuse</name>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>50</ymax></bndbox></object></annotation>"""


def coco(name, width=200, category=0):
    return json.dumps(
        {
            "images": [{"id": 0, "file_name": name, "width": width, "height": 100}],
            "categories": [{"id": 0, "name": "fuse"}, {"id": 1, "name": "background"}],
            "annotations": [{"image_id": 0, "category_id": category, "bbox": [20, 10, 40, 40]}],
        }
    )


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(PICTURE if text is None else text.encode())
    return root


# The picture to train on, the one to test on, and the other files.
LAYOUTS = {
    "coco, one name in both splits": ("train/a.jpg", "test/a.jpg",
        {"annotations/train.json": coco("a.jpg"), "annotations/test.json": coco("a.jpg")}),
    "coco, beside the pictures": ("train/a.jpg", "valid/b.jpg",
        {"train/_all.coco.json": coco("a.jpg"), "valid/_all.coco.json": coco("b.jpg")}),
    "coco, one folder": ("images/a.jpg", "images/b.jpg",
        {"all_train2017.json": coco("C:\\x\\a.jpg"), "all_val2017.json": coco("b.jpg")}),
    "yolo": ("images/train/a.JPG", "images/test/a.jpg",
        {"labels/train/a.txt": YOLO, "labels/test/a.txt": YOLO,
         "classes.txt": "\ufeffmov\r\nfuse\r\n"}),
    "yolo, outlines": ("train/images/a.jpg", "val/images/b.jpg",
        {"train/labels/a.txt": "1 .1 .1 .3 .1 .3 .5", "val/labels/b.txt": YOLO,
         "data.yaml": "names:\n  0: mov\n  1: fuse"}),
    "voc": ("JPEGImages/a.jpg", "JPEGImages/b.jpg",
        {"Annotations/a.xml": VOC, "Annotations/b.xml": VOC, "ImageSets/Main/test.txt": "b\n"}),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_formats_agree_and_training_never_gets_the_test_split(layout, tmp_path):
    train, test, files = LAYOUTS[layout]
    root = write(tmp_path / "set", {train: None, test: None, **files})
    own_folder = (root / train).parent
    for folder, split, name in (
        (root, "train", train),
        (own_folder, "train", train),
        (root, "test", test),
    ):
        found = read_boxes(folder, split)
        (picture,) = found.pictures
        assert picture.file == root / name
        assert [kind.name for kind in found.classes()] == ["fuse"]
        assert picture.boxes(400, 200) == pytest.approx(np.array([[40, 20, 120, 100]]))


def test_photos_with_notes_beside_them_are_no_set_of_boxes(tmp_path):
    files = {"good/a.jpg": None, "notes.txt": "line 2", "camera.json": "{}"}
    assert read_boxes(write(tmp_path, files), "train") is None


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": coco("b.jpg")}, "names b.jpg"),
        ({"a.json": coco("a.jpg", category=7)}, "category 7"),
        ({"a.json": coco("a.jpg")[:-9]}, "not a COCO file"),
        ({"a.json": coco("a.jpg", width=50)}, "not its shape"),
        ({"a.txt": "0 40 30 40 40"}, "line 1: give boxes as shares"),
        ({"a.txt": "\n0 0.5 0.5"}, "line 2: expected"),
        ({"a.txt": YOLO, "classes.txt": "mov"}, "class 1 has no name"),
        ({"a.xml": VOC[:-5]}, "not a VOC file"),
        ({"test.json": coco("a.jpg")}, "only pictures to test on"),
    ],
)
def test_what_is_wrong_with_a_set_is_named(files, message, tmp_path):
    with pytest.raises(LinelensError, match=message):
        read_boxes(write(tmp_path, {"a.jpg": None, **files}), "train").pictures[0].boxes(200, 100)


def test_average_precision_is_that_of_pycocotools():
    rng, pictures, truths, answers = np.random.default_rng(0), [], [], []

    def row(image, label, box):
        width, height = box[2:] - box[:2]
        return {"image_id": image, "category_id": label, "bbox": [*box[:2], width, height]}

    for image in range(20):
        boxes = about(rng.uniform(50, 150, (8, 2)), rng.uniform(20, 60, (8, 2)))
        marks = [Mark(str(rng.integers(3)), (), ignored=rng.random() < 0.1) for _ in boxes]
        found = []
        for index, confidence in zip(
            rng.integers(8, size=12), np.sort(rng.random(12))[::-1], strict=True
        ):
            label = marks[index].label if rng.random() < 0.8 else str(rng.integers(4))
            box = boxes[index] + rng.normal(0, 3, 4)
            found.append(Detection(PartClass(name=label), confidence, box, 0, 0))
            answers.append(row(image, int(label), box) | {"score": confidence})
        for mark, box in zip(marks, boxes, strict=True):
            more = {"id": len(truths) + 1, "iscrowd": int(mark.ignored), "area": 1000}
            truths.append(row(image, int(mark.label), box) | more)
        pictures.append((marks, as_boxes(boxes), found))
    truth = COCO()
    ids = {"images": 20, "categories": 4}
    truth.dataset = {key: [{"id": n} for n in range(count)] for key, count in ids.items()}
    truth.dataset |= {"annotations": truths, "info": {}}
    truth.createIndex()
    standard = COCOeval(truth, truth.loadRes(answers), "bbox")
    standard.evaluate(), standard.accumulate(), standard.summarize()
    ours = mean_precisions(tally(pictures))
    assert 0.2 < ours[0] < 0.9
    assert (ours.mean(), ours[0]) == pytest.approx(tuple(standard.stats[:2]), abs=1e-9)
