"""Assembles a live session. The order of the exit stack is the shutdown order."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..background_worker import BackgroundWorker
from ..config.settings import Settings, load_settings
from ..control.live_side import LiveSide
from ..control.roster import check_keeper_id
from ..errors import FieldsideError
from ..firmware.provisioning import FlashRecord, provision_robot
from ..league.referee_packets import encode_placement
from ..league.udp import REFEREE_DEFAULTS, Listener, Sender, parse_address
from ..radio.duty_output import open_duty_output
from ..radio.fira_output import is_simulator_url, open_simulator_output
from ..radio.local_robot import LocalRobot
from ..radio.output import Output
from ..radio.radio_link import RadioLink
from ..radio.radio_options import apply_radio_options
from ..radio.serial_port import SerialPort
from ..recording.mcap_io import Recorder
from ..specs import Setup
from ..teams.loader import HUMAN_TEAM, get_team_number, load_team, replace_human, resolve_team
from ..teams.resume import resume_live_learner
from ..teams.side_config import SideConfig
from ..teams.team_store import open_store
from ..tracking.detections import COLOURS
from ..vision.sources import Source, open_source
from ..vision.vision_input import VisionInput
from .event_loop import EventLoop
from .interlock import MotionInterlock
from .match.ball_reset import BallReset, parse_teleport_address
from .match.checkpoint import CheckpointStore, get_checkpoint_path
from .match.match_state import LiveMatchState
from .match.recovery import MatchRecovery
from .online_learning import OnlineLearner
from .session import LiveSession
from .session_recorder import attach_recorder
from .sides import ProvisionedSide, create_side_config, get_tags, provision_side
from .strategies import split_strategy, start_strategy

logger = logging.getLogger(__name__)

# Returns a callback for the event loop.
ViewFactory = Callable[[LiveSession, Setup, Source, Settings], Callable[[float], object]]

_FINAL_HALT_COUNT = 3
_LOCAL_ROBOT_RECORD = FlashRecord(board="raspberry-pi")


@dataclass(frozen=True)
class LiveOptions:
    """The options of `fieldside play`, under their command-line names."""

    team: str
    vision: str
    radio: str
    referee: str | None = None
    colour: str | None = None
    defend: str | None = None
    interface: str | None = None
    start: bool = False
    learn: Path | None = None
    record: Path | None = None
    keeper: bool = False
    against: str | None = None
    against_config: Path | None = None
    pitch: str | None = None
    config: Path | None = None
    protocol: str | None = None
    teammates: str | None = None
    has_page: bool = False

    @property
    def is_simulated(self) -> bool:
        """Whether the robots are in a league's simulator."""
        return is_simulator_url(self.radio)


def _load_live_settings(options: LiveOptions, path: Path | None) -> Settings:
    return apply_radio_options(load_settings(path), options.radio, options.protocol)


def _create_side(
    options: LiveOptions, config: SideConfig, setup: Setup, settings: Settings
) -> ProvisionedSide:
    if options.is_simulated:
        return ProvisionedSide(LiveSide(replace(config, is_wired=False), setup), setup, ())
    local_records = {0: _LOCAL_ROBOT_RECORD} if options.keeper else None
    return provision_side(config, setup, settings, options.pitch, options.config, local_records)


def _create_opponent(
    options: LiveOptions, own_config: SideConfig, own_setup: Setup
) -> ProvisionedSide:
    assert options.against
    settings = _load_live_settings(options, options.against_config or options.config)
    setup = settings.get_setup(None, own_setup)
    team = resolve_team(options.against, setup)
    setup.check_playable()
    team_number = settings.get_radio().team_number if options.against_config else None
    if team_number is None:
        team_number = (own_config.team_number + 1) & 0xFFFF
    if team_number == own_config.team_number or setup.pitch != own_setup.pitch:
        raise FieldsideError("--against-config needs the same pitch and another team_number")
    config = create_side_config(options.against, team, setup, 1 - own_config.colour, team_number)
    opponent_options = replace(options, keeper=False, config=options.against_config)
    return _create_side(opponent_options, config, setup, settings)


