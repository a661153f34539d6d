"""Puts a backup in the place of a home and its configuration, and keeps what was there.

All is unpacked and checked in a scratch folder. One rename, to `.restore`, then decides it. The
moves that follow can be made again, so after a kill the next command finishes them.
"""

import filecmp
import os
import shutil
import time
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from linelens.archives.archive import Index, bad_archive, is_plain_name, scratch, unpack
from linelens.archives.backup import CARRIED, UPLOADS, USERS, About, check_models_and_users
from linelens.archives.resuming import MARK, Restored, read_mark
from linelens.archives.starting import check_starts
from linelens.base.commands import InnerCommand
from linelens.base.errors import LinelensError
from linelens.base.files import sync_folder, write_atomically
from linelens.base.home import RESTORING
from linelens.base.named_files import named_path
from linelens.base.roles import Role
from linelens.config import Config, make_config, read_config
from linelens.config.editing import edited
from linelens.config.revisions import Revisions
from linelens.data.text import UNICODE, read_text
from linelens.data.toml import parse_table
from linelens.journal.opening import FILE_NAME
from linelens.journal.recovery.copies import check_journal, reach_of
from linelens.learning.line import save_line

_PLAN, _READY, _CLEARED = "plan.json", "ready", "cleared"
_OF_THE_JOURNAL = ("journal.*", "journal-rebuilt-*", "console.sqlite*")


class Restore(InnerCommand, frozen=True):
    """Has the engine stop, take over a backup that `prepare` has made ready, and start again."""

    needs = Role.ADMIN

    command: str = "restore"
    folder: str


class Plan(BaseModel):
    mark: Restored
    config: Path | None
    """Where the configuration goes."""
    aside: str
    """The folder in the home that gets what was there."""
    left_out: list[str]
    hindrance: str | None = None
    """Why an engine could not start from it, as this machine now is."""


def prepare(
    file: Path, work: Path, present: Path | None, keep_config: bool, by: str, called: str
) -> Plan:
    """It changes nothing outside `work`, which is a scratch folder of the home.

    The configuration is to take the place of `present`, or else go into the current folder.
    """
    (ready := work / _READY).mkdir()
    index = unpack(file, "backup", ready, called)
    try:
        about = About.model_validate(index.about)
        _check_home(ready / "home", index)
        config = None
        if about.config and not keep_config:
            target = Path(os.path.normpath((present or Path(about.config)).absolute()))
            config = _fit_configuration(ready, index, about, target)
    except ValidationError:
        raise bad_archive(f"{called} is damaged: it does not say what it holds") from None
    except LinelensError as error:
        raise bad_archive(
            f"{called} cannot be restored: {error}".replace(f"{ready}/", "")
        ) from None
    made = index.at.astimezone().isoformat(" ", "seconds")
    what = f"the backup of {about.engine or 'an engine'} from {made}"
    plan = Plan(
        mark=Restored(by=by, what=what, made_at=index.at.timestamp()),
        config=config.path if config else None,
        aside=f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}",
        left_out=about.left_out,
    )
    try:
        if config := config or (read_config(present) if present and present.exists() else None):
            save_line(ready / "home", config)  # Or commands would go by the original's file.
            check_starts(config, ready, work.parent)
    except LinelensError as error:
        plan.hindrance = str(error).replace(f"{ready}/", "")
    write_atomically(ready / _PLAN, plan.model_dump_json().encode())
    for path in ready.rglob("*"):
        sync_folder(path)  # Of files too, so that a power cut loses none once they count.
    return plan


def decide(work: Path, home: Path) -> None:
    (work / _READY).rename(home / RESTORING)
    sync_folder(home)


def finish(home: Path) -> None:
    """Call it with the home locked."""
    if not (ready := home / RESTORING).exists():
        return
    try:
        plan = Plan.model_validate_json((ready / _PLAN).read_bytes())
        (aside := home / plan.aside).mkdir(0o700, exist_ok=True)
        _swap_home(ready, home, aside, plan.mark)
        if plan.config:
            _swap_configuration(ready / "configuration", plan.config, aside, plan.mark)
        with suppress(OSError):
            aside.rmdir()  # If there was nothing to keep.
        with scratch(home) as work:
            ready.rename(work / _READY)
    except OSError as error:
        then = (
            "the next linelens command tries again. To leave the configuration as it is, first "
            f"delete {ready / 'configuration'}"
        )
        raise LinelensError(f"cannot finish the restore of {home}: {error}; {then}") from None


def _check_home(home: Path, index: Index) -> None:
    home.mkdir(exist_ok=True)
    for name in index.files:
        top, _, rest = name.partition("/")
        carried = any(f"{rest}/".startswith(f"{it}/") for it in (FILE_NAME, *CARRIED))
        if not (carried if top == "home" else top in ("configuration", "elsewhere") and rest):
            raise LinelensError(f"{name[:200]!r} is no part of a backup")
    if (home / FILE_NAME).exists():
        check_journal(home / FILE_NAME)
    check_models_and_users(home)
    for private in (it for it in home.rglob("*") if it.suffix == ".pem" or it.name == USERS):
        private.chmod(0o644 if "certificate" in private.name else 0o600)


