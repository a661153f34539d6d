"""What a person may do. Each role may also do all that the ones before it may."""

from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"
    """Looks at the line, its history and its reports."""
    OPERATOR = "operator"
    """Sends frames, decides reviews and changes over to another product."""
    ENGINEER = "engineer"
    """Changes how boards are judged: stations, products and models."""
    ADMIN = "admin"
    """Manages users, and makes and restores backups."""

    def includes(self, other: "Role") -> bool:
        return _RANKS[self] >= _RANKS[other]

    def refusal(self, who: str, needed: "Role") -> str:
        return f"this needs the role {needed}, and {who} has the role {self}; ask an admin"


_RANKS = {role: rank for rank, role in enumerate(Role)}
