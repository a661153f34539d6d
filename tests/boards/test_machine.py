"""Frames, retakes, decisions, changeovers, edits and restarts in any order, against a model.

`python -m benchmarks state-machine` runs it for much longer.
"""

import csv
import io
import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict, deque
from dataclasses import replace
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from linelens.journal.export import stored_verdicts, write_csv
from linelens.journal.reviews import Decide
from linelens.stations.delivery import Delivery
from linelens_contracts import Outcome
from linelens_contracts.spelling import canonical
from support import png
from support.line_model import SITES, Board, Frame, Terms
from support.rig import Broker, Rig

CONFIG = """
engine = "e"
workers.count = 1
[stations.b]
deadline_ms = 600000
check_frozen = false
inspections.kind.inspector = "probe"
[stations.a]
deadline_ms = 600000
check_frozen = false
inspections.kind.inspector = "probe"
# It is cut off here.
recipe = "{recipe}"
recipes.coils.inspections.kind = {{ inspector = "probe", expect.do = "{edition}" }}
recipes.fans.inspections.kind = {{ inspector = "probe", expect.do = "{edition}" }}
[routes.smt]
stations = ["a", "b"]
sites = {{ a = ["x", "y"], b = 2 }}
"""
PICTURE = png()
MOST_CHANGES = 30  # The model does not forget old changeovers, as a station does.
SPELLINGS = str, str.lower, str.upper, "{}\r".format, " {} ".format, "{}\0\0".format
done = Counter()

recipes, serials = st.sampled_from(["coils", "fans"]), st.sampled_from(["Sn1", "Sn2"])


def frames():
    return st.fixed_dictionaries(
        {
            "serial": serials,
            "place": st.sampled_from(sorted(SITES)),
            "outcome": st.sampled_from(["pass"] * 6 + ["fail", "review", "damaged", "nan"]),
            "attempt": st.sampled_from([0, 0, 0, 1, 2, 3]),
            "spelling": st.sampled_from(SPELLINGS),
            "sites": st.sampled_from([None, None, 1]),
            "same_id": st.booleans(),
            "recipe": st.sampled_from([None, None, None, "coils", "fans"]),
        }
    )


