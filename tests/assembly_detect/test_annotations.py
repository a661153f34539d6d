import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from linelens.sdk import LinelensError, encode_picture
from linelens_plugins.assembly_detect.annotations import Mark, read_boxes
from linelens_plugins.assembly_detect.boxes import as_boxes
from linelens_plugins.assembly_detect.classes import PartClass
from linelens_plugins.assembly_detect.detection.detector import Detection
from linelens_plugins.assembly_detect.detection.scoring import score

PICTURE = encode_picture(np.zeros((100, 200, 3), np.uint8))
YOLO = "1 0.2 0.3 0.2 0.4\n"
TURNED_BOX = '<box label="fuse" xtl="20" ytl="10" xbr="60" ybr="50" rotation="90"/>'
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


def cvat(shape, *pictures):
    rest = f'width="200" height="100">{shape}<points label="pin" points="1,2"/></image>'
    images = (f'<image name="{name}" subset="{subset}" {rest}' for name, subset in pictures)
    return f"<annotations><version>1.1</version>{''.join(images)}</annotations>"


def label_studio(name, short=False):
    """A square that is turned by a quarter about its corner."""
    size = {"original_width": 200, "original_height": 100}
    value = {
        "x": 30,
        "y": 10,
        "width": 20,
        "height": 40,
        "rotation": 90,
        "rectanglelabels": ["fuse"],
    }
    if short:
        return json.dumps([{"image": name, "label": [value | size]}])
    done = [{"result": [{"value": value, **size}]}, {"result": [], "was_cancelled": True}]
    return json.dumps([{"data": {"image": name}, "annotations": done}])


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
    "cvat": ("images/a.jpg", "images/b.jpg",
        {"annotations.xml": cvat(TURNED_BOX,
                                 ("a.jpg", "Train"), ("b.jpg", "Validation"))}),
    "cvat, outlines": ("images/Train/a.jpg", "images/Test/b.jpg",
        {"annotations.xml": cvat('<polygon label="fuse" points="20,10;60,10;40,50"/>',
                                 ("a.jpg", "Train"), ("b.jpg", "Test"))}),
    "cvat, as yolo": ("obj_Train_data/a.jpg", "obj_Test_data/a.jpg",
        {"obj_Train_data/a.txt": YOLO, "obj_Test_data/a.txt": YOLO, "obj.names": "mov\nfuse\n",
         "Train.txt": "data/obj_Train_data/a.jpg", "Test.txt": "data/obj_Test_data/a.jpg"}),
    "label studio": ("images/a 1.jpg", "images/b.jpg",
        {"train.json": label_studio("/data/upload/3/0badc0de-a%201.jpg"),
         "test.json": label_studio("/data/local-files/?d=b.jpg", short=True)}),
    "roboflow, darknet": ("train/a_jpg.rf.1.jpg", "valid/b_jpg.rf.2.jpg",
        {"train/a_jpg.rf.1.txt": YOLO, "train/_darknet.labels": "mov\nfuse",
         "valid/b_jpg.rf.2.txt": "0" + YOLO[1:], "valid/_darknet.labels": "fuse\nmov"}),
    "roboflow, yolo": ("train/images/a.jpg", "valid/images/b.jpg",
        {"train/labels/a.txt": YOLO, "valid/labels/b.txt": YOLO, "README.roboflow.txt": "v2",
         "data.yaml": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
                      "nc: 2\nnames: ['mov', 'fuse']"}),
    "ultralytics, lists": ("images/a.jpg", "images/b.jpg",
        {"labels/a.txt": YOLO, "labels/b.txt": YOLO, "fit.txt": "./images/a.jpg\n",
         "held.txt": "D:\\set\\images\\b.jpg\r\n",
         "data.yaml": "path: /home/set\ntrain: [fit.txt]\nval: held.txt\ntest:\n"
                      "names: [mov, fuse]"}),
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
        ({"a.xml": VOC.replace("fuse", "")}, "has no name"),
        ({"a.xml": VOC[:-5]}, "not a VOC file"),
        ({"test.json": coco("a.jpg")}, "only pictures to test on"),
    ],
)
def test_what_is_wrong_with_a_set_is_named(files, message, tmp_path):
    with pytest.raises(LinelensError, match=message):
        read_boxes(write(tmp_path, {"a.jpg": None, **files}), "train").pictures[0].boxes(200, 100)


