"""Detects a low battery and a poor link from one robot's status frames."""

from collections import deque

from ...robot.protocol.status_frame import Status

# The maximum and the low voltage of 1 lithium cell, 4 AA or AAA cells, and 2 to 4 lithium cells.
_BATTERY_RANGES_MV = ((4300, 3500), (6600, 4500), (8600, 7000), (12_900, 10_500), (25_500, 14_000))
_BATTERY_HYSTERESIS_MV = 200
_BATTERY_SAMPLE_COUNT = 3  # a motor's current lowers single readings
_LOSS_WINDOW_FRAMES = 100
_POOR_LOSS_FRACTION, _RECOVERED_LOSS_FRACTION = 0.2, 0.1


class RobotHealth:
    """With no `low_battery_v`, the highest voltage so far determines the type of battery."""

    def __init__(self, low_battery_v: float | None) -> None:
        self.is_battery_low = self.is_link_poor = False
        self.battery_mv, self.loss_fraction = 0, 0.0
        self._low_battery_mv = round(1000 * (low_battery_v or 0))
        self._peak_mv = 0
        self._samples_mv: deque[int] = deque(maxlen=_BATTERY_SAMPLE_COUNT)
        self._status: Status | None = None
        self._window_start: tuple[int, int] | None = None  # the sent and lost frame counts

    def _update_battery(self, battery_mv: int) -> None:
        self._samples_mv.append(battery_mv)
        self.battery_mv, self._peak_mv = max(self._samples_mv), max(self._peak_mv, battery_mv)
        low_mv = self._low_battery_mv or next(
            low_mv for max_mv, low_mv in _BATTERY_RANGES_MV if self._peak_mv <= max_mv
        )
        low_mv += _BATTERY_HYSTERESIS_MV * self.is_battery_low
        has_samples = len(self._samples_mv) == _BATTERY_SAMPLE_COUNT
        self.is_battery_low = has_samples and 0 < self.battery_mv < low_mv

    def _update_link(self, sent_total: int, lost_total: int) -> None:
        start = self._window_start = self._window_start or (sent_total, lost_total)
        sent_count, lost_count = sent_total - start[0], lost_total - start[1]
        if sent_count < _LOSS_WINDOW_FRAMES:
            return
        self._window_start = sent_total, lost_total
        if lost_count >= 0:  # otherwise the robot has rebooted, or its counter has wrapped
            self.loss_fraction = min(lost_count / sent_count, 1)
            limit = _RECOVERED_LOSS_FRACTION if self.is_link_poor else _POOR_LOSS_FRACTION
            self.is_link_poor = self.loss_fraction > limit

    def record_status(self, status: Status, sent_frame_count: int) -> None:
        """Update from `status`, unless it is the same object as in the last call."""
        if status is not self._status:
            self._status = status
            self._update_battery(status.battery_mv)
            self._update_link(sent_frame_count, status.lost_frames)
