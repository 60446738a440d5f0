import pytest

from fieldside.host.config.pitches import PITCHES
from fieldside.host.gains import GAINS, get_active_gains, scale_gain
from fieldside.host.teams.loader import resolve_team

VSSS, THESIS = PITCHES["vsss-3v3"], PITCHES["thesis-4v4"]
SOLO = VSSS.replace_fields(pitch=VSSS.pitch.replace_fields(robots_per_side=1))


def test_declared_values_are_in_range():
    for name, spec in GAINS.items():
        assert spec.minimum <= spec.default <= spec.maximum, name
        assert spec.minimum <= spec.skilled <= spec.maximum, name


@pytest.mark.parametrize(
    ("team_name", "setup", "active", "inactive"),
    [
        ("skilled", VSSS, "keeper_clearing_angle escape_mm", "clearing_angle nose_angle"),
        ("skilled", THESIS, "nose_angle tuck_range_mm", "keeper_clearing_angle escape_mm"),
        ("skilled", SOLO, "shove_wall_mm spin_ms", "keeper_clearing_angle mate_strength"),
        ("rule", VSSS, "clearing_angle turn_ms", "keeper_clearing_angle striker_switch"),
    ],
    ids=["skilled square", "skilled round kicker", "skilled solo", "thesis roles"],
)
def test_active_gains_depend_on_skills_and_setup(team_name, setup, active, inactive):
    names = set(get_active_gains(resolve_team(team_name, setup).gains, setup))
    assert names.issuperset(active.split()) and names.isdisjoint(inactive.split())


@pytest.mark.parametrize(
    ("name", "value", "setup", "expected"),
    [
        ("support_distance_mm", 274, VSSS, 150),
        (
            "contact_mm",
            800,
            VSSS.replace_fields(robot=VSSS.robot.replace_fields(size_m=0.0773)),
            600,
        ),
        ("meet_horizon_ms", 125, THESIS, 913),
        ("meet_horizon_ms", 1000, THESIS, 4000),
        ("turn_ms", 95, THESIS, 95),
    ],
)
def test_gain_scaling(name, value, setup, expected):
    assert scale_gain(name, value, setup) == expected
