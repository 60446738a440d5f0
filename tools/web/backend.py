"""The interface between the web server and a view."""

from collections.abc import Sequence
from typing import Any

from ...host.errors import FieldsideError
from ...host.specs import Setup
from ...host.teams.team import Team
from ...host.visualisation.potential_field_map import compute_field_map


def build_hello_message(
    view: str, setup: Setup, names: Sequence[str], teams: Sequence[Team | None], *commands: str
) -> dict[str, Any]:
    """Return the first message that a page receives. `commands` are the buttons to show."""
    return {
        "view": view,
        "setup": setup.model_dump(mode="json", include={"pitch", "ball", "robot"}),
        "names": list(names),
        "has_fields": [team is not None for team in teams],
        "commands": commands,
    }


class Backend:
    """A view's server side. `latest_messages` holds each message type's latest payload.

    Assigning a new object there sends it to every page.
    """

    def __init__(self, setup: Setup, teams: Sequence[Team | None]) -> None:
        self.setup, self.teams = setup, list(teams)
        self.latest_messages: dict[str, Any] = {}

    @property
    def is_alive(self) -> bool:
        """Whether the server should send heartbeats."""
        return True

    def handle_command(self, name: str, payload: Any) -> None:
        """Apply a page's command. It must not block."""

    def get_team(self, payload: Any) -> tuple[Team | None, Setup]:
        """Return the team and setup that a "field" request refers to."""
        return self.teams[payload["colour"]], self.setup

    def handle_request(self, name: str, payload: Any) -> Any:
        """Return the response to a request.

        It runs on a worker thread, so it cannot delay a halt.
        """
        if name != "field":
            raise KeyError(name)
        team, setup = self.get_team(payload)
        if team is None:
            raise FieldsideError("the selected side has no firmware, so it has no potential field")
        return compute_field_map(
            team, setup, payload["world"], payload["colour"], payload["id"], payload["with_cells"]
        )
