"""Maps every camera frame to one monotonic timeline, and measures how late it arrived."""

import statistics
from collections import deque
from dataclasses import dataclass

from ..tracking.detections import DetectionFrame

_CLOCK_RESET_S = 5.0  # a clock that goes back by more was reset, or its program restarted
_MAX_REORDERING_S = 0.3  # older frames for longer than this also indicate a reset
_MAX_JUMP_S = 1.0
_SHARED_CLOCK_S = 0.03  # cameras that agree this closely share a clock
_MAX_SKEW_S = 0.1
_MAX_DRIFT_RATE = 0.0005  # of a sender's clock relative to the host's
_MAX_CAMERAS = 16
_TRAVESIM_TICK_S = 0.01
_TRAVESIM_MAX_TICKS = 4  # FIRASim counts milliseconds, so its typical step is larger
_DEFAULT_PERIOD_S = 1 / 30
_MIN_GAP_S = 0.1
_CATCH_UP_FRAMES = 8


@dataclass
class _Camera:
    timestamp_s: float  # of its newest frame
    arrival_s: float
    offset_s: float = 0.0  # from its clock to the timeline
    lag_s: float = 0.0


class ClockSync:
    """`lag_s` is the last frame's latency above the minimum latency of its camera."""

    def __init__(self) -> None:
        self.time_s = 0.0  # of the newest frame
        self.lag_s = 0.0
        self._arrival_s: float | None = None
        self._cameras: dict[int, _Camera] = {}
        self._reference_camera: _Camera | None = None  # the camera that last advanced the timeline
        self._step: int | None = None
        self._step_sizes: deque[int] = deque(maxlen=25)
        self._period_s = _DEFAULT_PERIOD_S
        self._jitter_s = 0.0  # of the last arrival behind its frame's time
        self._intervals_s: deque[float] = deque(maxlen=_CATCH_UP_FRAMES)
        self._frame_count = 0

    def get_timestamp(self, snapshot: DetectionFrame, arrival_s: float) -> float | None:
        """Return the frame's time, or None if newer frames have superseded it."""
        elapsed_s = 0.0 if self._arrival_s is None else max(arrival_s - self._arrival_s, 0.0)
        time_s: float | None
        if snapshot.timestamp_s is not None:
            time_s = self._convert_timestamp(snapshot.camera, snapshot.timestamp_s, arrival_s)
        elif snapshot.step is not None:
            time_s = self._convert_step(snapshot.step, elapsed_s)
        else:
            time_s = self._convert_arrival(elapsed_s)
        if time_s is not None:
            self.time_s = max(self.time_s, time_s)
            self._arrival_s = arrival_s
        return time_s

    def _convert_timestamp(
        self, camera_id: int, timestamp_s: float, arrival_s: float
    ) -> float | None:
        reference, camera = self._reference_camera, self._cameras.get(camera_id)
        # The timeline's time for a frame that arrived now with no lag.
        current_s = self.time_s
        if reference:
            current_s += reference.lag_s + max(arrival_s - reference.arrival_s, 0.0)
        if camera is None:
            if len(self._cameras) >= _MAX_CAMERAS:
                del self._cameras[next(iter(self._cameras))]
            camera = _Camera(
                timestamp_s, arrival_s, reference.offset_s if reference else -timestamp_s
            )
            self._cameras[camera_id] = camera
            is_aligned = abs(timestamp_s + camera.offset_s - current_s) < _SHARED_CLOCK_S
        else:
            advance_s, interval_s = timestamp_s - camera.timestamp_s, arrival_s - camera.arrival_s
            is_reordered = advance_s > -_CLOCK_RESET_S and interval_s < _MAX_REORDERING_S
            if advance_s == 0 or (advance_s < 0 and is_reordered):
                return None
            drift_s = _MAX_DRIFT_RATE * interval_s if camera.lag_s < _MAX_SKEW_S else 0.0
            lag_s = camera.lag_s + interval_s - advance_s - drift_s
            camera.lag_s = max(lag_s, 0.0) if advance_s > 0 else 0.0
            camera.timestamp_s, camera.arrival_s = timestamp_s, arrival_s
            skew_s = timestamp_s + camera.offset_s + camera.lag_s - current_s
            max_skew_s = _MAX_JUMP_S if camera is reference else _MAX_SKEW_S
            is_aligned = advance_s > 0 and abs(skew_s) < max_skew_s
        if not is_aligned:
            camera.offset_s = current_s - camera.lag_s - timestamp_s
        time_s = timestamp_s + camera.offset_s
        if time_s < self.time_s - _MAX_SKEW_S:
            return None
        if time_s >= self.time_s:
            self._reference_camera = camera
        self.lag_s = camera.lag_s
        return time_s

    def _convert_step(self, step: int, elapsed_s: float) -> float | None:
        previous_step, self._step = self._step, step
        if previous_step is None:
            return self.time_s
        if step == previous_step:
            return None
        has_wrapped = step < previous_step and not previous_step >> 16
        step_count = step - previous_step + (0x10000 if has_wrapped else 0)
        if not 0 < step_count < 10_000:
            return self.time_s + min(max(elapsed_s, _TRAVESIM_TICK_S), 1)
        self._step_sizes.append(step_count)
        is_travesim = statistics.median_high(self._step_sizes) <= _TRAVESIM_MAX_TICKS
        return self.time_s + step_count * (_TRAVESIM_TICK_S if is_travesim else 0.001)

    def _convert_arrival(self, elapsed_s: float) -> float:
        """Frames are captured evenly but arrive in bursts, so low-pass filter the arrival times."""
        if self._arrival_s is None:
            return self.time_s
        lateness_s = self._jitter_s + elapsed_s - self._period_s
        if lateness_s > max(2 * self._period_s, _MIN_GAP_S):
            # The missing frames may be queued and not lost, so the next frames may be late.
            self.lag_s += lateness_s
            self._intervals_s.clear()
            lateness_s, self._jitter_s = self._jitter_s + elapsed_s, 0.0
            return self.time_s + lateness_s
        if self.lag_s:
            self._intervals_s.append(elapsed_s)
            is_steady = sum(self._intervals_s) > 0.9 * _CATCH_UP_FRAMES * self._period_s
            self.lag_s = 0.0 if is_steady else max(self.lag_s + elapsed_s - self._period_s, 0.0)
            return self.time_s + max(elapsed_s, self._period_s / 2)
        self._frame_count += 1
        self._period_s += (elapsed_s - self._period_s) / min(self._frame_count + 1, 100)
        advance_s = max(self._period_s + 0.05 * lateness_s, self._period_s / 2)
        self._jitter_s += elapsed_s - advance_s
        return self.time_s + advance_s
