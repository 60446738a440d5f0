import numpy as np
import pytest

from fieldside.host.tracking.team_view import TeamView, update_team_view
from fieldside.host.tracking.tracker import DetectionBuffer, Tracker, add_detection, update_tracks
from fieldside.robot.world import BALL, FIRST_OPPONENT

FRAME_PERIOD_S = 1 / 40


def get_estimates(tracker, time_s, is_yellow=0, direction=1):
    view = TeamView()
    view.is_yellow, view.direction = is_yellow, direction
    update_team_view(view, tracker, time_s)
    return view.objects


def feed_frame(tracker, time_s, *detections):
    buffer = DetectionBuffer()
    buffer.time_s = time_s
    for detection in detections:
        add_detection(buffer, *detection)
    update_tracks(tracker, buffer)


def track_positions(positions_m, slot=BALL):
    tracker = Tracker()
    for frame, (x_m, y_m) in enumerate(positions_m):
        feed_frame(tracker, frame * FRAME_PERIOD_S, (slot, x_m, y_m, 0.5))
    return tracker, (len(positions_m) - 1) * FRAME_PERIOD_S


def test_filter_reduces_position_and_velocity_noise():
    times = np.arange(400) * FRAME_PERIOD_S
    expected = 0.3 * times
    raw = expected + np.random.default_rng(0).normal(0, 0.002, 400)
    tracker, estimates = Tracker(), []
    for time_s, x_m in zip(times, raw, strict=True):
        feed_frame(tracker, time_s, (BALL, x_m, 0, 0))
        ball = get_estimates(tracker, time_s)[BALL]
        estimates.append((ball.x_m, ball.vx_m_s))
    positions, speeds = np.array(estimates)[20:].T
    assert np.std(positions - expected[20:]) < np.std(raw - expected)
    assert np.std(speeds) < np.std(np.diff(raw) / FRAME_PERIOD_S) / 2


def test_track_coasts_for_300_ms_then_becomes_unknown():
    tracker, last_s = track_positions([(0.01 * frame, 0) for frame in range(21)])
    assert get_estimates(tracker, last_s + 0.29)[BALL].x_m == pytest.approx(
        0.2 + 0.4 * 0.29, abs=0.002
    )
    assert not get_estimates(tracker, last_s + 0.31)[BALL].known


def test_velocity_follows_bounce_within_two_frames():
    tracker, last_s = track_positions([(0.5 - 0.025 * abs(frame - 20), 0) for frame in range(23)])
    assert get_estimates(tracker, last_s)[BALL].vx_m_s == pytest.approx(-1, abs=0.15)


@pytest.mark.parametrize(("jump_frame_count", "expected_m"), [(1, 0), (2, 0), (3, 1)])
def test_position_jump_needs_three_detections(jump_frame_count, expected_m):
    tracker, last_s = track_positions([(0, 0)] * 10 + [(1, 0)] * jump_frame_count)
    ball = get_estimates(tracker, last_s)[BALL]
    assert (ball.x_m, ball.vx_m_s) == (expected_m, 0)


def test_team_view_swaps_colours_and_mirrors_direction():
    tracker, last_s = track_positions([(0.5, 0.2)] * 5, slot=FIRST_OPPONENT + 2)
    robot = get_estimates(tracker, last_s, is_yellow=1, direction=-1)[2]
    assert (robot.known, robot.x_m, robot.y_m, robot.heading_rad) == (1, -0.5, -0.2, 0.5 + np.pi)


def track_ball_candidates(frames, robots=()):
    """Return the ball's estimated x after each frame, which lists every candidate's x."""
    tracker, estimates_m = Tracker(), []
    for index, xs_m in enumerate(frames):
        feed_frame(tracker, index * FRAME_PERIOD_S, *robots, *((BALL, x_m, 0, 0) for x_m in xs_m))
        ball = get_estimates(tracker, index * FRAME_PERIOD_S)[BALL]
        estimates_m.append(round(ball.x_m, 2) if ball.known else None)
    return estimates_m


def test_false_positive_is_ignored_during_ball_occlusion():
    estimates_m = track_ball_candidates([[0]] * 3 + [[0.4, 0]] * 10 + [[0.4]] * 40 + [[0.4, 0]] * 5)
    assert set(estimates_m) == {0, None}
    assert estimates_m[-1] == 0


def test_relocated_ball_is_tracked_despite_false_positive():
    assert track_ball_candidates([[0]] * 3 + [[0.4, 0]] * 10 + [[0.4, -0.5]] * 4)[-1] == -0.5


def test_track_switches_from_false_positive_to_moving_ball():
    assert track_ball_candidates([[0.6, -0.5 + 0.02 * index] for index in range(25)])[-1] == -0.02


def test_ball_detection_inside_robot_is_ignored():
    assert set(track_ball_candidates([[0]] * 3 + [[0.1]] * 100, robots=[(0, 0.11, 0, 0)])) == {
        0,
        None,
    }


def test_missing_heading_keeps_previous_estimate():
    tracker, last_s = track_positions([(0, 0)] * 5, slot=1)
    feed_frame(tracker, last_s + FRAME_PERIOD_S, (1, 0, 0, np.nan))
    assert get_estimates(tracker, last_s + FRAME_PERIOD_S)[1].heading_rad == 0.5
