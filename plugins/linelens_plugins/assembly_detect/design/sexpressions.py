"""KiCad's bracketed lists.

Lisp readers do not serve: KiCad 4 and 5 leave `;`, `'`, `#` and `[` unquoted in names.
"""

import re
from collections.abc import Iterator
from typing import Any

from linelens.sdk import LinelensError

Node = list[Any]

_TOKEN = re.compile(r'[()]|"[^"\\]*(?:\\.[^"\\]*)*"|[^\s()]+')
_ESCAPE = re.compile(r'\\(["\\])')


def parse(text: str) -> Node:
    """The first list in the text. Its atoms stay strings."""
    node: Node = []
    above: list[Node] = []
    for token in _TOKEN.findall(text):
        if token == "(":
            above.append(node)
            node = []
        elif token != ")":
            node.append(_ESCAPE.sub(r"\1", token[1:-1]) if token[0] == '"' else token)
        elif len(above) > 1:
            above[-1].append(node)
            node = above.pop()
        else:
            return node
    raise LinelensError("it ends before its brackets close, so it is cut short")


def children(node: Node, *names: str) -> Iterator[Node]:
    return (each for each in node if isinstance(each, list) and each and each[0] in names)


def child(node: Node, *names: str) -> Node:
    """What follows the name in the first such child, or nothing."""
    return next(children(node, *names), [])[1:]


def numbers(node: Node, *names: str) -> list[float]:
    atoms = (each for each in child(node, *names) if isinstance(each, str))
    return [float(atom) for atom in atoms if not atom[:1].isalpha()]
