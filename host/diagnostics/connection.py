"""The side and the output with which `doctor` and `drive` command single robots."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from ...robot.world import MAX_ROBOTS
from ..config.settings import load_settings
from ..control.live_side import LiveSide
from ..errors import FieldsideError, check_range
from ..firmware.provisioning import apply_speed_caps
from ..firmware.serial_diagnosis import diagnose_open_failure
from ..live.sides import create_side_config, get_tags, provision_side
from ..radio.duty_output import open_duty_output
from ..radio.fira_output import is_simulator_url, open_simulator_output
from ..radio.output import Output
from ..radio.radio_link import RadioLink
from ..radio.radio_options import apply_radio_options
from ..radio.serial_port import SerialPort
from ..teams.loader import get_team_number, load_team
from ..tracking.detections import COLOURS


@dataclass(frozen=True, kw_only=True)
class ConnectionOptions:
    """The options that `doctor` and `drive` share, under their command-line names."""

    radio: str | None
    protocol: str | None = None
    team: str = "champion"
    colour: str | None = None
    pitch: str | None = None
    interface: str | None = None
    config: Path | None = None


class RobotConnection:
    """The host's model of the robots that `options` describe. `is_capped` overrides full_speed."""

    def __init__(self, options: ConnectionOptions, is_capped: bool = False) -> None:
        self.url, self.protocol = options.radio or "", options.protocol
        self.is_simulated = is_simulator_url(self.url)
        settings = apply_radio_options(load_settings(options.config), self.url, self.protocol)
        if is_capped:
            settings = apply_speed_caps(settings, range(MAX_ROBOTS))
        self.settings, team = settings, load_team(options.team, settings, options.pitch)
        self.match_spec = settings.get_match(colour=options.colour, interface=options.interface)
        colour, number = COLOURS.index(self.match_spec.colour), get_team_number(settings)
        config = create_side_config(options.team, team, team.setup, colour, number)
        if self.is_simulated:
            self.side, self.setup = (
                LiveSide(replace(config, is_wired=False), team.setup),
                team.setup,
            )
        else:
            self.side, self.setup, self._checksums = provision_side(
                config, team.setup, settings, options.pitch, options.config
            )
        self.tags = get_tags(self.match_spec, self.side)

    def check_robot_id(self, robot_id: int) -> None:
        """Raise FieldsideError unless the side has a robot `robot_id`."""
        check_range("--id", robot_id, 0, len(self.tags) - 1)

    def open_output(self, stack: ExitStack) -> Output:
        """Open the simulator, the club's own link or the radio on `stack`."""
        url, settings, side = self.url, self.settings, self.side
        if self.is_simulated:
            return open_simulator_output(stack, url, settings, self.setup, {side: self.tags})
        if self.protocol is not None:
            return open_duty_output(
                stack, url, self.protocol, settings, side, self.setup, self.tags
            )
        spec = settings.get_radio()
        try:
            port = stack.enter_context(closing(SerialPort(url, spec.baud)))
        except FieldsideError:
            raise FieldsideError(diagnose_open_failure(url)) from None
        return RadioLink(port, spec, [side], None, {side: self._checksums})
