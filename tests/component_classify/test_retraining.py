import tarfile
from pathlib import Path

import pytest
import torch

from linelens.inspection.loading import load_inspector
from linelens.learning.retrain.coreset import read_coreset
from linelens.sdk import Bundle, encode_picture
from linelens.training.backbone import Backbone
from linelens.training.weights import load_weights
from linelens_plugins.component_classify.inspector import ComponentClassify
from linelens_plugins.component_classify.training.network import Network

# Written by 0.1.0's `train`, on ten of the `draw` fixture's red, green and background each.
OLD_BUNDLE = Path(__file__).with_name("bundle-0.1.0.tar.gz")


def test_saved_weights_answer_as_the_export_does():
    bundle = Bundle.open(ComponentClassify.shipped_model)
    pictures = torch.randn(8, 3, 80, 112, generator=torch.manual_seed(0))
    wanted, _ = bundle.session().run(None, {"pictures": pictures.numpy()})
    labels = ["new", *bundle.manifest.labels]
    backbone = Backbone(bundle.manifest.origin["backbone"], pretrained=False, stride=16)
    network = Network(backbone, len(labels))
    network.go_on_from(load_weights(bundle), [*bundle.manifest.labels, "_unknown"], labels)
    logits = network.head(network.eval()(pictures)).detach().numpy()
    assert logits[:, 1:] == pytest.approx(wanted, abs=0.1, rel=0.02)
    assert not logits[:, 0].any()


def test_a_model_of_the_first_release_decides_and_retrains(tmp_path, look, draw):
    with tarfile.open(OLD_BUNDLE) as archive:
        archive.extractall(tmp_path / "old")
    model = load_inspector(ComponentClassify, Bundle.open(tmp_path / "old"))
    assert [look(model, draw(each), "red").outcome for each in ("red", "green")] == ["pass", "fail"]

    files = [(label, *views.values()) for _, label, views in read_coreset(model.bundle)]
    for number, new in enumerate(("blue", "ring")):  # Anew, then on from the weights of that.
        files += [(new, (encode_picture(draw(new, seed)), ".jpg")) for seed in range(1000, 1010)]
        for index, (label, (data, suffix)) in enumerate(files):
            (tmp_path / "set" / label).mkdir(parents=True, exist_ok=True)
            (tmp_path / "set" / label / f"{index}{suffix}").write_bytes(data)
        (out := tmp_path / str(number)).mkdir()
        model = load_inspector(ComponentClassify, model.retrain(tmp_path / "set", out))
        labels = sorted({label for label, _ in files})
        assert [look(model, draw(label)).findings[0].label for label in labels] == labels
