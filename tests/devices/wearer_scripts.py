"""Scripted sittings on Monado. `python -m tests.devices.wearer_scripts FUNCTION STUDY` prints the result as JSON."""

import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from cosmopolis.devices.displays import CONSOLE_TITLE
from tests.monado import COMPOSITOR, COMPOSITOR_BOX, start_monado
from tests.recording_monitor import CORNERS, RecordingMonitor
from tests.screens import wait_for
from tests.studies import write_study

CAPTURED = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
RUN = ("run", "--participant", "P01", "--display", "headset")
YEAR_NS = 365 * 86_400 * 10**9
RECENTRE_FAULTS = (
    ("recentre_stage", ["STAGE"], 0.3),
    ("recentre_stage", ["STAGE"]),
    ("recentre_stage", ["LOCAL"]),
    ("recentre_stage", ["LOCAL", "LOCAL_FLOOR", "STAGE", "STAGE"]),
    ("recentre_stage", ["STAGE"], 0.0, 100 * YEAR_NS),
    ("recentre_in_locate",),
)
TIMING_FAULTS = (
    ("shift_display_time", YEAR_NS),
    ("shift_display_time", -100 * YEAR_NS),
    ("shift_time_conversion", 5 * YEAR_NS),
    ("set_display_period", 59 * 10**15),
    ("set_display_period", 1000),
)


def start_with_faults(screen, study_directory, *faults, command=RUN):
    """Start `command` under the fault injector, with `faults` in effect from the start."""
    environment = screen.environment | {"FAULTS": json.dumps(faults), "WAIT_LOG": str(study_directory / "waits.txt")}
    arguments = ("-m", "tests.devices.fault_injecting_runtime", *command, study_directory)
    return screen.start_python(*arguments, env=environment, stdin=subprocess.PIPE, **CAPTURED)


def inject_fault(process, *fault):
    print(json.dumps(fault), file=process.stdin, flush=True)


def click_button(monitor, set_button):
    set_button(True)
    monitor.wait_for_frame(lambda frame: frame.buttons, "the press")
    set_button(False)
    monitor.wait_for_frame(lambda frame: not frame.buttons, "the release")


def save_screenshots(screen, monitor, output_directory, name):
    frame = monitor.wait_for_new_frames(8)
    screen.take_screenshot(COMPOSITOR).save(output_directory / f"{name}.png")
    screen.take_screenshot(CONSOLE_TITLE).save(output_directory / f"{name}-console.png")
    return frame._asdict()


def wait_for_exit(process):
    output = process.communicate(timeout=120)[0]
    return {"output": output, "exit": process.returncode}


def run_whole_trial(study_directory):
    with start_monado() as (screen, wearer, _):
        wearer.set_head_pose(heading=(heading := 37.0), right=0.3, forward=-0.2)
        process = screen.start_python("-m", "cosmopolis", *RUN, study_directory, **CAPTURED)
        monitor = RecordingMonitor(process, study_directory)
        click_trigger = partial(click_button, monitor, wearer.set_trigger)
        monitor.confirm_panel(click_trigger, "calibration")
        monitor.confirm_panel(partial(click_button, monitor, wearer.set_a_button))
        monitor.confirm_panel(click_trigger)
        monitor.wait_for_phase("memorization")
        monitor.confirm_panel(click_trigger)
        monitor.wait_for_phase("reproduction")

        wearer.set_thumbstick(0.1, 0.1)
        frames = {"street": save_screenshots(screen, monitor, study_directory, "street")}
        # The city is rotated 37° from the room. This pose is 1.5 m west of the start, and faces west.
        wearer.set_head_pose(heading=heading - 90, right=0.3 - 1.198, forward=-0.2 + 0.903)
        monitor.wait_for_frame(lambda frame: frame.head_x < -1, "the lean")
        frames["wall"] = save_screenshots(screen, monitor, study_directory, "wall")
        wearer.set_head_pose(heading=heading, right=0.3, forward=-0.2)
        monitor.wait_for_frame(lambda frame: frame.head_x > -1, "standing upright")

        def turn_head(angle):
            nonlocal heading
            heading += angle
            wearer.set_head_pose(heading=heading, right=0.3, forward=-0.2)

        monitor.walk_route(CORNERS, turn_head, lambda is_walking: wearer.set_thumbstick(0, is_walking))
        monitor.trigger_event("phase_end", click_trigger)
        monitor.wait_for_phase("instructions", 0.45)
        wearer.set_trigger(True)
        return wait_for_exit(process) | {"frames": frames}


