"""A recording opened for viewing. Frames stay serialised until they are requested."""

from bisect import bisect_right
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import FieldsideError
from ..specs import Setup
from ..teams.side_config import SideConfig
from ..teams.team import Team
from ..tracking.detections import COLOURS
from ..tracking.team_view import Estimate
from .mcap_io import decode_start_message, read_recording
from .world_snapshot import WorldSnapshot, build_world_snapshot

_NUMERIC_FIELDS = ("x_m", "y_m", "heading_rad", "vx_m_s", "vy_m_s")
_MAX_MAGNITUDE = 1000


class MatchSegment(NamedTuple):
    """One match in a recording."""

    first_frame: int
    setup: Setup
    sides: list[SideConfig]

    @property
    def names(self) -> list[str]:
        """The sides' names, by colour."""
        names = {side.colour: side.name for side in self.sides}
        return [names.get(colour, "opponents") for colour in range(2)]

    @property
    def teams(self) -> list[Team | None]:
        """The sides' teams by colour, with None for a side that has no firmware."""
        teams = {side.colour: side.team for side in self.sides}
        return [teams.get(colour) for colour in range(2)]


def _decode_estimate(message: Any) -> Estimate:
    """Round the values for the page. NaN and out-of-range values become 0."""
    estimate = Estimate()
    for name in _NUMERIC_FIELDS:
        value = getattr(message, name)
        setattr(estimate, name, round(value, 4) if abs(value) < _MAX_MAGNITUDE else 0.0)
    return estimate


class Timeline:
    """Random access to a recording's worlds, matches and goals."""

    def __init__(self, path: Path) -> None:
        self.segments: list[MatchSegment] = []
        self.times_s: list[float] = []
        self.goals: list[tuple[int, str]] = []  # the frame index, and the scoring colour
        self._frames: list[bytes] = []
        start_time_s, score = None, (0, 0)
        for topic, log_time_s, message in read_recording(path, "/start", "/world"):
            start_time_s = log_time_s if start_time_s is None else start_time_s
            if topic == "/start":
                self.segments.append(
                    MatchSegment(len(self._frames), *decode_start_message(message, path))
                )
                score = (0, 0)
                continue
            previous_score, score = score, (message.goals_blue, message.goals_yellow)
            for colour, old, new in zip(COLOURS, previous_score, score, strict=True):
                self._update_goals(colour, new - old)
            self.times_s.append(round(log_time_s - start_time_s, 3))
            self._frames.append(message.SerializeToString())
            self._message_type = type(message)
        if not self._frames or not self.segments:
            raise FieldsideError(f"{path} contains no /world messages")

    def _update_goals(self, colour: str, change: int) -> None:
        """A fall in `colour`'s score annuls its latest goals."""
        if change > 0:
            self.goals.append((len(self._frames), colour))
        elif change < 0:
            for goal in [goal for goal in self.goals if goal[1] == colour][change:]:
                self.goals.remove(goal)

    def find_frame_index(self, time_s: float) -> int:
        """Return the index of the last frame at or before `time_s`."""
        return max(bisect_right(self.times_s, time_s) - 1, 0)

    def get_segment(self, frame: int) -> MatchSegment:
        """Return the match that contains index `frame`."""
        return self.segments[max(bisect_right(self.segments, frame, key=itemgetter(0)) - 1, 0)]

    def get_world(self, frame: int) -> WorldSnapshot:
        """Return the world at index `frame`."""
        world = self._message_type.FromString(self._frames[frame])
        return build_world_snapshot(
            self.times_s[frame],
            _decode_estimate(world.ball) if world.HasField("ball") else None,
            [
                [(robot.id, _decode_estimate(robot), robot.role) for robot in team]
                for team in (world.blue, world.yellow)
            ],
            world.state,
            (world.goals_blue, world.goals_yellow),
            1 if world.blue_attacks_plus_x else -1,
        )
