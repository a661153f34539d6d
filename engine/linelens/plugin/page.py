"""A page that a plugin adds to the console."""

from dataclasses import dataclass
from pathlib import Path

from linelens.base.roles import Role


@dataclass(frozen=True)
class ConsolePage:
    name: str
    """Its address is `#/NAME`, and its folder is served at `/plugins/NAME/`."""
    title: str
    inspector: str
    """The page is offered on a line where some station uses this inspector."""
    folder: Path
    """Holds `page.js`, a module that exports `page`, and `page.css`."""
    role: Role = Role.VIEWER
    """Those with a lower role are not offered the page, and cannot fetch its files."""
