"""What every long-lived part of the engine has in common."""

from collections.abc import Sequence

from linelens.config import Config


class Service:
    """It is given just what it uses, when `app/engine.py` makes it.

    Every method runs on the loop that has deadlines to keep, so none may wait.
    """

    @property
    def starting(self) -> bool:
        """While it is, the engine does not say `ready` for the first time."""
        return False

    @property
    def problems(self) -> Sequence[str]:
        """Any makes the status `degraded`."""
        return ()

    def configure(self, config: Config) -> None:
        """At the start, and after each edit, once the stations have gone over to it."""

    def tick(self, now: float) -> None:
        """About twenty times a second."""

    def close(self) -> None:
        """The journal is still open."""
