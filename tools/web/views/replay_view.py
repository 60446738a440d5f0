"""A recording on the page."""

from typing import Any

from ....host.recording.timeline import Timeline
from ....host.specs import Setup
from ....host.teams.team import Team
from ..backend import Backend, build_hello_message

_MAX_FRAMES = 400


class ReplayView(Backend):
    """Serves a recording's frames on request."""

    def __init__(self, timeline: Timeline) -> None:
        first_segment = timeline.segments[0]
        names, teams = first_segment.names, first_segment.teams
        super().__init__(first_segment.setup, teams)
        self._timeline = timeline
        index = {"times_s": timeline.times_s, "goals": timeline.goals}
        self.latest_messages["hello"] = (
            build_hello_message("replay", first_segment.setup, names, teams) | index
        )

    def get_team(self, payload: Any) -> tuple[Team | None, Setup]:
        """Return the team and setup of the match that contains the requested world."""
        segment = self._timeline.get_segment(
            self._timeline.find_frame_index(payload["world"]["time_s"])
        )
        return segment.teams[payload["colour"]], segment.setup

    def handle_request(self, name: str, payload: Any) -> Any:
        """Respond to "frames" with up to `count` worlds from index `first`."""
        if name != "frames":
            return super().handle_request(name, payload)
        frames = range(len(self._timeline.times_s))[payload["first"] :]
        return list(map(self._timeline.get_world, frames[: min(payload["count"], _MAX_FRAMES)]))
