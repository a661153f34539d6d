"""A small line whose product has a model and a named file, with no engine."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from linelens.cli import build_app
from linelens.journal.store import Journal
from linelens.models.registry import Registry
from support import probe_bundle

CONFIG = """# The first line.
[stations.a]
recipe = "coils"
recipes.fans.inspections.kind.inspector = "probe"

[stations.a.recipes.coils.inspections]
kind = { inspector = "probe", model = "m", expect = { do = "judge" } }
list = { inspector = "probe-file", expect = { parts = "designs/parts.csv" } }
"""


@dataclass
class Place:
    folder: Path

    @property
    def home(self):
        return self.folder / "home"

    @property
    def config(self):
        return self.folder / "linelens.toml"

    def command(self, *words):
        """In this process, which is much quicker. A refusal is raised."""
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.setenv("LINELENS_HOME", str(self.home))
            return (
                CliRunner().invoke(build_app(), [*map(str, words)], catch_exceptions=False).output
            )

    def files(self):
        found = (it for it in self.folder.rglob("*") if it.is_file() and "lock" not in it.name)
        found = (it for it in found if not any(part.startswith(".") for part in it.parts))
        return {os.path.relpath(it, self.folder): it.read_bytes() for it in found}


@pytest.fixture
def place(tmp_path):
    def place(name, config=CONFIG, label="first"):
        (it := Place(tmp_path / name)).folder.mkdir()
        if config:
            it.config.write_text(config)
            (it.folder / "designs").mkdir()
            (it.folder / "designs/parts.csv").write_text(f"C7,{label}")
            Registry(it.home).add("m", probe_bundle(tmp_path / f"bundle-{name}", label))
            with closing(Journal(it.home)):
                pass
        return it

    return place