def run_interruptions(study_directory):
    with start_monado() as (screen, wearer, service):
        process = start_with_faults(screen, study_directory)
        monitor = RecordingMonitor(process, study_directory)
        click_trigger = partial(click_button, monitor, wearer.set_trigger)

        def inject_and_wait(event, *fault):
            monitor.trigger_event(event, lambda: inject_fault(process, *fault))

        for phase in ("calibration", "instructions", "instructions"):
            monitor.confirm_panel(click_trigger, phase)
        monitor.wait_for_phase("memorization", 0.3)
        inject_and_wait("pause", "set_user_presence", False)
        save_screenshots(screen, monitor, study_directory, "paused")
        inject_and_wait("unpause", "set_user_presence", True)
        inject_and_wait("pause", "set_session_state", "VISIBLE")
        inject_and_wait("unpause", "set_session_state", "FOCUSED")
        inject_and_wait("pause", "set_position_tracked", False)
        inject_and_wait("unpause", "set_position_tracked", True)
        monitor.confirm_panel(click_trigger)
        monitor.wait_for_phase("reproduction")
        frames = {"street": save_screenshots(screen, monitor, study_directory, "street")}
        for fault in RECENTRE_FAULTS:
            inject_and_wait("recentre", *fault)
        frames["recentred"] = save_screenshots(screen, monitor, study_directory, "recentred")
        monitor.trigger_event("snap_turn", lambda: wearer.set_thumbstick(1, 0.3, "right"))
        monitor.trigger_event("controllers", lambda: wearer.set_controller_active("left", False))
        last_frame = monitor.wait_for_new_frames()
        service.kill()
        return wait_for_exit(process) | {"frames": frames, "last_frame": last_frame.frame}


def run_gl_and_timing_faults(study_directory):
    with start_monado() as (screen, wearer, _):
        process = start_with_faults(
            screen, study_directory, ["leave_gl_errors"], ["block_destroy_instance"], ["add_sensors"]
        )
        monitor = RecordingMonitor(process, study_directory)
        click_trigger = partial(click_button, monitor, wearer.set_trigger)
        for phase in ("calibration", "instructions", "instructions"):
            monitor.confirm_panel(click_trigger, phase)
        monitor.wait_for_phase("memorization")
        monitor.confirm_panel(click_trigger)
        monitor.wait_for_phase("reproduction")

        wearer.set_thumbstick(0, 0.4)
        frames = {"first": monitor.wait_for_frame(lambda frame: frame.y > 0.5, "walking")._asdict()}
        for fault in TIMING_FAULTS:
            monitor.trigger_event("timing_restored", partial(inject_fault, process, *fault))
        frames["last"] = monitor.wait_for_new_frames(10)._asdict()
        wearer.set_thumbstick(0, 0)

        monitor.wait_for_frame(lambda frame: frame.time >= 30 and not frame.stick_y, "30 s")
        save_screenshots(screen, monitor, study_directory, "north")
        wearer.set_head_pose(heading=90)
        monitor.wait_for_frame(lambda frame: 89 < frame.heading < 91, "the turn")
        save_screenshots(screen, monitor, study_directory, "east")
        inject_fault(process, "deactivate_gsg")
        return wait_for_exit(process) | {"frames": frames}


def run_until_exit_request(study_directory):
    with start_monado() as (screen, _, _):
        process = start_with_faults(screen, study_directory)
        RecordingMonitor(process, study_directory).wait_for_phase("calibration")
        inject_fault(process, "make_invalid_call")
        inject_fault(process, "request_exit")
        return wait_for_exit(process)


def run_without_stage(study_directory):
    with start_monado() as (screen, _, _):
        process = start_with_faults(screen, study_directory, ["make_stage_unlocatable"])
        RecordingMonitor(process, study_directory).wait_for_phase("calibration")
        inject_fault(process, "unbind_context")
        return wait_for_exit(process)


def run_device_check(study_directory):
    with start_monado() as (screen, wearer, _):
        wearer.set_head_pose(heading=90, right=0.5, forward=0.25, height=1.7)
        process = start_with_faults(
            screen, study_directory, ["limit_swapchain_width", 640], ["add_sensors"], command=["devices"]
        )
        wait_for(lambda: screen.find_windows(COMPOSITOR), "the compositor")
        # Keep the screenshot with the most colours: before and after the check, the compositor shows no image.
        max_colour_count = 0
        while process.poll() is None and screen.find_windows(COMPOSITOR):
            image = screen.take_screenshot().crop(COMPOSITOR_BOX)
            if (colour_count := len(image.getcolors(2**20))) > max_colour_count:
                max_colour_count = colour_count
                image.save(study_directory / "check.png")
            time.sleep(0.5)
        return wait_for_exit(process)


def run_refused_starts(study_directory):
    with start_monado(validate=False) as (screen, _, _):
        processes = {
            "version": start_with_faults(screen, study_directory, ["require_opengl_version", 9]),
            "device": start_with_faults(screen, study_directory, ["refuse_graphics_device"], command=["devices"]),
        }
        processes["gaze"] = start_with_faults(screen, write_study(study_directory / "gaze", "gaze = {}"))
        screen.environment |= {"XR_ENABLE_API_LAYERS": "XR_APILAYER_missing"}
        processes["layer"] = start_with_faults(screen, study_directory, command=["devices"])
        return {name: wait_for_exit(process) for name, process in processes.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
