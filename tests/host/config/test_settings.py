import pytest

from fieldside.host.config.settings import load_settings
from fieldside.host.errors import FieldsideError
from support.controller_harness import THESIS, VSSS

SETTINGS_TEXT = """[pitch]
name = "vsss-5v5"
length_m = 1.8
[robot]
shape = "round"
[robots.1]
left_trim = 1.08
"""


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "f.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "f.toml")

    return load_text


def test_keys_override_built_in_setup(load_text):
    setup = load_text(SETTINGS_TEXT).get_setup()
    assert (setup.pitch.length_m, setup.pitch.width_m) == (1.8, 1.8)
    assert [setup.get_robot(robot_id).left_trim for robot_id in (0, 1)] == [1, 1.08]
    assert setup.get_robot(1).shape == "round"


def test_oversized_robots_are_unplayable(load_text):
    with pytest.raises(FieldsideError, match=r"size_m = 0\.25 leave no room"):
        load_text("[robot]\nsize_m = 0.25").get_setup().check_playable()


def test_bom_line_endings_and_case_are_ignored(load_text):
    reformatted = SETTINGS_TEXT.upper().replace("\n", "\r\n\r\n")
    assert load_text(reformatted, "utf-8-sig").get_setup() == load_text(SETTINGS_TEXT).get_setup()


def test_pitch_precedence_is_flag_file_team(load_text):
    assert load_text(SETTINGS_TEXT).get_setup("VSSS-3v3", THESIS).pitch == VSSS.pitch
    assert load_text(SETTINGS_TEXT).get_setup(None, THESIS).pitch.name == "vsss-5v5"
    assert load_text("").get_setup(None, THESIS) == THESIS


def test_named_pitch_replaces_resized_pitch(load_text):
    resized = VSSS.replace_fields(
        pitch=VSSS.pitch.replace_fields(length_m=2.1, width_m=1.7),
        robot=VSSS.robot.replace_fields(top_speed_m_s=0.8),
    )
    expected = resized.replace_fields(pitch=VSSS.pitch)
    assert load_text("").get_setup("VSSS-3v3", resized) == expected
    assert load_text('[pitch]\nname = "vsss-3v3"').get_setup(None, resized) == expected
    assert load_text("").get_setup(None, resized) == resized


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[pitch]\nlenght_m = 2", "pitch: unknown key 'lenght_m'; did you mean length_m"),
        ("[pitch]\nlength_m = 1500", "pitch.length_m = 1500.*3.6; it is in metres"),
        ("[pitch]\nlength_m = 1,5", "line 2.*decimal point"),
        ("[pitch]\nlength_m = nan", "finite"),
        ("[pitch]\nlength_m = true", "length_m = True"),
        ("[pitch]\nlength_m = 2\nLENGTH_M = 3", "twice"),
        ("[pitch]\ngoal_width_m = 1.4", "less than width_m"),
        ('[pitch]\nname = "vss-3v3"', "did you mean vsss-3v3"),
        ("[pich]", "did you mean pitch"),
        ("length_m = 2", "section heading"),
        ("[robots]\nleft_trim = 1", "robots.1"),
        ("[robots.7]", "robots.7"),
        ("[learning]\ndiscount = 2", "discount = 2"),
    ],
)
def test_invalid_setting_error_names_file_and_cause(load_text, text, cause):
    with pytest.raises(FieldsideError, match=f"f.toml: .*{cause}"):
        load_text(text).get_setup()
