"""The strings that stand under a class's fields."""

import ast
import inspect
import textwrap
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic import BaseModel


def field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Read here, since pydantic's `use_attribute_docstrings` would slow down every start."""
    found = {}
    for each in reversed(model.__mro__):
        if each is BaseModel or not issubclass(each, BaseModel):
            continue
        with suppress(OSError, TypeError, SyntaxError):  # It was made with no source.
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(each))).body[0]
            for pair in pairwise(definition.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = text
    return found