def boxes_of(root, split="train"):
    return {
        str(each.file.relative_to(root)): [
            (mark.label, *box.round().tolist())
            for mark, box in zip(each.marks, each.boxes(200, 100), strict=True)
        ]
        for each in read_boxes(root, split).pictures
    }


FUSE = ("fuse", 20, 10, 60, 50)
NAMES = "names: [mov, fuse]\n"


def test_a_label_file_goes_to_its_own_picture_only(tmp_path, capsys):
    files = dict.fromkeys(["images/mon/1.jpg", "images/tue/1.jpg", "images/tue/côté.jpg"])
    files |= dict.fromkeys(
        ["labels/mon/1.txt", "labels/tue/c%C3%B4t%C3%A9.txt", "labels/mon/2.txt"], YOLO
    )
    assert boxes_of(write(tmp_path, {**files, "data.yaml": NAMES})) == {
        "images/mon/1.jpg": [FUSE],
        "images/tue/1.jpg": [],
        "images/tue/côté.jpg": [FUSE],
    }
    said = capsys.readouterr().err
    assert "match no picture: labels/mon/2.txt" in said
    assert "no label file: images/tue/1.jpg" in said


@pytest.mark.parametrize(
    ("line", "description"),
    [(".9 .9", "kpt_shape: [1, 2]"), (".9 .9 2", ""), (".9 .9 2 0 0 0", ""), ("7", "")],
)
def test_what_follows_a_box_is_no_outline(line, description, tmp_path):
    files = {"a.jpg": None, "a.txt": f"{YOLO.strip()} {line}", "data.yaml": NAMES + description}
    assert boxes_of(write(tmp_path, files)) == {"a.jpg": [FUSE]}


def test_classes_keep_their_leading_zeros(tmp_path):
    files = {"a.jpg": None, "a.txt": YOLO + "0" + YOLO[1:], "data.yaml": "names: [0402, 0603]"}
    assert [box[0] for box in boxes_of(write(tmp_path, files))["a.jpg"]] == ["0603", "0402"]


def test_scoring_what_was_learnt_is_said(tmp_path, capsys):
    files = {
        "images/a.jpg": None,
        "labels/a.txt": YOLO,
        "data.yaml": NAMES + "train: images\nval: images",
    }
    assert boxes_of(write(tmp_path, files), "test") == boxes_of(tmp_path) != {}
    assert "`train` learns from them too" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "turn", "bbox", "wanted"),
    [
        ("result.json", 6, [20, 10, 40, 40], FUSE),
        ("all.json", 6, [150, 10, 40, 40], ("fuse", 150, 10, 190, 50)),
        ("all.json", 6, [10, 140, 40, 40], FUSE),
        ("all.json", 8, [10, 140, 40, 40], ("fuse", 140, 50, 180, 90)),
        ("all.json", 6, [20, 10, 40, 40], None),
    ],
)
def test_boxes_on_a_photo_that_is_stored_on_its_side(name, turn, bbox, wanted, tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = turn
    Image.new("RGB", (100, 200)).save(tmp_path / "a.jpg", exif=exif)
    table = json.loads(coco("a.jpg"))
    table["images"][0] |= {"width": 100, "height": 200}
    table["annotations"][0]["bbox"] = bbox
    write(tmp_path, {name: json.dumps(table)})
    if wanted:
        assert boxes_of(tmp_path) == {"a.jpg": [wanted]}
    else:
        with pytest.raises(LinelensError, match="not its shape"):
            boxes_of(tmp_path)


def test_average_precision_by_class():
    boxes = as_boxes([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10]])
    marks = [Mark("a", ()), Mark("a", ()), Mark("b", ()), Mark("b", (), ignored=True)]
    seen = [("a", 0.9, 0), ("c", 0.8, 1), ("b", 0.7, 3), ("b", 0.6, 1), ("b", 0.5, 2)]
    found = [Detection(PartClass(name=name), sure, boxes[at], 0, 0) for name, sure, at in seen]
    scores = score([(marks, boxes, found)])
    assert scores.ap50 == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.01)
    assert dict(zip(scores.confidences, scores.hits, strict=True)) == {
        0.9: 1,
        0.8: 0,
        0.6: 0,
        0.5: 1,
    }
    assert score([(marks, boxes, [])]).map50 == score([([], boxes[:0], [])]).map50 == 0
