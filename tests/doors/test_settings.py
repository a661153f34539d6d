"""What may listen where, and secrets in the configuration. Nothing here opens a socket."""

import traceback

import pytest

from linelens.base.network.curve import new_secret_key, public_key
from linelens.client import Client, FramePublisher
from linelens.config import Config
from linelens.sdk import LinelensError, validate
from linelens_plugins.sources import imagezmq_hub
from linelens_plugins.sources.live_video import RtspSettings

STATIONS = {"stations": {"a": {"inspections": {"k": {"inspector": "probe"}}}}}
WIDE = ["*", "0.0.0.0", "[::]", "192.0.2.1", "eth0", "127.0.0.1.example", "localhost.example"]


def configured(**sections):
    return validate(Config, STATIONS | sections)


@pytest.mark.parametrize("host", WIDE)
def test_listening_beyond_loopback_takes_keys_or_a_trusted_network(host):
    listen = {"listen": f"tcp://{host}:5555"}
    with pytest.raises(LinelensError, match=r"other machines.*`secret_key`.*`trusted_network"):
        configured(zeromq=listen)
    with pytest.raises(LinelensError, match=r"other machines.*`trusted_network.*has keys"):
        validate(imagezmq_hub.Settings, listen)
    validate(imagezmq_hub.Settings, listen | {"trusted_network": True})
    configured(zeromq=listen | {"trusted_network": True})
    configured(zeromq=listen | {"secret_key": {"env": "KEY"}})


def test_a_publisher_is_held_to_the_same():
    with pytest.raises(LinelensError, match=r"other machines.*`keys`.*`trusted_network`"):
        FramePublisher("tcp://no-such-interface:5556")


@pytest.mark.parametrize("listen", ["tcp://127.0.0.2:1", "tcp://[::1]:1", "tcp://lo:1", "ipc://x"])
def test_this_machine_alone_needs_neither(listen):
    configured(zeromq={"listen": listen})


@pytest.mark.parametrize(
    ("section", "values", "message"),
    [
        ("mqtt", {"url": "mqtt://b", "ca_file": "ca.pem"}, "start the URL with mqtts://"),
        ("mqtt", {"username": "u"}, "embedded broker has no login"),
        ("mqtt", {"url": "mqtt://b", "password": {"env": "P"}}, "needs a `username`"),
        ("mqtt", {"url": "mqtt://u@b", "password": {"env": "UNSET"}}, "UNSET is empty or not set"),
        ("mqtt", {"url": "mqtt://u@b", "password": {"file": "gone"}}, "mqtt.password: cannot read"),
        ("mqtt", {"url": "mqtt://u@b", "password": "hunter2"}, "say where the secret is"),
        ("mqtt", {"url": "mqtt://u:1#hunter2@b"}, "%23"),
        ("mqtt", {"url": "mqtt://u:[hunter2]@b:x"}, "give a broker as"),
        ("zeromq", {"listen": "mqtt://u:hunter2@b:1"}, "'mqtt://b:1' is not a ZeroMQ address"),
        ("zeromq", {"clients": {"c": public_key(new_secret_key())}}, "need a `secret_key`"),
        ("zeromq", {"secret_key": {"env": "KEY"}}, "a key is 40 characters"),
        ("zeromq", {"trusted_network": "no"}, "valid boolean"),
    ],
)
def test_a_fault_is_named_without_the_secret(tmp_path, monkeypatch, section, values, message):
    monkeypatch.setenv("KEY", "hunter2")
    with pytest.raises(LinelensError, match=message) as caught:
        config = configured(**{section: values})
        config.mqtt.connection(tmp_path), config.zeromq.client_keys(tmp_path)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_a_password_in_a_url_is_used_and_never_shown(tmp_path):
    source = {"source": "rtsp", "settings": {"url": "rtsp://u:hunter2@camera/live"}}
    station = STATIONS["stations"]["a"] | {"sources": {"c": source}}
    config = configured(mqtt={"url": "mqtt://u:hunter2%2F@b"}, stations={"a": station})
    broker, rtsp = config.mqtt.connection(tmp_path), validate(RtspSettings, source["settings"])
    assert (broker.password, rtsp.reveal_url()) == ("hunter2/", source["settings"]["url"])
    assert "hunter2" not in f"{config!r} {config} {broker!r} {broker} {rtsp!r}"
    with pytest.raises(LinelensError) as caught:
        Client("tcp://u:hunter2@127.0.0.1:1")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("password", ["hunter2/x", "[hunter2]", "hunter2\N{ACCOUNT OF}"])
def test_an_unescaped_camera_password_is_not_quoted(password):
    with pytest.raises(LinelensError, match="%2F") as caught:
        validate(RtspSettings, {"url": f"rtsp://u:{password}@camera/live"})
    assert "hunter2" not in str(caught.value)


def test_a_cameras_password_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("CAMERA", "a/b@c")
    settings = validate(RtspSettings, {"url": "rtsp://u@camera/x", "password": {"env": "CAMERA"}})
    assert settings.reveal_url() == "rtsp://u:a%2Fb%40c@camera/x"
