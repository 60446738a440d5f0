"""Goals, stalls and goal-area fouls. Home is team 0 and away is 1. numba compiles it."""

from ...host.prng import Prng
from ...host.restarts import Placements, Restart
from ...host.specs import PitchSpec
from ...robot.controller import TICK_MS
from ...robot.world import BALL, FREE_BALL, GOAL_KICK, KICK_OFF, MAX_ROBOTS, PENALTY, PLAY_ON
from ..physics.dynamics import Bodies, is_near_ball

_CROWDING_MS = 3000
_CONTESTED_M = 0.1125


class Referee:
    """`pitch`'s dimensions and rules, and the timers, score and latest restart."""

    def __init__(self, pitch: PitchSpec) -> None:
        is_vsss = pitch.rules == "vsss"
        self.restart = Restart(pitch)
        self.placements = [Placements(), Placements()]  # by team
        self.keeper_ids = [0, 0]  # by team: the robot that takes a placement's first pose
        self.half_length_m = pitch.length_m / 2
        self.half_width_m = pitch.width_m / 2
        self.half_goal_m = pitch.goal_width_m / 2
        self.area_depth_m = pitch.area_depth_m
        self.half_area_m = pitch.area_width_m / 2
        self.stall_m_s = 0.1 if is_vsss else 0.02
        self.stall_limit_ms = 5000 if is_vsss else 1300
        self.goalless_limit_ms = 0 if is_vsss else 60000  # 0 for no limit
        self.centre_free_balls = 0 if is_vsss else 1
        self.goals_only = 0  # for scenes, which a restart would overwrite
        self.home_direction = 1  # -1 when home defends +x
        self.rng = Prng()

        self.stalled_ms = 0
        self.goalless_ms = 0
        self.crowded_ms = [0, 0]
        self.taker = 0  # the team that the latest restart favours
        self.goals = [0, 0]
        self.penalties_conceded = [0, 0]


def get_attack_direction(referee: Referee, team: int) -> int:
    """Return the sign of x at the goal that `team` attacks."""
    return referee.home_direction if team == 0 else -referee.home_direction


def _is_in_area(referee: Referee, bodies: Bodies, slot: int, defenders: int) -> bool:
    body = bodies.slots[slot]
    depth_m = referee.half_length_m + body.x_m * get_attack_direction(referee, defenders)
    is_inside = depth_m < referee.area_depth_m and abs(body.y_m) < referee.half_area_m
    return is_inside and body.present == 1


def _is_team_near_ball(bodies: Bodies, team: int) -> bool:
    for slot in range(team * MAX_ROBOTS, (team + 1) * MAX_ROBOTS):
        if is_near_ball(bodies, slot, _CONTESTED_M):
            return True
    return False


def _award_area_foul(referee: Referee, offenders: int, defenders: int) -> int:
    referee.taker = 1 - offenders
    if offenders != defenders:
        return GOAL_KICK
    referee.penalties_conceded[offenders] += 1
    return PENALTY


def _update_crowding_timers(referee: Referee, bodies: Bodies, defenders: int) -> None:
    for team in range(2):
        inside_count = 0
        for slot in range(team * MAX_ROBOTS, (team + 1) * MAX_ROBOTS):
            inside_count += _is_in_area(referee, bodies, slot, defenders)
        if inside_count > 1:
            referee.crowded_ms[team] += TICK_MS


def is_ball_in_goal(referee: Referee, bodies: Bodies) -> bool:
    """Return whether the whole ball is over a goal line."""
    return abs(bodies.slots[BALL].x_m) > referee.half_length_m + bodies.slots[BALL].radius_m


def _evaluate_rules(referee: Referee, bodies: Bodies) -> int:
    ball = bodies.slots[BALL]
    defenders = 1 if ball.x_m * referee.home_direction > 0 else 0
    is_goal = is_ball_in_goal(referee, bodies)
    if is_goal and referee.crowded_ms[1 - defenders] == 0:
        referee.goals[1 - defenders] += 1
        referee.taker = defenders
        return KICK_OFF
    if referee.goals_only:
        return PLAY_ON

    # As in VSSReferee, crowding is a foul once the ball leaves the area, or after _CROWDING_MS.
    is_ball_in_area = _is_in_area(referee, bodies, BALL, defenders) and not is_goal
    if is_ball_in_area:
        _update_crowding_timers(referee, bodies, defenders)
    home_ms, away_ms = referee.crowded_ms[0], referee.crowded_ms[1]
    if max(home_ms, away_ms) >= (_CROWDING_MS if is_ball_in_area else 1):
        offenders = 1 - defenders if home_ms == away_ms else int(away_ms > home_ms)
        return _award_area_foul(referee, offenders, defenders)

    speed_m2_s2 = ball.vx_m_s * ball.vx_m_s + ball.vy_m_s * ball.vy_m_s
    is_slow = speed_m2_s2 <= referee.stall_m_s * referee.stall_m_s
    # A free ball would not move a ball that is already at the centre.
    is_at_centre = referee.centre_free_balls == 1 and ball.x_m == 0 and ball.y_m == 0
    referee.stalled_ms = referee.stalled_ms + TICK_MS if is_slow and not is_at_centre else 0
    referee.goalless_ms += TICK_MS
    has_timed_out = 0 < referee.goalless_limit_ms <= referee.goalless_ms
    if referee.stalled_ms < referee.stall_limit_ms and not has_timed_out:
        return PLAY_ON
    if is_ball_in_area:
        is_contested = _is_team_near_ball(bodies, 0) and _is_team_near_ball(bodies, 1)
        return _award_area_foul(referee, 1 - defenders if is_contested else defenders, defenders)
    return FREE_BALL


def set_pending_restart(referee: Referee, bodies: Bodies, restart_type: int) -> None:
    """Set `referee.restart` to `restart_type` at the ball's position, and reset the timers."""
    restart = referee.restart
    restart.restart_type = restart_type
    restart.taker_direction = get_attack_direction(referee, referee.taker)
    restart.end = 1 if bodies.slots[BALL].x_m >= 0 else -1
    restart.flank = 1 if bodies.slots[BALL].y_m >= 0 else -1
    referee.stalled_ms = referee.goalless_ms = 0
    referee.crowded_ms[0] = referee.crowded_ms[1] = 0


def check_rules(referee: Referee, bodies: Bodies) -> int:
    """Update `referee` for one tick. Return the restart type, where KICK_OFF means a goal."""
    restart_type = _evaluate_rules(referee, bodies)
    if restart_type != PLAY_ON:
        set_pending_restart(referee, bodies, restart_type)
    return restart_type
