"""The `State` that a strategy and a `Pilot` receive."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ...robot.world import BALL, FIRST_OPPONENT, FREE_BALL, PLAY_ON
from ..recording.world_snapshot import STATE_NAMES

if TYPE_CHECKING:
    from ..control.pipeline import TeamPipeline
    from ..tracking.team_view import Estimate, TeamView

RESTART_NAMES = (None, "kick_off", "penalty", "goal_kick", "free_ball", "free_kick")  # by type


class _KeywordFields:
    """Extends a named tuple with attributes that are not items, so that its length is stable."""

    def _replace(self: Any, **changes: Any) -> Any:
        return type(self)(**self._asdict() | vars(self) | changes)

    __replace__ = _replace

    def __repr__(self: Any) -> str:
        fields = (f"{name}={value!r}" for name, value in (self._asdict() | vars(self)).items())
        return f"{type(self).__name__}({', '.join(fields)})"


class _BodyItems(NamedTuple):
    x_m: float
    y_m: float
    heading_rad: float = 0.0
    vx_m_s: float = 0.0
    vy_m_s: float = 0.0


class Body(_KeywordFields, _BodyItems):
    """Metres and radians from the centre spot, with this team attacking +x."""

    spin_rad_s = 0.0

    def __new__(cls, *items: float, spin_rad_s: float = 0.0, **named_items: float) -> Self:
        """Take `x_m`, `y_m`, and optionally `heading_rad`, `vx_m_s` and `vy_m_s`."""
        body = super().__new__(cls, *items, **named_items)
        body.spin_rad_s = spin_rad_s
        return body


class _StateItems(NamedTuple):
    time_s: float
    ball: Body | None
    ours: Sequence[Body | None]
    theirs: Sequence[Body | None] = ()


class State(_KeywordFields, _StateItems):
    """Robots are in order of id. An undetected object is None. docs/api.md lists the fields."""

    referee = "play"
    restart: str | None = None
    taker: str | None = None
    score = (0, 0)
    roles: Sequence[str] = ()

    def __new__(
        cls,
        *items: Any,
        referee: str = "play",
        restart: str | None = None,
        taker: str | None = None,
        score: tuple[int, int] = (0, 0),
        roles: Sequence[str] = (),
        **named_items: Any,
    ) -> Self:
        """Take `time_s`, `ball`, `ours`, and optionally `theirs`."""
        state = super().__new__(cls, *items, **named_items)
        state.referee, state.restart, state.taker = referee, restart, taker
        state.score, state.roles = score, roles
        return state


def _convert_estimate(estimate: Estimate) -> Body | None:
    if not estimate.known:
        return None
    return Body(
        float(estimate.x_m),
        float(estimate.y_m),
        math.remainder(estimate.heading_rad, math.tau),
        float(estimate.vx_m_s),
        float(estimate.vy_m_s),
        spin_rad_s=float(estimate.spin_rad_s),
    )


def build_state(
    time_s: float,
    view: TeamView,
    pipeline: TeamPipeline,
    role_codes: Mapping[str, int],
    robot_counts: Sequence[int],
    goals: Sequence[int],
) -> State:
    """Return `view` and the game state of `pipeline`'s coach. Each pair is ours, then theirs."""
    objects, world, withheld_bits = view.objects, pipeline.coach.world, int(pipeline.withheld_bits)
    ours = [
        None if withheld_bits >> robot_id & 1 else _convert_estimate(objects[robot_id])
        for robot_id in range(robot_counts[0])
    ]
    role_names = {code: name for name, code in role_codes.items()}
    taker = "ours" if world.restart_is_ours else "theirs"
    return State(
        time_s,
        _convert_estimate(objects[BALL]),
        ours,
        list(map(_convert_estimate, objects[FIRST_OPPONENT:][: robot_counts[1]])),
        referee=STATE_NAMES[pipeline.coach.state],
        restart=RESTART_NAMES[world.restart_type],
        taker=None if world.restart_type in (PLAY_ON, FREE_BALL) else taker,
        score=(int(goals[0]), int(goals[1])),
        roles=tuple(role_names.get(code, "") for code in world.role[: len(ours)]),
    )
