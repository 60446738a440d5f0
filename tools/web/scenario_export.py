"""Generates a pytest module that replays a sandbox scene."""

from collections.abc import Mapping
from textwrap import indent

from ...host.config.pitches import PITCHES
from ...host.specs import Setup
from ...sim.scene import Scene

_TEMPLATE = """\
from fieldside.host.specs import Setup
from fieldside.sim.scenario import Place, Scene, no_goal_against, play_scenario, we_score


def test_{name}():
    play_scenario(
{arguments}
    )
"""


def generate_scenario_test(
    name: str, scene: Scene, setup: Setup, keywords: Mapping[str, object], expects_goal: bool
) -> str:
    """Return the source of `test_<name>`, which passes `keywords` to `play_scenario`."""
    is_built_in = PITCHES.get(setup.pitch.name) == setup
    custom_pitch = f"Setup.model_validate({setup.model_dump(mode='json')!r})"
    lines = [
        "Scene(",
        *(f"    {field}={getattr(scene, field)!r}," for field in ("ball", "home", "away")),
        "),",
        f"pitch={repr(setup.pitch.name) if is_built_in else custom_pitch},",
        *(f"{key}={value!r}," for key, value in keywords.items()),
        "always=[no_goal_against],",
        f"eventually=[{'we_score' if expects_goal else ''}],",
    ]
    return _TEMPLATE.format(name=name, arguments=indent("\n".join(lines), " " * 8))
