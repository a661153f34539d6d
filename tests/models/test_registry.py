import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from linelens.models.registry import Registry
from linelens.sdk import Bundle, Finding, Golden, LinelensError, Manifest
from support import png, probe_bundle


def active(cli):
    rows = json.loads(cli("models", "list", "--json").stdout)
    return [row["version"] for row in rows if row["active"]]


def test_the_first_version_is_active_and_later_ones_wait(cli, tmp_path):
    for label in "abc":
        assert cli(
            "models", "add", probe_bundle(tmp_path / label, label).folder, "--name", "m"
        ).stdout
    assert active(cli) == [1]
    assert "no earlier" in cli("models", "rollback", "m").stderr
    cli("models", "promote", "m@3")
    cli("models", "promote", "m@2")
    cli("models", "rollback", "m")
    assert active(cli) == [3]
    assert "it has 1, 2, 3" in cli("models", "promote", "m@4").stderr
    assert "did you mean 'm'" in cli("models", "promote", "M@1").stderr


def test_promote_refuses_a_corrupt_version_and_adding_it_again_mends_it(cli, home, tmp_path):
    registry, second = Registry(home), probe_bundle(tmp_path / "b", "b")
    registry.add("m", probe_bundle(tmp_path / "a", "a"))
    (registry.add("m", second).folder / "label.txt").write_text("rot")
    refused = cli("models", "promote", "m@2")
    assert (refused.returncode, active(cli)) == (2, [1])
    assert "label.txt is corrupt" in refused.stderr
    registry.add("m", second)
    assert cli("models", "promote", "m@2").returncode == 0


@pytest.mark.parametrize(
    ("label", "confidence", "status"), [("a", 1, 0), ("b", 1, 2), ("a", 0.9, 2)]
)
def test_a_model_must_answer_its_golden_samples(cli, tmp_path, label, confidence, status):
    folder = probe_bundle(tmp_path / "a", "a").folder
    (folder / "g.png").write_bytes(png())
    golden = Golden(views={"": "g.png"}, findings=[Finding(label=label, confidence=confidence)])
    Bundle.seal(folder, Manifest(inspector="probe", golden=[golden]))
    added = cli("models", "add", folder, "--name", "m")
    assert (added.returncode, "golden sample" in added.stderr) == (status, bool(status))


def test_writers_at_once_each_get_a_version(home, tmp_path):
    bundles = [probe_bundle(tmp_path / str(number), str(number)) for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        added = list(threads.map(lambda bundle: Registry(home).add("m", bundle), bundles))
    assert sorted(model.ref.version for model in added) == list(range(1, 9))
    assert [model.open().sha256 for model in added] == [bundle.sha256 for bundle in bundles]


def test_names_and_files_stay_in_their_folders(home, tmp_path):
    bundle = probe_bundle(tmp_path / "a", "a")
    with pytest.raises(LinelensError, match="not a usable name"):
        Registry(home).add("../m", bundle)
    manifest = bundle.folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace("label.txt", "../label.txt"))
    with pytest.raises(LinelensError, match="outside the bundle"):
        Bundle.open(bundle.folder)


def test_a_name_belongs_to_one_inspector(home, tmp_path):
    Registry(home).add("m", probe_bundle(tmp_path / "a", "a"))
    with pytest.raises(LinelensError, match="is a model of probe, not of probe-pair"):
        Registry(home).add("m", probe_bundle(tmp_path / "b", "b", inspector="probe-pair"))


def test_a_newer_format_is_refused_untouched(home, tmp_path):
    bundle = probe_bundle(tmp_path / "a", "a")
    Registry(home).add("m", bundle)
    record = home / "registry" / "models" / "m.json"
    record.write_text(newer := record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(LinelensError, match="newer linelens"):
        Registry(home).add("m", bundle)
    assert record.read_text() == newer


def test_a_record_from_before_shadows_opens_and_notes_who_changes_it(home, tmp_path):
    registry = Registry(home)
    _, second = (registry.add("m", probe_bundle(tmp_path / label, label)) for label in "ab")
    path = home / "registry/models/m.json"
    keys = "format", "name", "inspector", "versions", "promotions"
    path.write_text(json.dumps({key: json.loads(path.read_text())[key] for key in keys}))
    with pytest.raises(LinelensError, match="is the active version"):
        registry.shadow(registry.find("m").ref)
    registry.shadow(second.ref, "ann")
    registry.promote(second.ref, "bo")
    registry.rollback("m", "cy")
    record = registry.record("m")
    assert (record.format, record.active, record.shadow) == (1, 1, None)
    changes = [(each.action, each.version, each.by) for each in record.changes]
    assert changes == [("shadow", 2, "ann"), ("promote", 2, "bo"), ("rollback", 1, "cy")]
