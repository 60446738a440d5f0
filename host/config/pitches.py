"""The built-in pitches, each with its default ball and robots."""

from ..errors import FieldsideError, suggest_choice
from ..specs import BallSpec, LinkSpec, PitchSpec, RobotSpec, Setup

DEFAULT_PITCH = "vsss-3v3"

_VSSS_3V3 = Setup(
    pitch=PitchSpec(
        name="vsss-3v3",
        robots_per_side=3,
        length_m=1.5,
        width_m=1.3,
        goal_width_m=0.4,
        goal_depth_m=0.1,
        area_width_m=0.7,
        area_depth_m=0.15,
        corner_m=0.07,
        rules="vsss",
    ),
    ball=BallSpec(diameter_m=0.0427, mass_kg=0.046, slowing_m_s2=0.15),
    robot=RobotSpec(shape="square", size_m=0.075, mass_kg=0.2, track_m=0.065, top_speed_m_s=1.2),
)
_VSSS_5V5 = _VSSS_3V3.replace_fields(
    pitch=_VSSS_3V3.pitch.replace_fields(
        name="vsss-5v5",
        robots_per_side=5,
        length_m=2.2,
        width_m=1.8,
        goal_depth_m=0.15,
        area_width_m=0.5,
    )
)
_THESIS_4V4 = Setup(
    pitch=PitchSpec(
        name="thesis-4v4",
        robots_per_side=4,
        length_m=2.74,
        width_m=1.525,
        goal_width_m=0.5,
        goal_depth_m=0.1,
        area_width_m=0,
        area_depth_m=0,
        corner_m=0.06,
        rules="thesis",
    ),
    ball=BallSpec(diameter_m=0.04, mass_kg=0.046, slowing_m_s2=0.1),
    # This track turns 0.3 m/s at the wheels into one revolution a second.
    robot=RobotSpec(
        shape="round", size_m=0.12, mass_kg=0.5, track_m=0.0955, top_speed_m_s=0.3, kick_m_s=0.5
    ),
)

_PERFECT_LINK = LinkSpec(
    latency_ms=0, loss=0, position_noise_m=0, heading_noise_rad=0, missed_detections=0
)
FIRASIM_3V3 = Setup(
    pitch=_VSSS_3V3.pitch.replace_fields(name="firasim-3v3", corner_m=0.082),
    ball=BallSpec(
        diameter_m=0.043,
        mass_kg=0.043,
        slowing_m_s2=0.076,
        sliding_m_s2=9.8,
        wall_restitution=0.5,
        robot_restitution=0.2,
        wall_friction=0.45,
        robot_friction=0.24,
    ),
    robot=RobotSpec(
        shape="square",
        size_m=0.075,
        mass_kg=1.4,
        track_m=0.08,
        top_speed_m_s=1.4,
        motor_lag_s=0,
        dead_time_s=0.016,
        grip=0.72,
        dead_band=0,
        max_acceleration_m_s2=1.27,
        inertia_kg_m2=0.0014,
        body_friction=0.2,
    ),
    link=_PERFECT_LINK.replace_fields(frame_rate_hz=62.5),
)
_TEAMBOTS_4V4 = Setup(
    pitch=_THESIS_4V4.pitch.replace_fields(name="teambots-4v4", rules="teambots"),
    ball=_THESIS_4V4.ball.replace_fields(
        wall_restitution=1, wall_friction=0, contact="kinematic", deflection_rad=0.1
    ),
    robot=_THESIS_4V4.robot.replace_fields(
        motor_lag_s=0,
        slew_m_s2=50,
        dead_band=0,
        kick_reach_m=0.02,
        can_reverse=False,
        kinematics="unicycle",
        stops_on_contact=True,
    ),
    link=_PERFECT_LINK.replace_fields(frame_rate_hz=20),
)
_TEAMBOTS_5V5 = _TEAMBOTS_4V4.replace_fields(
    pitch=_TEAMBOTS_4V4.pitch.replace_fields(name="teambots-5v5", robots_per_side=5)
)

PITCHES = {
    setup.pitch.name: setup
    for setup in (_VSSS_3V3, _VSSS_5V5, _THESIS_4V4, FIRASIM_3V3, _TEAMBOTS_4V4, _TEAMBOTS_5V5)
}


def get_built_in_setup(name: str) -> Setup:
    """Return the set-up of the pitch called `name`, or raise FieldsideError."""
    if name.lower() not in PITCHES:
        raise FieldsideError(f"unknown pitch {name!r}; {suggest_choice(name, PITCHES)}")
    return PITCHES[name.lower()]
