"""The recordings' windows of each kind, divided into a part to fit and a held-out part."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...host.specs import Setup
from ..physics import chipmunk_direct
from .clips import read_clips
from .commands import CommandTrack
from .fitting import WindowFit
from .prediction import HORIZON_S, Prediction, compute_lead_in_s, predict_motion
from .trajectories import Trajectories
from .windows import (
    Span,
    Windows,
    build_windows,
    find_driving_spans,
    find_rolling_spans,
    find_touch_spans,
    find_wall_spans,
)

SpanFinder = Callable[[Trajectories], Iterator[Span]]

SLIDING_S = 0.3  # allowed for a struck ball to start rolling
_MIN_WINDOWS = 6
_MAX_WINDOWS = 600
_MAX_PORTABLE_WINDOWS = 60  # pymunk's public API is about thirty times slower
_PREDICTION_STRIDE_S = 0.06
_BALL_LEAD_IN_FRACTION = 0.4


class Dataset:
    """The motion in the files at `paths`, with commands converted to `setup`'s robot."""

    def __init__(self, paths: Sequence[Path], setup: Setup) -> None:
        self._setup, self.track, self.clips = setup, CommandTrack(), read_clips(paths, setup)
        self.sides = [side for clip in self.clips for side in clip.sides]
        calibrations = {int(robot_id): robot for robot_id, robot in setup.robots.items()}
        self.motions = [Trajectories(clip, setup, calibrations, self.track) for clip in self.clips]
        self.noise_m = float(np.median([motion.noise_m for motion in self.motions]))
        self.find_touch_spans = partial(find_touch_spans, has_kickers=setup.robot.kick_m_s > 0)
        self.max_windows = _MAX_WINDOWS if chipmunk_direct.SUPPORTED else _MAX_PORTABLE_WINDOWS

    def create_fits(
        self, setup: Setup, finder: SpanFinder, max_windows: int = _MAX_WINDOWS
    ) -> list[WindowFit]:
        """Return a fit of `finder`'s windows outside the held-out part, or none if they are few."""
        windows = build_windows(self.motions, setup, finder)
        windows = windows.select_rows(~windows.is_held_out)
        if len(windows) < _MIN_WINDOWS:
            return []
        return [WindowFit(windows.limit_count(min(max_windows, self.max_windows)), self.track)]

    def predict_motions(
        self, setups: Sequence[Setup], is_held_out_only: bool = True
    ) -> dict[str, list[Prediction]]:
        """Return each of `setups`' predictions, for each kind of motion that occurs."""
        period_s = float(np.median([np.median(np.diff(each.times_s)) for each in self.motions]))
        lead_in_s = compute_lead_in_s(self.noise_m, period_s)
        duration_s = lead_in_s + HORIZON_S - period_s / 2

        def get_contact_starts_s(windows: Windows) -> np.ndarray:
            is_approach = windows.times_s < windows.contact_ends_s[:, None]
            is_approach &= np.isfinite(windows.poses[:, :, -1, 0])
            return np.asarray(np.where(is_approach, windows.times_s, 0).max(axis=1))

        kinds: dict[str, tuple[SpanFinder, Callable[[Windows], np.ndarray]]] = {
            "driving": (
                partial(find_driving_spans, duration_s=duration_s, stride_s=_PREDICTION_STRIDE_S),
                lambda windows: np.full(len(windows), lead_in_s),
            ),
            "rolling": (
                partial(find_rolling_spans, sliding_s=SLIDING_S),
                lambda windows: _BALL_LEAD_IN_FRACTION * np.nanmax(windows.times_s, axis=1),
            ),
            "wall_contact": (find_wall_spans, get_contact_starts_s),
            "robot_contact": (self.find_touch_spans, get_contact_starts_s),
        }
        predictions = {}
        for kind, (finder, get_starts_s) in kinds.items():
            windows = build_windows(self.motions, self._setup, finder)
            if is_held_out_only:
                windows = windows.select_rows(windows.is_held_out).limit_count(self.max_windows)
            if len(windows):
                starts_s = get_starts_s(windows)
                predictions[kind] = [
                    predict_motion(setup, windows, self.track, starts_s) for setup in setups
                ]
        return predictions
