"""Send markers and the head pose over Lab Streaming Layer. The whole local network can discover the streams."""

import platform
from time import perf_counter, sleep
from typing import Self

from cosmopolis.devices.serial_line import DeviceError
from cosmopolis.session.protocols import Notice
from cosmopolis.study.rig import LslSettings
from cosmopolis.world.pose import Pose

CHANNEL_TYPES = [*(f"Position{axis}" for axis in "XYZ"), *(f"Orientation{component}" for component in "ABCD")]


class LslOutlets:
    """A MarkerOutlet and a context manager. A sample's timestamp is its frame's display time, on LSL's clock."""

    def __init__(self, settings: LslSettings) -> None:
        self._settings = settings
        self._had_listener = True

    def __enter__(self) -> Self:
        try:
            import pylsl
        except (ImportError, RuntimeError) as error:
            raise DeviceError(
                f"Lab Streaming Layer cannot be loaded: {error}.",
                "Install Cosmopolis with the extra 'lsl' (see docs/installation.md), or remove [lsl] from rig.toml.",
            ) from None

        def make_stream_info(
            suffix: str, content_type: str, channel_count: int, channel_format: str
        ) -> pylsl.StreamInfo:
            # A recorder reconnects by the source ID, so a stable ID keeps a resumed sitting in one file.
            name = f"{self._settings.name} {suffix}"
            return pylsl.StreamInfo(
                name, content_type, channel_count, pylsl.IRREGULAR_RATE, channel_format, f"{name}@{platform.node()}"
            )

        # A delay between the two clock reads can only lower the difference, so the maximum is the most accurate.
        self._clock_offset: float = max(pylsl.local_clock() - perf_counter() for _ in range(20))
        self._marker_outlet, self._pose_outlet = (
            pylsl.StreamOutlet(make_stream_info("markers", "Markers", 1, "string")),
            None,
        )
        if self._settings.pose:
            info = make_stream_info("pose", "MoCap", len(CHANNEL_TYPES), "float32")
            info.set_channel_labels([f"head_{name}" for name in Pose._fields])
            info.set_channel_types(CHANNEL_TYPES)
            info.set_channel_units(["meters"] * 3 + ["quaternion"] * 4)
            self._pose_outlet = pylsl.StreamOutlet(info)
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_listener:
            sleep(0.25)  # liblsl discards unsent samples, such as the sitting's last marker.
        del self._marker_outlet, self._pose_outlet  # pylsl closes an outlet when it is garbage-collected.

    @property
    def has_listener(self) -> bool:
        return bool(self._marker_outlet.have_consumers())

    def send(self, code: int, label: str, time: float, number: int) -> None:
        self._marker_outlet.push_sample([label], time + self._clock_offset)

    def update(self, time: float, head: Pose) -> list[Notice]:
        if self._pose_outlet:
            self._pose_outlet.push_sample(head, time + self._clock_offset)
        if self.has_listener == self._had_listener:
            return []
        self._had_listener = not self._had_listener
        alert = (
            "The LSL markers are being recorded." if self._had_listener else "No program is recording the LSL markers."
        )
        return [Notice("lsl_listener", {"present": self._had_listener}, alert)]

    def flush(self) -> list[Notice]:
        return []
