"""Logs go to standard error: for people on a terminal, as JSON lines elsewhere."""

import logging
import sys
import time
from contextlib import suppress

import structlog
from structlog.typing import FilteringBoundLogger

log: FilteringBoundLogger = structlog.get_logger()

_QUIET_S = 5
_MAX_SUBJECTS = 200
_MAX_TEXT = 300
_last_warned: dict[tuple[str, str], tuple[float, int]] = {}


class _Unfailing(structlog.WriteLogger):
    """A full disk or a closed pipe must not stop the line."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    info = warning = error = msg


def configure_logging() -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.dev.ConsoleRenderer(repr_native_str=True)
            if sys.stderr.isatty()
            else structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: _Unfailing(sys.stderr),
    )


def relay_library_warnings(**fields: object) -> None:
    """Or each malformed packet would be a bare line, or a traceback, in the engine's log."""

    class Relay(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            library, text = record.name.partition(".")[0], record.getMessage()[:_MAX_TEXT]
            warn_sparingly(f"{library} warns", "", text=text, **fields)

    logging.lastResort = Relay(logging.WARNING)  # So that a plugin can still set up its own.


def warn_sparingly(event: str, subject: str, /, **fields: object) -> None:
    """For what a sender can cause at any rate: one line per subject in a while, with a count."""
    now = time.monotonic()
    if (event, subject) not in _last_warned and len(_last_warned) >= _MAX_SUBJECTS:
        subject = ""
    when, held_back = _last_warned.get((event, subject), (-_QUIET_S, 0))
    if now - when < _QUIET_S:
        _last_warned[event, subject] = (when, held_back + 1)
        return
    _last_warned[event, subject] = (now, 0)
    log.warning(event, **fields, **({"more_since_last": held_back} if held_back else {}))
