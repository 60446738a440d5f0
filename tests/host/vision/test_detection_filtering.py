"""Which detections reach the robots: headings, substitutions and the pitch's outline."""

import math

import pytest

from fieldside.host.tracking.detections import Detection, DetectionFrame
from fieldside.host.tracking.team_view import TeamView, update_team_view
from fieldside.host.vision.vision_input import VisionInput
from fieldside.robot.world import BALL, FIRST_OPPONENT
from support.controller_harness import VSSS

FRAME_RATE_HZ = 40


class Harness:
    def __init__(self, blue_tags=(0, 1, 2), yellow_tags=None):
        self.vision = VisionInput(VSSS.pitch, (blue_tags, yellow_tags))
        self.frame_count = 0

    def send_frames(self, count, balls=(), blue=(), yellow=(), is_yellow=0):
        """Send `count` identical frames, and return one team's estimates by slot."""
        balls = [Detection(0, *position) for position in balls]
        for _ in range(count):
            self.frame_count += 1
            time_s = self.frame_count / FRAME_RATE_HZ
            self.vision.track_frame(
                DetectionFrame(balls, (blue, yellow), timestamp_s=time_s), time_s
            )
        view = TeamView()
        view.is_yellow = is_yellow
        update_team_view(view, self.vision.tracker, self.vision.clock.time_s)
        return view.objects


@pytest.mark.parametrize("heading_rad", [math.nan, math.inf])
def test_robot_without_heading_is_unknown_only_to_its_own_team(heading_rad, caplog):
    harness, robots = Harness(yellow_tags=(20, 21, 22)), [Detection(21, 0.2, 0.1, heading_rad)]
    assert not harness.send_frames(10, yellow=robots, is_yellow=1)[1].known
    assert harness.send_frames(1, yellow=robots)[FIRST_OPPONENT + 1].known
    assert ["no heading" in notice for notice in caplog.messages] == [True]


def test_heading_expires_and_recovers_on_next_measurement():
    harness = Harness()
    harness.send_frames(10, blue=[Detection(0, 0, 0, 1.0)])
    assert harness.send_frames(11, blue=[Detection(0, 0, 0)])[0].known
    assert not harness.send_frames(2, blue=[Detection(0, 0, 0)])[0].known
    robot = harness.send_frames(1, blue=[Detection(0, 0, 0, -2.0)])[0]
    assert (robot.known, robot.heading_rad, robot.spin_rad_s) == (1, -2.0, 0)


def test_relocated_robot_does_not_keep_previous_heading():
    harness = Harness()
    harness.send_frames(10, blue=[Detection(0, -0.5, 0, 1.0)])
    assert not harness.send_frames(4, blue=[Detection(0, 0.5, 0)])[0].known


def test_intermittent_headings_give_correct_spin():
    harness = Harness()
    for index in range(41):
        heading_rad = math.nan if index % 4 else 2 * index / FRAME_RATE_HZ
        robot = harness.send_frames(1, blue=[Detection(0, 0, 0, heading_rad)])[0]
    assert robot.spin_rad_s == pytest.approx(2, abs=0.1)


def test_substituted_opponents_occupy_transmitted_slots():
    harness = Harness()
    for tags in ([0, 1, 2], [0, 1, 7], [0, 8, 7], [9, 8, 7], [3, 4, 5], [0, 1, 2]):
        robots = [Detection(tag, 0.1 * tag - 0.4, 0.2, 0) for tag in tags]
        opponents = harness.send_frames(50, yellow=robots)[FIRST_OPPONENT : FIRST_OPPONENT + 3]
        actual = sorted(robot.x_m for robot in opponents if robot.known)
        assert actual == pytest.approx(sorted(robot.x_m for robot in robots))
        harness.vision.get_estimates()
        by_tag = {tag: robot.x_m for tag, robot in harness.vision.get_known_robots(1)}
        assert by_tag == pytest.approx({robot.tag: robot.x_m for robot in robots})


@pytest.mark.parametrize(
    "position", [(0.88, 0.45), (-0.8, -0.3), (0.1, 0.697), (0.9, 0.0), (0.75, -0.65)]
)
def test_objects_outside_outline_are_ignored(position):
    harness, spare = Harness(), [Detection(1, *position, 0)]
    harness.send_frames(10, balls=[(0, 0), position])
    estimates = harness.send_frames(120, balls=[position], blue=spare, yellow=spare)
    assert not any(estimate.known for estimate in estimates)
    ball = harness.send_frames(3, balls=[position, (0.1, 0)])[BALL]
    assert (ball.known, ball.x_m) == (1, 0.1)


@pytest.mark.parametrize("position", [(0.83, 0.17), (-0.72, 0.57), (0, -0.66)])
def test_ball_in_goal_or_at_wall_is_tracked(position):
    assert Harness().send_frames(1, balls=[position])[BALL].known


def test_tracked_ball_is_followed_through_calibration_error():
    harness = Harness()
    for y_mm in range(600, 700, 10):
        harness.send_frames(1, balls=[(0, y_mm / 1000)])
    assert harness.send_frames(40, balls=[(0, 0.69)])[BALL].known


def test_stationary_match_ball_regains_track_from_false_positive():
    harness, match_ball, false_positive = Harness(), (0, 0), (0.8, 0.1)
    harness.send_frames(10, balls=[match_ball, false_positive])
    harness.send_frames(120, balls=[false_positive])
    for count in (3, 120):
        ball = harness.send_frames(count, balls=[false_positive, match_ball])[BALL]
        assert (ball.known, ball.x_m) == (1, 0)
