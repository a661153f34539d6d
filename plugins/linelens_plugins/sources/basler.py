"""Basler and other GenICam cameras, through pypylon. Each picture is taken by software trigger."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from linelens.sdk import Camera, CameraSettings, Capture, LinelensError, suggest

_TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE", "emulator": "BaslerCamEmu"}
# Pixel formats that the engine takes as they are. pylon converts the others.
_PLAIN = re.compile(r"(Mono|Bayer..)(8|10|12|16)|RGB8|BGR8")


class Settings(CameraSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    transport: str
    """`usb`, `gige`, `emulator`, or the pylon device class of another GenICam transport. No other
    is searched."""
    serial: str | None = None
    """The camera's serial number, if there are several."""
    features_file: Path | None = None
    """A `.pfs` file from pylon Viewer."""
    features: dict[str, bool | int | float | str] = Field(default_factory=dict)
    """Single features, such as `ExposureTime`. They are set in order, after the file."""


class Basler(Camera[Settings]):
    name = "basler"
    Settings = Settings
    _camera: Any = None
    _layer: Any = None

    def open(self) -> None:
        if self.settings.transport == "emulator":
            os.environ.setdefault("PYLON_CAMEMU", "1")
        try:
            from pypylon import pylon
        except ImportError:
            raise LinelensError("it needs pypylon: install linelens[basler]") from None
        self._pylon = pylon
        self._camera = camera = pylon.InstantCamera(self._device())
        camera.Open()
        if file := self.settings.features_file:
            pylon.FeaturePersistence.Load(str(file.expanduser()), camera.GetNodeMap(), True)
        trigger = {
            "TriggerSelector": "FrameStart",
            "TriggerMode": "On",
            "TriggerSource": "Software",
        }
        for name, value in (*self.settings.features.items(), *trigger.items()):
            self._set(name, value)
        pixel_format = camera.PixelFormat.Value.replace("8Packed", "8")
        self._encoding = pixel_format if _PLAIN.fullmatch(pixel_format) else None
        self._converter = pylon.ImageFormatConverter()
        self._converter.OutputPixelFormat = pylon.PixelType_RGB8packed
        camera.StartGrabbing(pylon.GrabStrategy_OneByOne)
        self.take(0)

    def take(self, after: float) -> Capture:
        camera, timeout_ms = self._camera, round(1000 * self.settings.timeout_s)
        or_raise = self._pylon.TimeoutHandling_ThrowException
        if camera.CanWaitForFrameTriggerReady():
            camera.WaitForFrameTriggerReady(timeout_ms, or_raise)
        camera.ExecuteSoftwareTrigger()
        # After a timeout the camera is opened afresh, so a late picture answers no later trigger.
        with camera.RetrieveResult(timeout_ms, or_raise) as grab:
            if not grab.GrabSucceeded():
                raise LinelensError(f"a picture was lost: {grab.GetErrorDescription()}")
            if self._encoding:
                return Capture(grab.GetArray(), self._encoding)
            return Capture(self._converter.Convert(grab).GetArray())

    def check(self) -> None:
        if self._camera.IsCameraDeviceRemoved():
            raise LinelensError("it has been unplugged")

    def close(self) -> None:
        if self._camera is not None:
            self._camera.DestroyDevice()
        if self._layer is not None:
            self._pylon.TlFactory.GetInstance().ReleaseTl(self._layer)

    def _device(self) -> Any:
        """Only the one transport layer is opened, so no other network is searched."""
        transport, serial = self.settings.transport, self.settings.serial
        factory, wanted = self._pylon.TlFactory.GetInstance(), _TRANSPORTS.get(transport, transport)
        self._layer = factory.CreateTl(wanted)
        if self._layer is None:
            hint = suggest(transport, _TRANSPORTS)
            raise LinelensError(f"pylon has no transport {transport!r}; {hint}")
        devices = {each.GetSerialNumber(): each for each in self._layer.EnumerateDevices()}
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
