import re

from support import ROOT


def code_blocks(page):
    """Each fenced block of a page in docs/: the paragraph before it, its language, its text."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"((?:^[^`\n].*\n|^`[^`].*\n)*)\n```(\w+)\n((?s:.*?))^```", text, re.M)
