"""The generated pages are up to date, and say something about everything that they list."""

import re
import runpy

import pytest

from support import ROOT


@pytest.fixture(scope="module")
def pages():
    generated = runpy.run_path(ROOT / "docs/generate.py")["pages"]()
    return {path.name: text for path, text in generated.items()}


@pytest.mark.parametrize("name", ["commands.md", "settings.md"])
def test_the_reference_is_not_stale(pages, name):
    written = (ROOT / "docs/reference" / name).read_text("utf-8")
    assert written == pages[name], "run `make docs`"


def test_every_option_and_setting_is_described(pages):
    undescribed = re.findall(r"^\| (`.+?`) .*\|  \|$", "".join(pages.values()), re.M)
    assert not undescribed, "give each a `help`, or a docstring below its field"


def test_the_reference_has_nested_keys_and_no_foreign_plugin(pages):
    assert "### stations.NAME.inspections.NAME" in pages["settings.md"]
    assert re.search(r"`deadline_ms` \| number, over 0 \| `1000` \| \w", pages["settings.md"])
    assert "linelens models promote NAME@VERSION [OPTIONS]" in pages["commands.md"]
    assert "### probe" not in pages["settings.md"]