def _fit_configuration(ready: Path, index: Index, about: About, target: Path) -> Config:
    """Lay it out as it is to lie in the target's folder, and see that it can be put there."""
    staged, folder = ready / "configuration", target.parent
    if f"configuration/{about.config}" not in index.files or "/" in str(about.config):
        raise LinelensError("its configuration is missing")
    source = staged / str(about.config)
    if (source.suffix.lower() == ".json") != (target.suffix.lower() == ".json"):
        raise LinelensError(f"{source.name} is in another format than {target.name}")
    table = parse_table(text := read_text(source, UNICODE), source)
    make_config(table, source)
    if _bring_along(ready, index, about, table, folder):
        source.write_bytes(edited(text, table).encode())
    with suppress(FileNotFoundError):
        Revisions(source).folder.rename(Revisions(staged / target.name).folder)
    source.rename(staged / target.name)
    if Revisions(target).numbers():  # The history here goes on, and the restore becomes part of it.
        shutil.rmtree(Revisions(staged / target.name).folder, ignore_errors=True)
    for path in [it for it in staged.rglob("*") if it.is_file()]:
        if _is_same(path, goal := folder / path.relative_to(staged)):
            path.unlink()
        else:
            _check_writable(goal, folder)
    return make_config(table, target)


def _bring_along(ready: Path, index: Index, about: About, table: Any, folder: Path) -> bool:
    """A file from outside the folder, if it is not there as it was, gets a place inside."""
    moved = False
    for each in about.elsewhere:
        try:
            holder, sha256 = reduce(getitem, each.key[:-1], table), index.files[each.member]
            original = named_path(folder, holder[each.key[-1]])
        except (LookupError, TypeError):
            raise LinelensError("it lists a file that its configuration does not name") from None
        if not _is_same(source := ready / each.member, original):
            name = f"{UPLOADS}/{each.key[1]}/restored/{sha256[:10]}/{source.name}"
            if not is_plain_name(name):
                raise LinelensError(f"the name {name!r} leads out of its folder")
            (ready / "configuration" / name).parent.mkdir(parents=True, exist_ok=True)
            source.replace(ready / "configuration" / name)
            holder[each.key[-1]], moved = name, True
    return moved


def _check_writable(goal: Path, folder: Path) -> None:
    there = next(it for it in goal.parents if os.path.lexists(it))
    if not goal.parent.resolve().is_relative_to(folder.resolve()):
        raise LinelensError(f"{goal} would be written through a link, outside {folder}")
    if goal.is_dir() or not there.is_dir() or not os.access(there, os.W_OK):
        then = "give another place with --config, or leave the configuration with --keep-config"
        raise LinelensError(f"{goal} cannot be written; {then}")


def _is_same(one: Path, other: Path) -> bool:
    return other.is_file() and filecmp.cmp(one, other, shallow=False)


def _swap_home(ready: Path, home: Path, aside: Path, mark: Restored) -> None:
    new = ready / "home"
    if not (ready / _CLEARED).exists():
        if not (new / MARK).exists():
            earlier = read_mark(home) or Restored()  # No engine has started since the last restore.
            mark.replaced = earlier.replaced.joined(reach_of(home))
            write_atomically(new / MARK, mark.model_dump_json().encode())
        # A backup from before there was a login must not open the console to everyone.
        kept = [
            it for it in CARRIED if it.startswith((USERS, "console-")) and not (new / it).exists()
        ]
        replaced = {it.partition("/")[0] for it in CARRIED if it not in kept}
        for pattern in (*replaced, *_OF_THE_JOURNAL):
            for path in list(home.glob(pattern)):
                path.rename(aside / path.name)
        sync_folder(aside)
        sync_folder(home)
        write_atomically(ready / _CLEARED, b"")
    for path in list(new.iterdir()):
        if not path.name.startswith("."):
            path.replace(home / path.name)
    sync_folder(home)


def _swap_configuration(staged: Path, target: Path, aside: Path, mark: Restored) -> None:
    paths = [it.relative_to(staged) for it in staged.rglob("*") if it.is_file()]
    for path in sorted(paths, key=lambda it: it == Path(target.name)):
        goal, before = target.parent / path, aside / "configuration" / path
        if _is_same(staged / path, goal):
            continue
        if goal.exists() and not before.exists():
            write_atomically(before, goal.read_bytes())
        data = (staged / path).read_bytes()
        if goal != target or not _saved_as_a_revision(target, data, mark):
            write_atomically(goal, data)


def _saved_as_a_revision(target: Path, data: bytes, mark: Restored) -> bool:
    with suppress(LinelensError):  # What is there may not even be text.
        if target.exists():
            now = (revisions := Revisions(target)).current()
            return bool(revisions.replace(now, data.decode(), mark.by, f"restored {mark.what}"))
    return False
