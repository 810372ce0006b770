"""Track the state of an OpenXR session from its events."""

import time
from contextlib import suppress

from cosmopolis.devices.xr_binding import STEREO, XrRuntimeError, bind_call, check_result, raw_functions, xr

_State, _Type = xr.SessionState, xr.StructureType
_EXIT_TIMEOUT = 1.0
"""Seconds to wait for the STOPPING state after requesting an exit."""
_MAX_RECENTRE_LEAD = 10 * 10**9
"""Nanoseconds. A change time further in the future is invalid, and its recentring is assumed to apply at once."""


class SessionLifecycle:
    """Begins, ends and destroys `session` as the runtime's events require."""

    def __init__(self, instance: xr.Instance, session: xr.Session) -> None:
        self.is_running = self.is_focused = False
        self.is_user_present = True
        """Stays true on runtimes that do not report presence."""
        self.is_mask_outdated = True
        """Whether the visibility mask has to be read. The reader resets it."""
        self._session = session
        self._state = _State.UNKNOWN
        self._recentre_times: list[int] = []
        self._event = xr.EventDataBuffer()
        self._poll_event = bind_call("xrPollEvent", instance, self._event)

    def update_state(self) -> None:
        """Process the queued events, then begin or end the session. Call this between frames only."""
        self.poll_events()
        if self._state == _State.READY and not self.is_running:
            check_result(raw_functions.xrBeginSession(self._session, xr.SessionBeginInfo(STEREO)))
            self.is_running = True
        elif self._state == _State.STOPPING and self.is_running:
            self.is_running = False
            check_result(raw_functions.xrEndSession(self._session))

    def poll_events(self) -> bool:
        """Process the queued events, and return whether one announced a recentring. This is safe inside a frame.

        Raises `XrRuntimeError` once the runtime requires the session to be destroyed.
        """
        event, recentre_count = self._event, len(self._recentre_times)
        while (result := self._poll_event()) == 0:
            try:
                self._handle_event(event)
            finally:
                event.type = _Type.EVENT_DATA_BUFFER
        check_result(result)
        return len(self._recentre_times) > recentre_count

    def consume_recentrings(self, display_time: int) -> bool:
        """Remove the recentrings that apply at the XrTime `display_time`, and return whether there were any."""
        if not (change_times := self._recentre_times):
            return False
        self._recentre_times = [change for change in change_times if 0 < change - display_time <= _MAX_RECENTRE_LEAD]
        return len(self._recentre_times) < len(change_times)

    def _handle_event(self, event: xr.EventDataBuffer) -> None:
        event_type = event._type  # The `type` property raises for a type that is newer than pyopenxr.
        if event_type == _Type.EVENT_DATA_SESSION_STATE_CHANGED:
            self._state = xr.EventDataSessionStateChanged.from_buffer(event).state
            self.is_focused = self._state == _State.FOCUSED
            if self._state in (_State.LOSS_PENDING, _State.EXITING):
                self.is_running = False
                raise XrRuntimeError(self._state.name)
        elif event_type == _Type.EVENT_DATA_USER_PRESENCE_CHANGED_EXT:
            self.is_user_present = bool(xr.EventDataUserPresenceChangedEXT.from_buffer(event).is_user_present)
        elif event_type == _Type.EVENT_DATA_REFERENCE_SPACE_CHANGE_PENDING:
            # The event's space type is ignored: runtimes differ in which spaces they move and which they announce.
            self._recentre_times.append(xr.EventDataReferenceSpaceChangePending.from_buffer(event).change_time)
        elif event_type == _Type.EVENT_DATA_VISIBILITY_MASK_CHANGED_KHR:
            self.is_mask_outdated = True
        elif event_type == _Type.EVENT_DATA_INSTANCE_LOSS_PENDING:
            raise XrRuntimeError("INSTANCE_LOSS_PENDING")

    def close(self) -> None:
        """Request an exit, end the session if the runtime still responds, and destroy it."""
        with suppress(XrRuntimeError):
            if self.is_running:
                check_result(raw_functions.xrRequestExitSession(self._session))
            deadline = time.perf_counter() + _EXIT_TIMEOUT
            while self.is_running and time.perf_counter() < deadline:
                self.update_state()
                time.sleep(0.002)
        raw_functions.xrDestroySession(self._session)
