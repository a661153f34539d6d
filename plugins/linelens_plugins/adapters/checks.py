"""What several adapters check in their settings."""

from collections.abc import Collection, Iterable
from importlib.util import find_spec
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from linelens.sdk import LinelensError, split_address, suggest


def _check_address(address: str) -> str:
    split_address(address)
    return address


Address = Annotated[str, AfterValidator(_check_address)]


def check_url(url: str, *schemes: str) -> str:
    """Its text is never repeated, since it may hold a token."""
    wanted = f"give it as {' or '.join(f'{each}://HOST:PORT' for each in schemes)}"
    try:
        parts = urlsplit(url)
        whole = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        raise ValueError(wanted) from None
    if not (whole and url.isprintable()):
        raise ValueError(wanted)
    return url


def check_installed(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise LinelensError(f"this adapter needs {module}: install linelens[{extra}]")


def check_stations(named: Iterable[str], known: Collection[str]) -> None:
    seen = set()
    for station in named:
        if station not in known:
            raise LinelensError(f"unknown station {station!r}; {suggest(station, known)}")
        if station in seen:
            raise LinelensError(f"`stations` names {station!r} twice")
        seen.add(station)
