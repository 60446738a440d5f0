"""`play --view`: a live session on the page."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ....host.config.settings import Settings
from ....host.errors import FieldsideError
from ....host.live.builder import ViewFactory
from ....host.live.match.match_state import OPERATOR_COMMANDS
from ....host.live.session import LiveSession
from ....host.live.status import build_session_world, describe_state, get_robot_statuses
from ....host.live.substitution import apply_substitution, get_roster_entries
from ....host.specs import Setup
from ....host.teams.team import Team
from ....host.vision.sources import Source
from ....robot.world import PLAY
from ..human_driver import create_human_drivers
from ..publisher import Publisher, open_publisher
from .camera_view import create_camera_view


class LiveView:
    """An event loop callback that applies the page's commands and publishes the session's state."""

    def __init__(
        self,
        publisher: Publisher,
        session: LiveSession,
        setup: Setup,
        source: Source,
        settings: Settings,
    ) -> None:
        self._publisher, self._session, self._setup = publisher, session, setup
        self._camera_view = create_camera_view(publisher, source, settings)
        self._drivers = create_human_drivers([side.config for side in session.sides], setup)
        self._teams: list[Team | None] = [None, None]
        names = ["opponents"] * 2
        for side in session.sides:
            names[side.colour], self._teams[side.colour] = side.config.name, side.config.team
        publisher.publish_hello(setup, names, self._teams, *OPERATOR_COMMANDS)

    def _publish_learning_curve(self) -> None:
        learning, colour = self._session.match_state.learning, self._session.sides[0].colour
        if learning and learning.saved_team is not self._teams[colour]:
            self._teams[colour] = learning.saved_team
            self._publisher.update_teams(self._setup, self._teams)
            curve = {"name": "opponents", "points": list(enumerate(learning.goal_differences, 1))}
            self._publisher.publish("curve", {"unit": "minutes", "curves": [curve]})

    def _apply_substitution(self, payload: Any, now_s: float) -> None:
        try:
            notice = apply_substitution(self._session, payload, now_s)
        except FieldsideError as error:
            notice = f"No substitution: {error}."
        self._publisher.publish("notice", notice)

    def __call__(self, now_s: float) -> None:
        publisher, session = self._publisher, self._session
        for command, payload in publisher.receive_commands():
            if command in OPERATOR_COMMANDS:
                session.match_state.apply_operator_command(command)
                session.update_output(now_s)
            elif command == "drive":
                for driver in self._drivers:
                    driver.handle_input(payload, now_s)
            elif command == "substitute":
                self._apply_substitution(payload, now_s)
            elif self._camera_view:
                # A new calibration moves every tracked position.
                session.match_state.apply_operator_command("halt")
                self._camera_view.handle_command(command, payload)
        sides = {side.colour: side for side in session.sides}
        for driver in self._drivers:
            driver.update_pipeline(sides[driver.colour], now_s)
        if publisher.try_start_update():
            robots = list(get_robot_statuses(session, now_s))
            state = {
                "world": build_session_world(session),
                "status": describe_state(session),
                "robots": robots,
                "humans": [driver.describe_selection() for driver in self._drivers],
                "roster": list(get_roster_entries(session)),
                "is_stoppage": session.match_state.interlock.state != PLAY,
                "alerts": list(session.match_state.alerts.values()),
            }
            publisher.publish("state", state)
            self._publish_learning_curve()


@contextmanager
def open_live_view(is_requested: bool, address: str | None) -> Iterator[ViewFactory | None]:
    """Start the page's server if `is_requested` or `address` is given, and yield its factory."""
    with open_publisher(is_requested, address) as publisher:
        yield partial(LiveView, publisher) if publisher else None
