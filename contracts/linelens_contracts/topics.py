"""Topic names, and the names that may go into them."""

from typing import Annotated

from pydantic import AfterValidator

DEFAULT_PREFIX = "linelens"
MAX_NAME_LENGTH = 64


def check_name(name: str) -> str:
    """Refuse a name that would alter a topic or leave a folder."""
    plain = name[:1].isalnum() and all(char.isalnum() or char in "-_." for char in name)
    if not plain or len(name) > MAX_NAME_LENGTH:
        raise ValueError(
            f"{name!r} is not a usable name: start with a letter or digit, and use up to "
            f"{MAX_NAME_LENGTH} letters, digits, '-', '_' and '.'"
        )
    return name


def check_prefix(prefix: str) -> str:
    prefix = prefix.rstrip("/")
    if not prefix or prefix[0] == "$" or not prefix.isprintable() or {"+", "#"} & set(prefix):
        raise ValueError(f"{prefix!r} is not a usable prefix: give a topic with no '+', '#' or '$'")
    return prefix


Name = Annotated[str, AfterValidator(check_name)]
Prefix = Annotated[str, AfterValidator(check_prefix)]


class Topics:
    """The topics under one prefix. Pass "+" for a name to get a subscription filter."""

    def __init__(self, prefix: str = DEFAULT_PREFIX) -> None:
        self.prefix = check_prefix(prefix)

    def frames(self, station: str) -> str:
        return f"{self.prefix}/frames/{station}"

    def verdicts(self, station: str, inspection: str) -> str:
        return f"{self.prefix}/verdicts/{station}/{inspection}"

    def results(self, station: str) -> str:
        return f"{self.prefix}/results/{station}"

    def late(self, station: str) -> str:
        return f"{self.prefix}/late/{station}"

    def dispositions(self, station: str) -> str:
        return f"{self.prefix}/dispositions/{station}"

    def ready(self, station: str) -> str:
        return f"{self.prefix}/ready/{station}"

    def status(self, engine: str) -> str:
        return f"{self.prefix}/status/{engine}"

    def observed(self, station: str, inspection: str) -> str:
        return f"{self.prefix}/observed/{station}/{inspection}"

    def alarms(self, station: str) -> str:
        return f"{self.prefix}/alarms/{station}"

    def boards(self) -> str:
        return f"{self.prefix}/boards"

    def commands(self, engine: str) -> str:
        return f"{self.prefix}/commands/{engine}"

    def replies(self, engine: str) -> str:
        return f"{self.prefix}/replies/{engine}"

    def capture(self, station: str) -> str:
        """Only over ZeroMQ: asks for copies of the station's frames."""
        return f"{self.prefix}/capture/{station}"

    def station_of_frame(self, topic: str) -> str | None:
        """The station that a frames topic names; None for any other topic."""
        start = self.frames("")
        return topic[len(start) :] if topic.startswith(start) else None
