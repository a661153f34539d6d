import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from linelens.client import Subscription
from linelens.inspection.jobs import Answer
from linelens.inspection.verdicts import Inspection, make_result, make_verdict
from linelens.sdk import Finding, Report
from linelens_contracts import FrameHeader
from linelens_sim.controller import Controller, Truth
from support import eventually
from support.docs import code_blocks


@pytest.mark.slow
def test_the_demo_runs_five_inspectors_swaps_a_model_and_loses_nothing(cli, home):
    done = cli("demo", "--seconds", 9, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "274 simulated frames, 0 lost, 0 late; 0 bad parts passed" in done.stdout
    assert re.search(r"feeder +parts@2", done.stdout)
    assert re.search(r"The console is at http://127\.0\.0\.1:\d+", done.stdout)
    for inspector in ("char-ocr", "defect-verify", "assembly-detect", "exposure-health"):
        assert f"{inspector}@0" in done.stdout
    assert re.search(r"The last fault at panel: (\w+ missing .*on board|board) [1-4]", done.stdout)
    assert not home.exists()


@pytest.mark.slow
def test_on_a_terminal_the_demo_runs_until_ctrl_c():
    screen, terminal = os.openpty()
    command = [Path(sys.executable).with_name("linelens"), "demo"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal) as demo:
        os.close(terminal)
        with os.fdopen(screen, errors="replace") as shown:
            said = next(line for line in shown if "The console is at" in line)
            demo.send_signal(signal.SIGINT)
            assert any("0 lost" in line for line in shown)
            assert ("until Ctrl-C" in said, demo.wait(120)) == (True, 0)


def test_the_line_in_the_docs_works(tmp_path):
    (example,) = (
        code for _, kind, code in code_blocks("reference/simulator.md") if kind == "python"
    )
    exec(example, names := {})
    names["test_no_wrong_part_passes"](tmp_path)


def test_the_controller_counts_each_kind_of_fault(mosquitto):
    inspection = Inspection(engine="e", station="s", name="kind", inspector="probe", model=None)

    def say(frame, outcome, label="led", n=1, kind="results"):
        report = Report(outcome=outcome, findings=[Finding(label=label)])
        verdict = make_verdict(inspection, FrameHeader(id=frame), Answer({}, report), 0)
        if n == 1:
            engine.publish("linelens/verdicts/s/kind", verdict.to_json())
        result = make_result(frame, "", n, report.outcome, report.reason)
        for _ in range(2):
            engine.publish(f"linelens/{kind}/s", result.to_json())

    with (
        closing(Controller(mosquitto.url)) as controller,
        Subscription(mosquitto.url, ["x"]) as engine,
    ):
        assert engine.wait_until_connected(30)
        for frame in ("escape", "false-call", "lost", "twice", "late"):
            controller.announce(Truth("s", frame, "led", frame != "escape", 0))
        controller.announce(Truth("s", "dropped", "led", True, 0, 9, "lost"))
        engine.publish("linelens/results/s", b"not from an engine")
        say("escape", "pass")
        say("false-call", "fail", label="diode")
        say("twice", "pass")
        say("twice", "pass", n=2)
        say("late", "pass", kind="late")
        score = controller.scores["s"]
        eventually(lambda: controller.listen(0.01) or score.late)

    assert (score.escapes, score.false_calls, score.unanswered, score.late) == (1, 1, 1, 1)
    assert score.decided_twice
    assert score.losses == 2
    assert score.accuracy == 3 / 4
