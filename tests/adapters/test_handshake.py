"""The handshake and the registers, against a made-up engine and a clock that the test turns."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from linelens.sdk import Finding, Handshake, Outcome, failed_boards
from linelens.testing import FakeLine, sample_events
from linelens_contracts import Reply
from linelens_plugins.adapters.modbus.registers import Registers
from linelens_plugins.adapters.modbus.settings import ModbusSettings

DEADLINE_S, HOLD_S = 1, 3


def answer(command, future, outcome=Outcome.PASS, findings=None):
    event = sample_events(command.serial or "", outcome, findings)[0]
    result = event.message.model_copy(update={"frame": command.id})
    fields = {"result": result, "verdicts": event.verdicts}
    future.set_result(Reply(id=command.id, ok=True, reason="ok", message="", **fields))


class Promise(RuleBasedStateMachine):
    """Triggers, answers, freezes and silences in any order."""

    def __init__(self):
        super().__init__()
        self.now, self.line = 100.0, FakeLine(None, deadline_s=DEADLINE_S)
        self.handshake = Handshake(self.line, "bench", HOLD_S, clock=lambda: self.now)
        self.frame, self.passed, self.spoilt, self.shown_at = None, set(), True, None

    @rule(frozen_s=st.sampled_from([0, 0, 0.5, 2]))
    def trigger(self, frozen_s):
        """It may have waited in the socket while the adapter was frozen."""
        self.sent_at, self.now = self.now, self.now + frozen_s
        self.handshake.tick()
        self.frame, self.shown_at = self.handshake.trigger(), None
        self.spoilt = self.line.silent

    @precondition(lambda self: self.line.commands)
    @rule(which=st.sampled_from([0, -1]), outcome=st.sampled_from([Outcome.PASS, *Outcome]))
    def engine_answers(self, which, outcome):
        answer(*(asked := self.line.commands.pop(which)), outcome)
        if outcome is Outcome.PASS:
            self.passed.add(asked[0].id)

    @rule(ticks=st.sampled_from([1, 10, 60, 200]))
    def time_passes(self, ticks):
        for _ in range(ticks):
            self.now += Handshake.TICK_S
            self.handshake.tick()

    @rule()
    def take(self):
        self.handshake.take()
        self.spoilt = True

    @rule(for_long=st.booleans())
    def engine_freezes_or_thaws(self, for_long):
        self.line.silent, self.line.since, self.spoilt = for_long, self.line.since + 1, True

    @invariant()
    def a_pass_is_this_triggers_own_and_fresh(self):
        shown = self.handshake.show()
        assert not (self.line.silent and (shown.result or shown.ready))
        if shown.result and shown.result.outcome is Outcome.PASS:
            self.shown_at = self.shown_at or self.now
            assert shown.result.frame == self.frame in self.passed
            assert not self.spoilt
            assert self.shown_at <= self.sent_at + DEADLINE_S
            assert self.now <= self.shown_at + HOLD_S


TestPromise = Promise.TestCase
TestPromise.settings = settings(max_examples=150, stateful_step_count=20)


def test_a_pass_is_withdrawn_if_the_adapter_froze_across_its_deadline():
    line, now = FakeLine(None), [0]
    handshake = Handshake(line, "bench", clock=lambda: now[0])
    handshake.trigger()
    answer(*line.commands.pop())
    assert handshake.show().result.outcome == "pass"
    now[0] = 1.2
    assert handshake.show().result.reason == "late"


@pytest.fixture
def line(tmp_path):
    return FakeLine(tmp_path, deadline_s=600)


def registers(line):
    settings = ModbusSettings(stations=["bench"], recipes={1: "default", 2: "fans"})
    return Registers(line, "bench", settings, lambda: None)


def test_a_plc_that_writes_every_cycle_triggers_once_even_across_a_restart(line):
    first = registers(line)
    for _ in range(3):
        first.write(0, [7, 6, 2])
    second = registers(line)
    assert second.outputs()[3:6] == [7, 0, 0]
    second.write(0, [7, 6, 2])
    assert second.outputs()[3:6] == [7, 7, 4]
    assert len(line.commands) == 1
    second.write(0, [8])
    assert [command.recipe for command, _ in line.commands] == ["fans", "fans"]


def test_a_trigger_that_the_plc_has_given_up_takes_no_picture(line):
    registers(line).write(0, [9, 9])
    assert not line.commands


def test_a_number_that_is_used_again_does_not_get_the_old_pass_or_decision(line):
    (unit := registers(line)).write(0, [1])
    answer(*(first := line.commands.pop()))
    decision = sample_events("SN1")[1].message.model_copy(update={"frame": first[0].id, "code": 1})
    line.decisions[decision.frame] = decision
    unit.hear(decision)
    assert (unit.outputs()[4:6], unit.outputs()[20:23]) == ([1, 1], [1, 1, 1])
    unit.write(0, [0])
    unit.write(0, [1])
    unit.hear(decision)
    assert (unit.outputs()[2:6], unit.outputs()[20:23]) == ([1, 1, 0, 0], [0, 0, 0])


@pytest.mark.parametrize(("allow", "commands"), [(["trigger"], []), (["recipe"], ["recipe"])])
def test_a_recipe_number_alone_changes_over_only_if_allowed(line, allow, commands):
    line.allow = allow
    registers(line).write(2, [2])
    assert [command.command for command, _ in line.commands] == commands


def fault(board, outcome="fail"):
    return Finding(label="x", outcome=outcome, measurements={"board": board} if board else {})


@pytest.mark.parametrize(
    ("outcome", "findings", "words"),
    [
        ("pass", [fault(1, "pass")], [0] * 8),
        ("fail", [fault(1), fault(2, "pass"), fault(18, "review")], [1, 2, 0, 0, 0, 0, 0, 0]),
        ("fail", [fault(1), fault(None)], [0xFFFF] * 8),
        ("fail", [fault(129)], [0xFFFF] * 8),
        ("error", [], [0xFFFF] * 8),
    ],
)
def test_a_board_of_a_panel_is_let_off_only_if_every_fault_is_anothers(
    line, outcome, findings, words
):
    (unit := registers(line)).write(0, [1])
    answer(*line.commands.pop(), Outcome(outcome), findings)
    assert unit.outputs()[10:18] == words


def test_a_missed_challenge_lets_no_board_off():
    assert failed_boards(Outcome.ERROR, sample_events("K1", Outcome.PASS)[0].verdicts) is None
