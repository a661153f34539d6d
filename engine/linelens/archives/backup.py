"""Puts a home and its configuration into one file, while the line runs.

home/            the journal, and the parts of the home that are listed here
configuration/   its file, its revisions, the stations' uploads, and the files that it names
elsewhere/N/     the files that its stations name outside its folder
"""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel

from linelens.archives.archive import Writer, files_under, require_room, scratch
from linelens.base.errors import LinelensError
from linelens.base.home import RESTORING
from linelens.base.named_files import named_path
from linelens.config import make_config
from linelens.config.revisions import Revisions
from linelens.config.users import Users
from linelens.data.text import UNICODE, read_text
from linelens.data.toml import parse_table
from linelens.journal.opening import FILE_NAME
from linelens.journal.recovery.copies import copy_journal
from linelens.models.registry import Registry

PICTURES, USERS, UPLOADS = "kept", "users.json", "stations"
# A model's record comes before the bundles, so that it names none that the backup lacks.
CARRIED = (
    "registry/models", "registry/bundles", "retrained", "adapters", "mqtt-session", USERS,
    "console-private.pem", "console-certificate.pem", "changes", "qualifications",
    "learning/line.json", PICTURES,
)  # fmt: skip
_NAMES_A_FILE = re.compile("(file|certificate|key)$")
_HOT_FOLDER = "incoming"

Key = list[str | int]


class Elsewhere(BaseModel):
    key: Key
    """Where the configuration names it."""
    member: str


class About(BaseModel):
    engine: str = ""
    config: str | None = None
    """Its file's name."""
    elsewhere: list[Elsewhere] = []
    left_out: list[str] = []
    """Keys and secrets that lie outside the configuration's folder. They belong to the machine."""


def make_backup(
    file: IO[bytes],
    folder: Path,
    home: Path,
    config: Path | None,
    by: str,
    running: bool,
    pictures: bool = True,
) -> About:
    """`file` lies in `folder`, whose disk must have room for it."""
    parts = [it for it in CARRIED if pictures or it != PICTURES]
    journal = sum(map(_size, home.glob(f"{FILE_NAME}*")))
    sizes = [_size(path) for part in parts for path in _files_of(home / part)]
    if not (journal or sizes):
        raise LinelensError(f"there is nothing in {home} to back up; check LINELENS_HOME")
    origin = _origin(home)
    check_models_and_users(home)
    same_disk = folder.stat().st_dev == home.stat().st_dev
    require_room(folder, journal * (1 + same_disk) + sum(sizes))
    require_room(home, journal)
    with closing(Writer(file, "backup", by)) as archive, scratch(home) as work:
        about = _add_configuration(archive, config, work) if config else About()
        if copy_journal(home, copy := work / FILE_NAME, running):
            archive.add(f"home/{FILE_NAME}", copy)
        for part in parts:
            _add_all(archive, "home", home, _files_of(home / part), packed=part == PICTURES)
        if _origin(home) != origin or (home / RESTORING).exists():
            raise LinelensError("a restore has replaced the home meanwhile; make the backup again")
        archive.finish(about)
    return about


def _origin(home: Path) -> int | None:
    with suppress(FileNotFoundError):
        return (home / FILE_NAME).stat().st_ino
    return None


def check_models_and_users(home: Path) -> None:
    """A restore asks this of a backup, so a backup asks it first."""
    registry = Registry(home)
    for name in registry.names():
        try:
            registry.find(name).open().check()
        except LinelensError as error:
            raise error.under(f"the model {name}: ") from None
    Users(home, ()).all()


def _add_configuration(archive: Writer, path: Path, work: Path) -> About:
    path, text = path.absolute(), read_text(path, UNICODE)
    folder, table = path.parent, parse_table(text, path)
    about = About(engine=make_config(table, path).engine, config=path.name)
    (copy := work / "configuration").write_bytes(text.encode())  # It may be saved again meanwhile.
    archive.add(f"configuration/{path.name}", copy)
    _add_all(archive, "configuration", folder, sorted(Revisions(path).folder.glob("*.json")))
    uploads = files_under(folder / UPLOADS)
    uploads = [it for it in uploads if it.relative_to(folder).parts[2:3] != (_HOT_FOLDER,)]
    _add_all(archive, "configuration", folder, uploads, packed=True)
    for key, name in _texts(table, []):
        # Only a station's keys are sure to name what is read, and not what is written.
        secret = bool(_NAMES_A_FILE.search(str(key[-1])))
        of_a_station = key[0] == "stations" and not (secret and "sources" in key[2:3])
        if not (secret or of_a_station) or not _is_file(found := named_path(folder, name)):
            continue
        plain = Path(os.path.normpath(found))
        if plain.is_relative_to(folder) and not name.startswith(("/", "~")):
            archive.add(f"configuration/{plain.relative_to(folder).as_posix()}", found)
        elif of_a_station:
            member = f"elsewhere/{len(about.elsewhere)}/{found.name}"
            archive.add(member, found)
            about.elsewhere.append(Elsewhere(key=key, member=member))
        else:
            about.left_out.append(name)
    return about


def _add_all(
    archive: Writer, under: str, root: Path, paths: list[Path], packed: bool = False
) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # Such as a picture that has just been shed.
            archive.add(f"{under}/{path.relative_to(root).as_posix()}", path, packed)


def _files_of(path: Path) -> list[Path]:
    if path.name == "bundles":  # All of a bundle counts, whatever it is called.
        return sorted(it for it in path.rglob("*") if it.is_file())
    return [path] if path.is_file() else files_under(path)


def _is_file(path: Path) -> bool:
    with suppress(OSError):  # A text may be too long for a name.
        return path.is_file()
    return False


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _texts(value: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(each, [*key, name])
