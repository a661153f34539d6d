"""A pytest plugin: tests skip for want of a program, and the last lines say what to install."""

import os
import re
import shutil
from pathlib import Path

import pytest

from linelens_sim.mosquitto import path_with_servers

_ROWS = (Path(__file__).parents[1] / "programs.txt").read_text().splitlines()
PACKAGES = dict(row.split() for row in _ROWS if row and not row.startswith("#"))
_REASON = re.compile(r"Skipped: missing: (.*)")


def needs(*programs):
    """The path of the first, once all are there. Each must be in tests/programs.txt."""
    packages = [PACKAGES[each] for each in programs]
    paths = [shutil.which(each) for each in programs]
    if absent := [package for package, path in zip(packages, paths, strict=True) if not path]:
        missing(", ".join(dict.fromkeys(absent)))
    return paths[0]


def missing(what):
    """Skip for want of something; where everything is meant to be there, fail."""
    if os.environ.get("LINELENS_NO_SKIPS"):
        pytest.fail(f"missing: {what}")
    pytest.skip(f"missing: {what}", allow_module_level=True)


def pytest_addoption(parser):
    parser.addoption("--list-skipped", type=Path, help="write the tests that miss something here")
    parser.addoption("--only-listed", type=Path, help="run only the tests in such a list")


def pytest_configure():
    os.environ["PATH"] = path_with_servers()


def pytest_collection_modifyitems(config, items):
    if file := config.getoption("only_listed"):
        listed = set(file.read_text().splitlines())
        names = {each: {each.nodeid, each.nodeid.split("::")[0]} for each in items}
        if gone := listed.difference(*names.values()):  # Or it would never run at all.
            raise pytest.UsageError(f"a test's id changes from run to run: {min(gone)}")
        items[:] = [each for each in items if listed & names[each]]


def pytest_unconfigure(config):
    """The only hook that comes after pytest's own summary."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None or hasattr(config, "workerinput"):
        return
    skipped = {
        report.nodeid: found[1].split(", ")
        for report in terminal.stats.get("skipped", ())
        if (found := _REASON.fullmatch(report.longrepr[2]))
    }
    if file := config.getoption("list_skipped"):
        file.write_text("".join(f"{each}\n" for each in skipped))
    if not skipped:
        return
    wanted = {each for things in skipped.values() for each in things}
    terminal.write_line(f"\n{len(skipped)} of the tests were skipped. To run them too:")
    if others := sorted(wanted - set(PACKAGES.values())):
        terminal.write_line(f"  provide {'; '.join(others)}")
    if wanted - set(others):  # All of them, since a test stops at the first that it misses.
        absent = {package for program, package in PACKAGES.items() if not shutil.which(program)}
        terminal.write_line(f"  sudo apt-get install {' '.join(sorted(absent))}")
