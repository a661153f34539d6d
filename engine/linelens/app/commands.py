"""The one door for commands. It authorises each, has it carried out once, and records it."""

import sqlite3
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from linelens.app.actions import Actions
from linelens.app.switching import Work
from linelens.base.changes import noted_changes
from linelens.base.commands import Answer, Command, Giver, InnerCommand, Refused
from linelens.base.log import log
from linelens.base.roles import Role
from linelens.config import Config
from linelens.config.service import Service
from linelens.journal.counters import ADAPTER
from linelens.journal.events import Changed
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Journal
from linelens.stations.decisions import JOURNAL_UNAVAILABLE, UNAVAILABLE
from linelens_contracts import Reply
from linelens_contracts.commands import ChangeRecipe, FetchResult, Promote, Rollback, Trigger

_NOT_CHANGES = ("trigger", "decide")
_RECORDED_BY_THE_REGISTRY = ("promote", "rollback", "shadow", "end-shadow", "add")
_NOTES_EVERY_S = 1
_ROLES: dict[type[Command], Role] = {
    FetchResult: Role.VIEWER,
    Trigger: Role.OPERATOR,
    ChangeRecipe: Role.OPERATOR,
    Promote: Role.ENGINEER,
    Rollback: Role.ENGINEER,
}


def role_for(kind: type[Command]) -> Role:
    return kind.needs if issubclass(kind, InnerCommand) else _ROLES[kind]


@dataclass
class _Unanswered:
    command: Command
    body: bytes
    giver: Giver
    answers: list[Answer]
    work: Work | None
    """None once it is done, and only waits for the journal."""


class Commands(Service):
    def __init__(
        self,
        actions: Actions,
        journal: Journal,
        writes: PendingWrites,
        taking: Callable[[], bool],
        home: Path,
    ) -> None:
        self._home = home
        self._notes_due_at = 0.0
        self._noted: set[Path] = set()
        self._actions = actions
        self._journal = journal
        self._writes = writes
        self._taking = taking
        self._repeat_window_s = 0.0
        self._allowed: dict[str, tuple[Container[str], str]] = {}
        """By the way that they come, with the table of the configuration that says so."""
        self._unanswered: dict[str, _Unanswered] = {}

    def configure(self, config: Config) -> None:
        self._repeat_window_s = config.journal.repeat_window_s
        self._allowed = {"bus": ({"trigger", "result", *config.commands.allow}, "commands")}
        for name, adapter in config.adapters.items():
            self._allowed[ADAPTER + name] = adapter.allow, ADAPTER + name

    def submit(self, command: Command, giver: Giver, answer: Answer) -> None:
        """`answer` gets the reply once the journal has it.

        What is refused here is not remembered, so the same id may be tried again.
        """
        try:
            self._authorise(command, giver)
            if isinstance(command, FetchResult):
                answer(self._fetch(command))
            else:
                self._act_once(command, giver, answer)
        except sqlite3.Error as error:
            refusal = Refused(JOURNAL_UNAVAILABLE, f"the journal cannot be read: {error}")
            answer(refusal.reply(command.id))
        except Refused as refusal:
            answer(refusal.reply(command.id))

    def tick(self, now: float) -> None:
        for key in list(self._unanswered):
            self._advance(key)
        if now >= self._notes_due_at:
            self._notes_due_at = now + _NOTES_EVERY_S
            self._record_noted_changes()

    def _record_noted_changes(self) -> None:
        """The command line needs no role: whoever can write the home owns the engine."""
        for path, it in noted_changes(self._home):
            if path not in self._noted:
                self._noted.add(path)
                self._record_change(it.command, it.by, it.message, it.at)
                self._writes.once_written(partial(self._forget_note, path))

    def _forget_note(self, path: Path) -> None:
        with suppress(OSError):
            path.unlink()
            self._noted.discard(path)

    def _authorise(self, command: Command, giver: Giver) -> None:
        if giver.role:
            if not giver.role.includes(needed := role_for(type(command))):
                raise Refused("not-allowed", giver.role.refusal(giver.name, needed))
            return
        allowed, table = self._allowed.get(giver.via, ((), giver.via))
        if command.command not in allowed:
            how = f'add "{command.command}" to `allow` under [{table}] in the configuration'
            raise Refused("not-allowed", f"this command is off; {how}")

    def _act_once(self, command: Command, giver: Giver, answer: Answer) -> None:
        key = command.id if giver.via == "bus" else f"{giver.via}\0{command.id}"
        body = command.model_dump_json(exclude_defaults=True).encode()
        if self._answer_repeat(key, command.id, body, answer):
            return
        if not self._taking():
            raise Refused("not-ready", "the engine is starting or stopping")
        if self._journal.problem:
            raise Refused(JOURNAL_UNAVAILABLE, UNAVAILABLE.summary)
        if not isinstance(command, Trigger):
            log.info("a command", **command.model_dump() | {"by": giver.name})
        work = self._actions.perform(command, giver)
        self._unanswered[key] = _Unanswered(command, body, giver, [answer], work)
        self._writes.put_command(key, body, None)
        self._advance(key)

    def _answer_repeat(self, key: str, name: str, body: bytes, answer: Answer) -> bool:
        first = self._unanswered.get(key)
        since = self._journal.clock.steady() - self._repeat_window_s
        if not (found := (first.body, None) if first else self._journal.command(key, since)):
            return False
        if found[0] != body:
            raise Refused("id-reused", "another command had this id; give each its own")
        if found[1]:
            answer(Reply.model_validate_json(found[1]))
        elif first is None:
            raise Refused("interrupted", "the engine ended meanwhile; see its status")
        elif answer not in first.answers:
            first.answers.append(answer)
        return True

    def _advance(self, key: str) -> None:
        if (it := self._unanswered[key]).work is None:
            return
        try:
            next(it.work)
            return
        except StopIteration as done:
            reply = Reply(id=it.command.id, ok=True, reason="ok", message=done.value)
            self._record_change(it.command.command, it.giver.name, done.value)
        except Refused as refusal:
            reply = refusal.reply(it.command.id)
            if isinstance(it.command, ChangeRecipe) and refusal.reason == "recipe-refused":
                failed = f"{it.command.station} could not change to {it.command.recipe}"
                self._record_change("recipe", it.giver.name, f"{failed}: {reply.message}")
        it.work = None
        self._writes.put_command(key, it.body, reply.to_json())
        self._writes.once_written(partial(self._answer, key, reply))

    def _record_change(
        self, command: str, by: str, message: str, at: datetime | None = None
    ) -> None:
        at = at or datetime.now(UTC)
        if command in _RECORDED_BY_THE_REGISTRY:
            self._writes.announce(Changed(at=at, by=by, command=command, message=message))
        elif command not in _NOT_CHANGES:
            self._writes.record_change(by, command, message, at)

    def _answer(self, key: str, reply: Reply) -> None:
        for answer in self._unanswered.pop(key).answers:
            answer(reply)

    def _fetch(self, command: FetchResult) -> Reply:
        row = self._journal.row_of_frame(command.station, command.frame, command.serial or None)
        if (case := self._journal.case(row) if row else None) is None:
            raise Refused("not-found", f"{command.station} has no result for {command.frame!r}")
        if case.verdicts[0].observed:
            raise Refused("observing", f"{command.station} only observed {command.frame!r}")
        return Reply(
            id=command.id,
            ok=True,
            reason="ok",
            message="",
            result=case.result_now,
            verdicts=case.verdicts_now,
            dispositions=case.dispositions,
        )