class Line(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        memory = Path("/dev/shm")
        self.home = Path(tempfile.mkdtemp(dir=memory if os.access(memory, os.W_OK) else None))
        self.numbers, self.broker = count(1), Broker()
        self.configured, self.cut_off = Terms("coils", 0), False
        self.terms = replace(self.configured)
        self.queue = deque()
        """At the broker: frames, what marks a changeover, and the terms before each of those."""
        self.files = []
        self.boards, self.frames, self.summaries = defaultdict(Board), [], {}
        self.read = self.steps = self.changes = 0
        self.start()

    def teardown(self):
        try:
            if sys.exception() is None:
                self.every_way_out_agrees()
        finally:
            self.rig.kill()
            shutil.rmtree(self.home)

    # What happens on the line.

    @rule(frame=frames(), kill=st.sampled_from([None] * 12 + ["accepted", "decided"]))
    def a_frame_comes(self, frame, kill):
        if frame["outcome"] == "damaged":
            self.read_the_broker(len(self.queue))
            kill = None
        self.deliver(frame, self.terms, kill=kill)

    @rule(
        serial=serials, places=st.permutations(sorted(SITES)), spelling=st.sampled_from(SPELLINGS)
    )
    def a_board_goes_through_after_rework(self, serial, places, spelling):
        for place in places:
            board = self.boards[canonical(serial)]
            ranks = [it.rank for it in board.frames if it.place == place and it.outcome != "pass"]
            frame = {"serial": serial, "place": place, "outcome": "pass", "spelling": spelling}
            self.deliver(frame | {"attempt": max(ranks, default=-1) + 1}, self.terms)

    @rule(frame=frames())
    def a_frame_waits_at_the_broker(self, frame):
        self.queue.append(("frame", frame))

    @precondition(lambda self: self.queue and not self.cut_off)
    @rule(most=st.integers(1, 8))
    def the_broker_is_read(self, most):
        self.read_the_broker(most)

    @rule(frame=frames())
    def a_file_is_saved(self, frame):
        self.files.append((frame, replace(self.terms), time.monotonic()))

    @precondition(lambda self: self.files and not self.cut_off)
    @rule(index=st.integers(0, 7))
    def a_file_is_read(self, index):
        frame, terms, tick = self.files.pop(index % len(self.files))
        self.deliver(frame, terms, sent=tick, backlog=True)

    @precondition(lambda self: self.frames)
    @rule(back=st.integers(0, 11), action=st.sampled_from(["accept", "reject", "undo"]))
    def an_operator_decides(self, back, action):
        able = {
            "accept": lambda frame: frame.judged != "error",
            "reject": lambda frame: True,
            "undo": lambda frame: frame.decisions,
        }
        if not (frames := list(filter(able[action], self.frames))):
            return
        index = self.frames.index(frame := frames[(-1 - back) % len(frames)])
        revision = len(self.rig.journal.case(index + 1).reviews)
        told = Decide(result=index + 1, inspection="kind", action=action, revision=revision)
        self.rig.decide(told, "kim")
        word = Outcome.PASS if action == "accept" else Outcome.FAIL
        stack = frame.decisions[:-1] if action == "undo" else [*frame.decisions, word]
        self.boards[frame.serial].decide(frame, stack)
        done[action] += 1

    @precondition(lambda self: not self.cut_off and self.changes < MOST_CHANGES)
    @rule(recipe=recipes)
    def a_controller_changes_over(self, recipe):
        command = json.dumps({"id": next(self.numbers), "recipe": recipe}).encode()
        self.queue += ("terms", replace(self.terms)), ("copy", command)
        with self.rig.order.carrying_out(command):
            assert self.rig.stations.by_name["a"].choose(recipe) is None
        self.terms.recipe = recipe
        self.changes += 1
        done["changeover"] += 1

    @precondition(lambda self: not self.cut_off and self.changes < MOST_CHANGES)
    @rule(recipe=recipes)
    def the_configuration_is_edited(self, recipe):
        self.queue.append(("terms", replace(self.terms)))
        if recipe != self.configured.recipe:
            self.terms.recipe = recipe
        self.configured = Terms(recipe, self.configured.edition + 1)
        self.terms.edition = self.configured.edition
        self.changes += 1
        self.rig.edit(self.text)
        done["edit"] += 1

    @precondition(lambda self: self.cut_off or self.steps % 3 == 0)
    @rule()
    def the_configuration_is_cut_off_or_completed(self):
        if not self.cut_off:
            self.queue.append(("terms", replace(self.terms)))
        self.cut_off = not self.cut_off
        self.rig.edit(self.text)
        done["edit"] += 1

    @precondition(lambda self: not self.cut_off)
    @rule()
    def the_timeout_passes(self):
        self.rig.boards.tick(time.monotonic() + 601)
        for board in self.boards.values():
            board.waiting &= not board.frames

    @precondition(lambda self: self.steps % 3 == 1)  # Or restarts would crowd out the frames.
    @rule()
    def the_engine_is_killed(self):
        self.rig.kill()
        for terms in [it for kind, it in self.queue if kind == "terms"] + [
            f[1] for f in self.files
        ]:
            terms.edition = None
        self.start()
        done["restart"] += 1

    # What must hold.

    @invariant()
    def the_last_summary_is_the_models(self):
        self.hear()
        for serial, board in self.boards.items():
            told = self.summaries.get(serial, {}).get("outcome")
            assert not (told == "pass" and board.against)
            assert board.waiting or self.cut_off or told == board.outcome
        assert self.rig.stations.by_name["a"].chosen == self.terms.recipe
        done["step"] += bool(self.steps)
        self.steps += 1

    def hear(self):
        self.rig.settle()
        new, self.read = self.broker.heard[self.read :], len(self.broker.heard)
        for summary in (json.loads(body) for kind, body in new if kind == "boards"):
            serial = canonical(summary["serial"])
            last = self.summaries.get(serial, summary | {"revision": 0})
            if summary["revision"] > last["revision"]:
                assert (summary["revision"] - 1, summary["serial"]) == (
                    last["revision"],
                    last["serial"],
                )
                assert summary["outcome"] != "pass" or self.boards[serial].outcome == "pass"
                self.summaries[serial] = summary
                done[f"summary {summary['outcome']}"] += 1

    def every_way_out_agrees(self):
        class Sink:
            def write(self, result, verdicts):
                written[verdicts[0].station, result.n] = result.outcome
                assert verdicts[0].outcome == result.outcome

        self.rig.settle()
        wanted, written = {(it.place[0], it.n): it.outcome for it in self.frames}, {}
        self.rig.feed(Sink())
        assert written == wanted
        exported = list(stored_verdicts(self.home))
        write_csv(exported, table := io.StringIO())
        cases = [self.rig.journal.case(row) for row in range(1, len(self.frames) + 1)]
        for outcomes in (
            [json.loads(each)["outcome"] for each in exported],
            [row["frame_outcome"] for row in csv.DictReader(io.StringIO(table.getvalue()))],
            [case.result_now.outcome for case in cases],
        ):
            assert outcomes == list(wanted.values())
        for serial, board in self.boards.items():
            assert len(list(stored_verdicts(self.home, serial=serial))) == len(board.frames)
        assert self.broker.outcomes() == wanted

    # The way to the engine.

    @property
    def text(self):
        whole = CONFIG.format(**vars(self.configured))
        return whole[: whole.index("# It is cut off")] if self.cut_off else whole

    def start(self):
        self.rig = Rig(
            self.home, self.text, self.broker, lambda at: self.queue.append(("mark", at))
        )

    def read_the_broker(self, most):
        while most and self.queue and not self.cut_off:
            most -= 1
            match self.queue.popleft():
                case "frame", frame:
                    then = next((it for kind, it in self.queue if kind == "terms"), self.terms)
                    self.deliver(frame, then, from_broker=True)
            # A changeover's place is passed as a whole, so that the model knows where it stands.
            while self.queue and self.queue[0][0] in ("copy", "mark"):
                kind, message = self.queue.popleft()
                if kind == "copy":
                    self.rig.order.hear_copy(message, in_order=True, live=False)
                else:
                    self.rig.order.hear_mark(message)

    def deliver(self, frame, terms, from_broker=False, kill=None, **more):
        """`terms` are those of the frame's own time."""
        (station, site), spell, ordered = frame["place"], frame["spelling"], frame["outcome"]
        named, number = frame.get("recipe") if station == "a" else None, next(self.numbers)
        header = {
            "id": site if frame.get("same_id") else f"f{number}",
            "serial": spell(frame["serial"]),
            "site": spell(site),
            "sites": frame.get("sites"),
            "attempt": frame["attempt"] or None,
            "recipe": named,
            "expect": {"outcome": "pass" if ordered in ("damaged", "nan") else ordered},
            "meta": {"number": number, "heat": float("nan") if ordered == "nan" else 0},
        }
        refused = ordered in ("damaged", "nan") or (self.cut_off and station == "a")
        moves = named not in (None, terms.recipe) and not refused and not more
        if moves and not from_broker:
            self.queue.append(("terms", replace(terms)))
        if from_broker:
            more["sent"] = self.rig.order.begin_frame()
        data = PICTURE[:40] if ordered == "damaged" else PICTURE
        self.rig.accept(Delivery(station, json.dumps(header).encode(), data, **more))
        if from_broker:
            self.rig.order.end_frame()
        if kill != "accepted":
            self.rig.inspect()
        self.rig.commit()
        if moves:
            terms.recipe = named
            terms.edition = terms.edition if terms is self.terms else None
        if kill:
            self.the_engine_is_killed()

        (verdict,) = self.rig.journal.case(len(self.frames) + 1).verdicts
        assert verdict.outcome == ("error" if refused or kill == "accepted" else ordered)
        if station == "a" and verdict.outcome != "error":
            assert verdict.recipe == (named or terms.recipe)
            assert named or terms.edition in (None, int(verdict.expect["do"]))
        attempt = 0 if ordered == "nan" else frame["attempt"]
        serial = canonical(frame["serial"])
        seen = Frame(
            header["id"], serial, frame["place"], attempt, verdict.outcome, verdict.result.n
        )
        self.frames.append(seen)
        self.boards[serial].see(seen)
        self.hear()
        done["frame"] += 1


def test_no_bad_board_passes_and_every_way_out_agrees():
    """STATE_MACHINE has the steps to take, the first seed, and a file for what was done."""
    steps, first_seed, report = json.loads(os.environ.get("STATE_MACHINE", "[1500, 0, null]"))
    each_run = settings(
        max_examples=20,
        stateful_step_count=80,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    seeds = count(first_seed)
    while done["step"] < steps:
        run_state_machine_as_test(seed(next(seeds))(lambda: Line()), settings=each_run)
    assert min(done[it] for it in ("summary pass", "summary fail", "undo", "restart")) > 0
    if report:
        Path(report).write_text(json.dumps(done))
