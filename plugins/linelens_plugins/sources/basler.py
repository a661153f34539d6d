"""Basler and other GenICam cameras, through pypylon: triggered by software, or by a wire."""

import os
import re
from collections.abc import Generator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from linelens.sdk import Camera, CameraSettings, Capture, Feed, LinelensError, suggest

_TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
# Pixel formats that the engine takes as they are. pylon converts the others.
_PLAIN = re.compile(r"(Mono|Bayer..)(8|10|12|16)|RGB8|BGR8")
_STARTS = ("FrameStart", "FrameBurstStart", "AcquisitionStart", "LineStart")
_WAIT_MS = 250
_NO_BLOCK_ID = 2**64 - 1


class Settings(CameraSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    transport: str = Field(examples=["usb", "gige"])
    """`usb`, `gige`, `emulator`, or the pylon device class of another GenICam transport. No other
    is searched."""
    serial: str | None = None
    """The camera's serial number, if there are several."""
    features_file: Path | None = None
    """A `.pfs` file from pylon Viewer."""
    features: dict[str, bool | int | float | str] = Field(default_factory=dict)
    """Single features, such as `ExposureTime`. They are set in order, after the file. With
    `TriggerSource = "Line1"`, each pulse on that wire takes a picture."""


class Basler(Camera[Settings]):
    """A Basler or other GenICam camera, on USB or the network."""

    name = "basler"
    Settings = Settings
    _camera: Any = None
    _layer: Any = None

    @classmethod
    def discover(cls, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        camera = cls(Settings(transport=(transport := settings.get("transport", "usb"))))
        try:
            return {
                f"{each.GetModelName()} {serial}": {"transport": transport, "serial": serial}
                for serial, each in camera._devices().items()
            }
        finally:
            camera.close()

    def preview(self) -> Generator[Capture | None, None, None]:
        try:
            self.open()
            while not self._wire:
                yield self.take(0)
            while True:
                grab = self._camera.RetrieveResult(_WAIT_MS, self._pylon.TimeoutHandling_Return)
                yield self._capture(grab) if grab.IsValid() else None
        finally:
            self.close()

    def open(self) -> None:
        device = self._device()
        pylon = self._pylon
        self._camera = camera = pylon.InstantCamera(device)
        camera.Open()
        if file := self.settings.features_file:
            pylon.FeaturePersistence.Load(str(file.expanduser()), camera.GetNodeMap(), True)
        self._set("TriggerSelector", "FrameStart")
        for name, value in self.settings.features.items():
            self._set(name, value)
        self._wire = self._find_hardware_trigger()
        if not self._wire:
            self._set("TriggerSelector", "FrameStart")
            self._set("TriggerMode", "On")
            self._set("TriggerSource", "Software")
        elif self.settings.trigger:
            raise LinelensError(
                f"the camera is triggered by {self._wire}, so a command cannot trigger it; remove "
                '`trigger = true`, or set features.TriggerSource = "Software"'
            )
        pixel_format = camera.PixelFormat.Value.replace("8Packed", "8")
        self._encoding = pixel_format if _PLAIN.fullmatch(pixel_format) else None
        self._converter = pylon.ImageFormatConverter()
        self._converter.OutputPixelFormat = pylon.PixelType_RGB8packed
        camera.StartGrabbing(pylon.GrabStrategy_OneByOne)
        if not self._wire:
            self.take(0)

    def serve(self, feed: Feed) -> None:
        """Each pulse of a wire is a part, so none waits for a free worker or is skipped."""
        if not self._wire:
            return super().serve(feed)
        run, taken = os.urandom(4).hex(), 0
        while True:
            feed.ready(self.settings.timeout_s + _WAIT_MS / 1000)
            grab = self._camera.RetrieveResult(_WAIT_MS, self._pylon.TimeoutHandling_Return)
            if not grab.IsValid():
                self.check()
                continue
            taken += 1
            header: dict[str, Any] = {"id": f"{run}-{taken}", "captured_at": datetime.now(UTC)}
            with grab:
                if (
                    number := grab.GetBlockID()
                ) != _NO_BLOCK_ID:  # A gap is pictures that were lost.
                    header |= {"seq": number, "sender": f"basler-{run}"}
                try:
                    capture = self._capture(grab)
                except LinelensError as error:
                    feed.refuse("no-picture", str(error), **header)
                else:
                    feed.send(capture.image, encoding=capture.encoding, **header)

    def take(self, after: float) -> Capture:
        camera, timeout_ms = self._camera, round(1000 * self.settings.timeout_s)
        or_raise = self._pylon.TimeoutHandling_ThrowException
        if camera.CanWaitForFrameTriggerReady():
            camera.WaitForFrameTriggerReady(timeout_ms, or_raise)
        camera.ExecuteSoftwareTrigger()
        # After a timeout the camera is opened afresh, so a late picture answers no later trigger.
        with camera.RetrieveResult(timeout_ms, or_raise) as grab:
            return self._capture(grab)

    def check(self) -> None:
        if self._camera.IsCameraDeviceRemoved():
            raise LinelensError("it has been unplugged")

    def close(self) -> None:
        if self._camera is not None:
            self._camera.DestroyDevice()
        if self._layer is not None:
            self._pylon.TlFactory.GetInstance().ReleaseTl(self._layer)

    def _capture(self, grab: Any) -> Capture:
        if not grab.GrabSucceeded():
            raise LinelensError(f"a picture was lost: {grab.GetErrorDescription()}")
        if self._encoding:
            return Capture(grab.GetArray(), self._encoding)
        return Capture(self._converter.Convert(grab).GetArray())

    def _find_hardware_trigger(self) -> str | None:
        """The line, timer or action that starts a picture, by the camera's own settings or ours."""
        camera, features = self._camera, self.settings.features
        if (
            features.get("TriggerSource", "Software") != "Software"
            and "TriggerMode" not in features
        ):
            self._set("TriggerMode", "On")  # Whoever names a source means it to be used.
        for start in _STARTS:
            if start in camera.TriggerSelector.Symbolics:
                self._set("TriggerSelector", start)
                if camera.TriggerMode.Value == "On" and camera.TriggerSource.Value != "Software":
                    return str(camera.TriggerSource.Value)
        return None

    def _devices(self) -> dict[str, Any]:
        """Only the one transport layer is opened, so no other network is searched."""
        if (transport := self.settings.transport) == "emulator":
            os.environ.setdefault("PYLON_CAMEMU", "1")
        try:
            from pypylon import pylon
        except ImportError:
            raise LinelensError("it needs pypylon: install linelens[basler]") from None
        self._pylon = pylon
        factory, wanted = self._pylon.TlFactory.GetInstance(), _TRANSPORTS.get(transport, transport)
        self._layer = factory.CreateTl(wanted)
        if self._layer is None:
            hint = suggest(transport, _TRANSPORTS)
            raise LinelensError(f"pylon has no transport {transport!r}; {hint}")
        return {each.GetSerialNumber(): each for each in self._layer.EnumerateDevices()}

    def _device(self) -> Any:
        transport, serial, devices = self.settings.transport, self.settings.serial, self._devices()
        if serial is None and len(devices) > 1:
            raise LinelensError(f"say which camera, as `serial`: {', '.join(devices)}")
        if (device := devices.get(serial or next(iter(devices), ""))) is None:
            found = f"; there is {', '.join(devices)}" if devices else ""
            raise LinelensError(f"no camera {f'{serial} ' if serial else ''}on {transport}{found}")
        return self._layer.CreateDevice(device)

    def _set(self, name: str, value: object) -> None:
        nodes = self._camera.GetNodeMap()
        if name not in (names := [each.GetNode().GetName() for each in nodes.GetNodes()]):
            raise LinelensError(f"the camera has no feature {name!r}; {suggest(name, names)[:200]}")
        try:
            nodes.GetNode(name).FromString(str(int(value) if isinstance(value, bool) else value))
        except self._pylon.GenericException as error:
            raise LinelensError(f"cannot set {name} to {value}: {error}") from None
