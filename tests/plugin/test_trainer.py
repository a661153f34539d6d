import subprocess
import sys

import pytest

from linelens import sdk


class Noting(sdk.Trainer):
    def train(self, dataset, out, options):
        return sdk.Bundle.seal(out, sdk.Manifest(inspector="plain", origin=dict(options)))


class Plain(sdk.Inspector):
    name = "plain"

    def inspect(self, samples):
        return []


class WithTrainer(Plain):
    trainer = Noting()


class WithMethod(Plain):
    @classmethod
    def train(cls, dataset, out, options):
        return Noting().train(dataset, out, options)


@pytest.mark.parametrize("kind", [WithTrainer, WithMethod])
def test_train_alone_is_enough_to_retrain(kind, tmp_path):
    first = kind.train(tmp_path, tmp_path, {"seed": 1})
    assert first.manifest.origin == {"seed": 1}
    assert kind(first, sdk.NoOptions()).retrain(tmp_path, tmp_path).manifest.origin == {}
    with pytest.raises(sdk.LinelensError, match="only whole bundles"):
        kind.adopt({}, tmp_path, tmp_path)


def test_no_inspector_or_trainer_brings_torch_along():
    names = "assembly-detect char-ocr component-classify defect-verify exposure-health"
    program = f"""
import sys
from linelens import sdk
for kind in map(sdk.find_inspector, {names.split()}):
    assert kind(sdk.Bundle.open(kind.shipped_model), kind.Settings()).trainer
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
