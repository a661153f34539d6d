import socket

import huggingface_hub
import numpy as np
import pytest
import torch
from torch import nn

from linelens.sdk import LinelensError, onnx_session
from linelens.training import backbone
from linelens.training.augmentation import Augmentation
from linelens.training.export import export_onnx
from linelens.training.familiarity import Familiarity
from linelens.training.loop import best_device, fit, seeded

SMALL = "mobilenetv3_small_100.lamb_in1k"


@pytest.fixture(autouse=True)
def seed():
    with seeded(0):
        yield


def test_fit_learns_and_reports_without_a_terminal(capsys):
    model, inputs = nn.Linear(1, 1), torch.randn(32, 1, device=best_device())
    fit(model, lambda: (model(inputs) - 2 * inputs).square().mean(), 100, {model: 0.2})
    assert model.weight.item() == pytest.approx(2, abs=0.05)
    assert "Training: 0 of 100" in capsys.readouterr().err


def test_fit_stops_when_it_diverges():
    model = nn.Linear(1, 1)
    with pytest.raises(LinelensError, match="diverged"):
        fit(model, lambda: model.weight.sum() / 0, 5, {model: 0.1})


def test_an_export_is_half_the_size_and_takes_any_batch(tmp_path):
    model, inputs = nn.Linear(200, 100), torch.randn(5, 200)
    export_onnx(model, inputs[:1], tmp_path / "m.onnx", ["y"])
    data = (tmp_path / "m.onnx").read_bytes()
    (got,) = onnx_session(data).run(None, {"pictures": inputs.numpy()})
    np.testing.assert_allclose(got, model(inputs).detach(), atol=0.005)
    assert len(data) < 200 * 100 * 2.2


def test_an_export_that_answers_otherwise_is_refused(tmp_path):
    class Fickle(nn.Module):
        def forward(self, inputs):
            return inputs + (1 if torch.jit.is_tracing() else 2)

    with pytest.raises(LinelensError, match="differ"):
        export_onnx(Fickle(), torch.zeros(1, 2), tmp_path / "m.onnx", ["y"])


@pytest.mark.parametrize(("width", "flips", "poses"), [(8, True, 8), (12, True, 4), (8, False, 1)])
def test_augmentation_tells_which_pose_it_chose(width, flips, poses):
    pictures = (0.1 + 0.9 * torch.rand(1, 3, 8, width)).expand(100, -1, -1, -1)
    changed, changes = Augmentation(flips, 0, 0, 0, 0, 0, 0, 0)(pictures)
    told, which = changes[:, :7].unique(dim=0, return_inverse=True)
    assert len(told) == poses
    torch.testing.assert_close(changed[which == 0][0], pictures[0])
    assert torch.equal(torch.cdist(*[changed.flatten(1)] * 2) < 0.1, which[:, None] == which)


def test_familiarity_is_with_the_class_that_was_named():
    targets = torch.arange(4000) % 2
    features = torch.randn(4000, 6) * 0.1 + torch.eye(6)[targets]
    familiarity = Familiarity(features, targets)
    usual, other_class, novel = familiarity(torch.eye(6)[:3], torch.zeros(3, dtype=torch.long))
    assert usual < 0.05 < 0.3 < novel < other_class
    assert familiarity(torch.eye(6)[:1] * 4, torch.zeros(1, dtype=torch.long)) > 1
    assert familiarity.memory.shape[1] < 2000


def test_a_hub_that_never_answers_means_training_from_scratch(monkeypatch, tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/weights"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_: url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(backbone, "_SECONDS_TO_REACH_HUB", 0.2)
        network = backbone.Backbone(SMALL, stride=16)
    assert network.origin == {"backbone": SMALL, "pretrained": False}
    assert "no answer in 0.2 s).\nTraining without it" in capsys.readouterr().err
    assert network(torch.zeros(2, 3, 64, 64))[-1].shape == (2, network.channels[-1], 4, 4)


def test_a_pretrained_backbone_has_its_weights_and_its_credit():
    first = backbone.Backbone(SMALL)
    if not first.pretrained:
        pytest.skip("no backbone can be downloaded")
    assert torch.equal(next(first.parameters()), next(backbone.Backbone(SMALL).parameters()))
    assert first.origin["backbone_licence"] == "apache-2.0"


def test_muon_fits_a_convolution_whose_inputs_differ_widely_in_scale():
    model, wanted = nn.Conv2d(4, 8, 3), nn.Conv2d(4, 8, 3).requires_grad_(False)
    inputs = torch.randn(16, 4, 8, 8) * torch.tensor([3, 1, 0.3, 0.1]).view(4, 1, 1)
    inputs, targets = inputs.to(best_device()), wanted(inputs).to(best_device())
    fit(model, lambda: (model(inputs) - targets).square().mean(), 300, {model: 0.03}, muon=True)
    assert (model.weight.cpu() - wanted.weight).abs().mean() < 0.1 * wanted.weight.abs().mean()
