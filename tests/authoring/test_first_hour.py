"""The guides, followed from an installed wheel."""

import re

import pytest

from linelens.testing import free_port
from support import png
from support.docs import code_blocks


def on_free_ports(config):
    addresses = (
        f'mqtt.embedded_port = {free_port()}\nzeromq.listen = "tcp://127.0.0.1:{free_port()}"'
        f'\nconsole.listen = "127.0.0.1:{free_port()}"'
    )
    return f"{addresses}\n{config}"


def write(path, text, redirect=">"):
    return f"cat {redirect} {path} <<'END'\n{text}END\n"


@pytest.mark.slow
def test_the_first_steps_work_as_written(shell):
    _install, inspect, config, run, send, _result = (
        code for *_, code in code_blocks("first-steps.md")
    )
    inspected = shell(inspect)
    assert len(re.findall(r"^pass ", inspected, re.M)) == 2
    assert "wrong-part" in shell("! " + inspect.splitlines()[-1].replace("parts/coil", "parts/fan"))
    sent = shell(f"{write('linelens.toml', on_free_ports(config))}{run.strip()} &\n{send}")
    assert len(re.findall(r"^pass +\S+ +ok", sent, re.M)) == 2


@pytest.mark.slow
def test_a_new_plugin_installs_as_a_wheel_and_runs_in_a_station(shell):
    (shell.folder / "photo.png").write_bytes(png())
    shell("linelens plugins new Lamp-2")
    config = shell.folder / "Lamp-2" / "linelens.toml"
    config.write_text(on_free_ports(config.read_text()))
    printed = shell("""
        (cd Lamp-2 && pytest)
        pip wheel --quiet ./Lamp-2
        mv Lamp-2/linelens.toml . && rm -r Lamp-2
        pip install --quiet linelens_lamp_2-*.whl
        linelens plugins check Lamp-2
        linelens run &
        linelens send bench photo.png
    """)
    assert "3 passed" in printed
    assert re.search(r"^pass +photo +ok", printed, re.M)


@pytest.mark.slow
def test_the_tutorial_works_as_written(shell):
    blocks = code_blocks("tutorial.md")
    script = ""
    for before, language, code in blocks:
        if language == "sh":
            script += code
            continue
        path = re.findall(r"`([\w/]+\.(?:py|toml))`", before)[-1]
        code = on_free_ports(code) if path == "linelens.toml" else code
        script += write(path, code, ">>" if "add to" in before.lower() else ">")
    printed = shell(script)

    assert len(blocks[1][2].splitlines()) <= 30
    assert "glue@1" in printed.rpartition("glue@2 is stored")[2]
    # On a busy machine the swap may end after the last frame. `wait` has shown that it did end.
    assert re.search(r"^dispenser +glue@[12] +[\d.]+ +64 +16 +0 +0 ", printed, re.M)


@pytest.mark.slow
def test_the_guide_to_integration_tests_works_as_written(shell):
    blocks = code_blocks("guides/integration-tests.md")[:3]
    test, scenario, commands = (code for *_, code in blocks)
    config = on_free_ports(test.split('"""')[1])
    files = {"test_line.py": test, "scenario.toml": scenario, "linelens.toml": config}
    printed = shell("".join(write(*each) for each in files.items()) + "pytest\n" + commands)
    assert "1 passed" in printed
    assert "dropped 3 more, of which the engine reported 3, and repeated 3" in printed
