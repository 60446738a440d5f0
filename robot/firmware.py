"""The controller's interface to a board: bytes and signals in, signals and a reply out.

Compiled by numba and the transpiler.
"""

from .control.encoder_feedback import (
    EncoderFeedback,
    apply_correction,
    reset_window,
    update_correction,
)
from .controller import Controller, is_tick_due, receive_bytes, run_tick
from .numeric.arrays import zeros
from .playbook import Playbook
from .protocol.frame import FRAME_BYTES, STATUS, Header
from .protocol.status_frame import Status, encode_status
from .safety import HALTED, RUNNING, issue_challenge, record_crash, update_timeouts
from .signals import (
    BATTERY_MV,
    HAS_CRASHED,
    KICK,
    LEFT_DUTY,
    LEFT_PULSES,
    LOOP_US,
    RIGHT_DUTY,
    RIGHT_PULSES,
    SIGNAL_COUNT,
    STOPPED_BY,
)

_INBOX_BYTES = 1024  # as large as the radio's buffer, so that one read clears any backlog


class Firmware:
    """The controller, with the buffers that it shares with the board."""

    def __init__(self) -> None:
        self.controller = Controller()
        self.inbox = bytearray(_INBOX_BYTES)
        self.outbox = bytearray(FRAME_BYTES[STATUS])
        self.signals = zeros(SIGNAL_COUNT)
        self.signals[STOPPED_BY] = HALTED
        self.status = Status()
        self.status_header = Header()
        self.left = EncoderFeedback()
        self.right = EncoderFeedback()


def run_step(firmware: Firmware, playbook: Playbook, count: int, now_ms: int) -> int:
    """Process `count` bytes of the inbox and update the signals. Return 1 to send the outbox."""
    controller = firmware.controller
    signals = firmware.signals
    if signals[HAS_CRASHED]:
        record_crash(controller.safety)
    sequence = controller.safety.sequence
    receive_bytes(controller, playbook, firmware.inbox, count, now_ms)
    update_timeouts(controller.safety, now_ms)
    if sequence != controller.safety.sequence or is_tick_due(controller, now_ms):
        run_tick(controller, playbook, now_ms)
        if signals[STOPPED_BY] == RUNNING and controller.stopped_by > HALTED:
            firmware.status.last_fault = controller.stopped_by
        signals[STOPPED_BY] = controller.stopped_by
        signals[KICK] = controller.kicker.on
        _set_duty(firmware)
    if not controller.is_polled:
        return 0
    controller.is_polled = 0
    _write_status(firmware, now_ms)
    return 1


def _set_duty(firmware: Firmware) -> None:
    controller = firmware.controller
    drive = controller.drive
    signals = firmware.signals
    pulses_per_m = controller.chassis.encoder_pulses_per_m
    signals[LEFT_DUTY] = drive.left_duty_permille
    signals[RIGHT_DUTY] = drive.right_duty_permille
    if not pulses_per_m or (controller.is_wheel_controlled and controller.wheel_command.is_raw):
        return
    if controller.stopped_by != RUNNING:  # a person may be turning the wheels
        reset_window(firmware.left, signals[LEFT_PULSES])
        reset_window(firmware.right, signals[RIGHT_PULSES])
        return
    forward_um = drive.actual_forward_mm_s * controller.step_ms
    turn_um = drive.actual_turn_mm_s * controller.step_ms
    update_correction(firmware.left, forward_um - turn_um, signals[LEFT_PULSES], pulses_per_m)
    update_correction(firmware.right, forward_um + turn_um, signals[RIGHT_PULSES], pulses_per_m)
    signals[LEFT_DUTY] = apply_correction(firmware.left, drive.left_duty_permille)
    signals[RIGHT_DUTY] = apply_correction(firmware.right, drive.right_duty_permille)


def _write_status(firmware: Firmware, now_ms: int) -> None:
    controller = firmware.controller
    chassis = controller.chassis
    status = firmware.status
    status.robot_id = chassis.robot_id
    status.speed_capped = 1 if chassis.speed_cap_mm_s < chassis.top_speed_mm_s else 0
    status.stopped_by = controller.stopped_by
    status.battery_mv = firmware.signals[BATTERY_MV]
    status.loop_us = firmware.signals[LOOP_US]
    status.lost_frames = controller.lost_frames
    status.sync_state = controller.safety.sync_state
    status.challenge = issue_challenge(controller.safety, now_ms)
    status.role_fault_code = controller.player.fault_code
    status.poll_timestamp_ms = controller.poll_timestamp_ms
    firmware.status_header.sequence = controller.safety.sequence
    encode_status(firmware.outbox, status, firmware.status_header, chassis.team_seed)
    firmware.signals[LOOP_US] = 0