def _open_radio(
    stack: ExitStack,
    options: LiveOptions,
    settings: Settings,
    setup: Setup,
    provisioned: Sequence[ProvisionedSide],
) -> RadioLink:
    checksums = {side: expected for side, _, expected in provisioned}
    spec, own_side, local_robot = settings.get_radio(), provisioned[0].side, None
    if options.keeper:
        team, team_number = own_side.config.team, own_side.config.team_number
        assert team
        record, pitch = _LOCAL_ROBOT_RECORD, options.pitch
        config, warning = provision_robot(
            settings, team, setup, 0, record, pitch_flag=pitch, team_number=team_number
        )
        if warning:
            logger.warning(warning)
        local_robot = stack.enter_context(closing(LocalRobot(config)))
        own_side.roster.keeper_id = 0
    port = stack.enter_context(closing(SerialPort(options.radio, spec.baud)))
    radio = RadioLink(port, spec, list(checksums), local_robot, checksums)
    if spec.team_number is None:
        logger.warning(
            "%s has no team number, so only `serve`'s robots will respond.", settings.path
        )
    return radio


def _send_final_halts(session: LiveSession) -> None:
    """Send several halts, because a frame may be lost, and wait until the last is transmitted."""

    def wait_for_radio() -> None:
        time.sleep(max(session.output.get_send_time_s(is_new_halt=True) - time.monotonic(), 0))

    for _ in range(_FINAL_HALT_COUNT):
        wait_for_radio()
        session.send_halt(time.monotonic())
    wait_for_radio()


def _request_placement(session: LiveSession, sender: Sender) -> None:
    for side in session.sides:
        tags = session.vision.tags[side.colour]
        keeper_id = session.match_state.get_imposed_keeper_id(side)
        poses = side.get_restart_poses(session.match_state.restart, keeper_id=keeper_id)
        requested_poses = [
            (tags[robot_id], x_m, y_m, math.degrees(heading_rad))
            for robot_id, (x_m, y_m, heading_rad) in poses.items()
        ]
        sender.send(encode_placement(side.colour, requested_poses))


