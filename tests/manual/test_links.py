"""Links between pages resolve, and so do the pages that messages and deploy files name."""

import re
from urllib.parse import unquote

from support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
FOLDERS = [
    ".ci",
    "benchmarks",
    "contracts",
    "deploy",
    "engine",
    "examples",
    "plugins",
    "simulators",
]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    found = set()
    for heading in re.findall(r"^#+ (.+)", prose(page), re.M):
        name = re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
        found.add(
            next(each for n in range(99) if (each := f"{name}-{n}" if n else name) not in found)
        )
    return found


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))


def target(page, link):
    path = unquote(link.partition("#")[0])
    return (page.parent / path).resolve() if path else page


def resolves(page, link):
    file, anchor = target(page, link), link.partition("#")[2]
    return file.exists() and (not anchor or anchor in anchors(file))


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in PAGES
        for link in links(page)
        if not resolves(page, link)
    ]
    assert not broken, "\n".join(broken)


def test_a_wrong_page_or_anchor_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# One, `two`\n# One, two\n```sh\n# code\n```\n"
        "[a](#one-two) [b](a.md#one-two-1) [c](#code) [d](b.md) [e](https://example.org)"
    )
    assert [link for link in links(page) if not resolves(page, link)] == ["#code", "b.md"]


def test_the_readme_lists_every_page():
    readme = ROOT / "README.md"
    listed = {target(readme, link) for link in links(readme)}
    assert not [page for page in ROOT.glob("docs/**/*.md") if page.resolve() not in listed]


def test_pages_that_the_code_names_exist():
    files = [ROOT / "pyproject.toml", ROOT / "Makefile"]
    files += [
        file
        for folder in FOLDERS
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and file.suffix not in {".pyc", ".onnx", ".npz"}
    ]
    named = [
        (str(file.relative_to(ROOT)), link.decode())
        for file in files
        for link in re.findall(rb"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_bytes())
    ]
    assert named
    assert not [(file, link) for file, link in named if not resolves(ROOT / "README.md", link)]
