"""Behaviour tests: a starting scene, invariants, and conditions with a timeout."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from ..host.config.pitches import DEFAULT_PITCH, get_built_in_setup
from ..host.gains import validate_gains
from ..host.geometry import Place
from ..host.specs import Setup
from ..host.teams.team import Team
from ..robot.world import BALL, MAX_ROBOTS
from .hardware_in_loop.micropython_runtime import get_desktop_interpreter
from .hardware_in_loop.runner import open_hardware_loop
from .match.match import Match, has_goal, run_match
from .match.match_factory import TEAM_NUMBERS, MatchFactory, SideOptions
from .match.team_resolver import Contender, resolve_contender
from .scene import Scene

__all__ = [
    "Condition",
    "Moment",
    "Place",
    "Scene",
    "ball_in_their_half",
    "no_goal_against",
    "play_scenario",
    "robot_near",
    "we_score",
]


class Moment(NamedTuple):
    """A ground-truth snapshot, with home attacking +x."""

    time_s: float
    ball: Place
    home: tuple[Place, ...]
    away: tuple[Place, ...]
    goals_for: int
    goals_against: int


Condition = Callable[[Moment], bool]


def we_score(snapshot: Moment) -> bool:
    """Return whether home has scored."""
    return snapshot.goals_for > 0


def no_goal_against(snapshot: Moment) -> bool:
    """Return whether away has not scored."""
    return snapshot.goals_against == 0


def ball_in_their_half(snapshot: Moment) -> bool:
    """Return whether the ball's x is positive."""
    return snapshot.ball.x_m > 0


def robot_near(robot_id: int, x_m: float, y_m: float, within_m: float) -> Condition:
    """Return a condition: home's robot `robot_id` is within `within_m` of (`x_m`, `y_m`)."""

    def is_near(snapshot: Moment) -> bool:
        return math.dist(snapshot.home[robot_id][:2], (x_m, y_m)) <= within_m

    is_near.__name__ = f"robot {robot_id} within {within_m} m of ({x_m}, {y_m})"
    return is_near


def capture_scene_snapshot(match: Match) -> Moment:
    """Return the true poses and score of `match`."""
    state = match.state
    poses = [
        Place(float(body.x_m), float(body.y_m), float(body.heading_rad))
        for body in state.bodies.slots
    ]
    home, away = (
        tuple(poses[team * MAX_ROBOTS :][: state.sides[team].robot_count]) for team in range(2)
    )
    return Moment(match.played_s, poses[BALL], home, away, *match.goals)


def _build_failure(failure_text: str, condition: Condition, snapshot: Moment) -> AssertionError:
    def format_positions(*poses: Place) -> str:
        return " ".join(f"({pose.x_m:.2f}, {pose.y_m:.2f})" for pose in poses) or "none"

    name = getattr(condition, "__name__", repr(condition))
    return AssertionError(
        f"{name} {failure_text} {snapshot.time_s:g} s: ball {format_positions(snapshot.ball)}, "
        f"home {format_positions(*snapshot.home)}, away {format_positions(*snapshot.away)}"
    )


def play_scenario(
    scene: Scene,
    *,
    within_s: float,
    always: Sequence[Condition] = (),
    eventually: Sequence[Condition] = (),
    team: Contender = "rule",
    gains: Mapping[str, int] | None = None,
    roles: Sequence[str] = (),
    opponents: Contender = "idle",
    pitch: str | Setup = DEFAULT_PITCH,
    on_micropython: bool = False,
    seed: int = 0,
) -> Moment:
    """Play `scene` and return its last snapshot. Raise AssertionError if a condition fails.

    It ends once all of `eventually` have been true, at a goal, or after `within_s`.
    """
    __tracebackhide__ = True
    setup = get_built_in_setup(pitch) if isinstance(pitch, str) else pitch
    home_team = resolve_contender(team, setup) if isinstance(team, str) else team
    if gains and isinstance(home_team, Team):
        home_team = replace(home_team, gains=validate_gains(home_team.gains | dict(gains)))
    home = SideOptions(home_team, len(scene.home), roles=roles)
    away = SideOptions(opponents, len(scene.away))
    match = Match(MatchFactory(setup, home, away, within_s), seed, scene=scene)
    pending_conditions, snapshot = list(eventually), capture_scene_snapshot(match)

    def check_conditions(_: Match) -> None:
        nonlocal pending_conditions, snapshot
        if has_goal(match):  # the bodies are now at the kick-off, which is no part of the scene
            snapshot = snapshot._replace(goals_for=match.goals[0], goals_against=match.goals[1])
        else:
            snapshot = capture_scene_snapshot(match)
        for condition in always:
            if not condition(snapshot):
                raise _build_failure("became false at", condition, snapshot)
        pending_conditions = [
            condition for condition in pending_conditions if not condition(snapshot)
        ]

    def is_finished(_: Match) -> bool:
        return has_goal(match) or (bool(eventually) and not pending_conditions)

    with ExitStack() as stack:
        on_control = None
        if on_micropython:
            if not isinstance(home_team, Team):
                raise ValueError(f"{home_team} is a sparring opponent, which has no firmware")
            hardware = stack.enter_context(
                open_hardware_loop(
                    home_team,
                    setup,
                    TEAM_NUMBERS[0],
                    get_desktop_interpreter(),
                    {},
                    len(scene.home),
                )
            )
            hardware.boot()
            on_control = hardware.replace_motor_commands
        run_match(match, check_conditions, is_finished, on_control)
    if pending_conditions:
        raise _build_failure("timed out after", pending_conditions[0], snapshot)
    return snapshot