def build_event_loop(
    stack: ExitStack,
    options: LiveOptions,
    view: AbstractContextManager[ViewFactory | None],
    should_stop: Callable[[], bool] = lambda: False,
) -> EventLoop:
    """Open the inputs, the output and `view` on `stack`, and return the loop that connects them.

    Unwinding `stack` halts the robots, then closes the radio, and only then waits for the disk.
    `should_stop` interrupts the loading of a strategy.
    """
    settings = _load_live_settings(options, options.config)
    spec = settings.get_match(colour=options.colour, interface=options.interface)
    colour, interface = COLOURS.index(spec.colour), str(spec.interface)
    if options.defend:
        blue_defends_minus_x = (options.defend == "-x") == (spec.colour == "blue")
        spec = spec.replace_fields(blue_defends="-x" if blue_defends_minus_x else "+x")
    if options.protocol is not None and (options.keeper or options.against):
        raise FieldsideError("--protocol cannot be combined with --keeper or --against")
    if options.keeper and options.is_simulated:
        raise FieldsideError("--keeper drives this computer's own motors, so it needs a real radio")
    if options.keeper and spec.keeper_id:
        raise FieldsideError(f"--keeper puts robot 0 in goal, but keeper_id = {spec.keeper_id}")
    script, name = split_strategy(replace_human(options.team, options.has_page), options.teammates)
    team = load_team(name, settings, options.pitch)
    scripts, team_setup, store = [script], team.setup, None
    if options.learn and (script or options.team.lower() == HUMAN_TEAM):
        raise FieldsideError(f"--learn credits roles, which the robots of {options.team} ignore")
    if options.learn:
        store = stack.enter_context(open_store(options.learn))
        name, team = str(options.learn), resume_live_learner(store, team, settings)
        logger.info("%s the team in %s.", "Continuing" if store.existing_team else "Starting", name)
    config = create_side_config(name, team, team_setup, colour, get_team_number(settings))
    provisioned = [_create_side(options, config, team_setup, settings)]
    if options.against:
        script, name = split_strategy(replace_human(options.against, options.has_page))
        scripts.append(script)
        provisioned.append(_create_opponent(replace(options, against=name), config, team_setup))
    sides, setup = [side for side, _, _ in provisioned], provisioned[0].setup
    check_keeper_id(spec.keeper_id, setup.pitch.robots_per_side)
    sides[0].roster.keeper_id = spec.keeper_id
    for side, requested_name in zip(sides, (options.team, options.against or ""), strict=False):
        if requested_name.lower() == HUMAN_TEAM:  # the page's view supplies its wheel speeds
            side.has_strategy, side.config = True, replace(side.config, name=HUMAN_TEAM)
    strategies = [
        start_strategy(stack, script, side, side_setup, should_stop)
        for script, (side, side_setup, _) in zip(scripts, provisioned, strict=True)
        if script
    ]

    tags: list[Sequence[int] | None] = [None, None]  # opponents may have any tag
    for side in sides:
        tags[side.colour] = side_tags = get_tags(spec, side)
        side.roster.benched_ids.update(range(len(side_tags), len(side.config.robots)))
    if spec.keeper_id in sides[0].roster.benched_ids:
        raise FieldsideError(
            f"[match] keeper_id = {spec.keeper_id} has no tag in {spec.colour}_tags"
        )
    vision = VisionInput(setup.pitch, tags)
    create_view = stack.enter_context(view)
    source = open_source(options.vision, interface, vision, setup, settings.get_camera())
    stack.callback(source.close)
    referee = None
    if options.referee:
        address = parse_address(options.referee, REFEREE_DEFAULTS)
        referee = stack.enter_context(closing(Listener(address, interface)))
    interlock = MotionInterlock(options.start, referee is not None, not options.is_simulated)
    match_state = LiveMatchState(setup, spec, vision, sides, interlock)

    # Entered before the radio, so that the robots have been halted by the time these finish.
    save_worker, writer, files = (
        BackgroundWorker("saving"),
        BackgroundWorker("recording"),
        ExitStack(),
    )
    for context in (files, save_worker, writer):
        stack.enter_context(context)
    stack.callback(match_state.finish_match)
    output: Output
    if options.is_simulated:
        tags_by_side = {side: vision.tags[side.colour] for side in sides}
        output = open_simulator_output(stack, options.radio, settings, setup, tags_by_side)
    elif options.protocol is not None:
        output = open_duty_output(
            stack, options.radio, options.protocol, settings, sides[0], setup, vision.tags[colour]
        )
    else:
        output = _open_radio(stack, options, settings, team_setup, provisioned)
    session = LiveSession(vision, match_state, sides, output, setup.link.latency_ms)
    stack.callback(_send_final_halts, session)
    for strategy in strategies:
        session.add_strategy(strategy)
    if options.record:
        recorder = Recorder(options.record, logger.error)
        files.callback(recorder.check_complete)
        attach_recorder(session, setup, files.enter_context(closing(recorder)), writer)
    if store:
        match_state.learning = OnlineLearner(sides[0], store, save_worker)
        files.callback(match_state.learning.check_saved)
    path = get_checkpoint_path(colour, spec.blue_defends, options.vision, options.referee)
    recovery = MatchRecovery(match_state, CheckpointStore(path, save_worker))
    if referee and referee.address.protocol == "vss" and options.is_simulated:
        address = referee.address._replace(port=referee.address.port % 0xFFFF + 1)
        placement_sender = stack.enter_context(closing(Sender(address, interface)))
        session.on_restart.append(partial(_request_placement, session, placement_sender))
    loop = EventLoop(session, source, referee, recovery.close, [recovery.update_checkpoint])
    if options.is_simulated and not referee:
        sender = stack.enter_context(closing(Sender(parse_teleport_address(options.radio))))
        loop.callbacks.append(BallReset(session, setup.pitch, sender.send))
    if create_view:
        loop.callbacks.append(create_view(session, setup, source, settings))
    return loop
