"""The sandbox view: edits, simulates and saves a scene, a team's gains and placements."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....host.config.settings import DEFAULT_PATH
from ....host.errors import FieldsideError
from ....host.gains import get_active_gains, get_gain_range, validate_gains
from ....host.geometry import Place
from ....host.placements import RESTART_TYPES
from ....host.recording.world_snapshot import ObjectSnapshot, WorldSnapshot, get_robots
from ....host.specs import Setup
from ....host.teams.team import Team
from ....host.teams.team_file import read_team_file, serialise_team
from ....host.teams.team_store import open_store
from ....robot.world import MAX_ROBOTS
from ....sim.match.match import Match, has_goal, run_match
from ....sim.match.match_factory import MatchFactory, SideOptions
from ....sim.match.recording import capture_world_snapshot
from ....sim.match.team_resolver import Contender
from ....sim.scene import Scene
from ..backend import Backend, build_hello_message
from ..placement_editor import PlacementEditor
from ..scenario_export import generate_scenario_test

_SIMULATION_S = 8
_MAX_COORDINATE_M = 2
_MAX_HEADING_RAD = 100


def _parse_pose(snapshot: ObjectSnapshot) -> Place:
    values = snapshot["x_m"], snapshot["y_m"], snapshot.get("heading_rad", 0)
    pose = Place(*(round(float(value), 3) for value in values))
    limits = _MAX_COORDINATE_M, _MAX_COORDINATE_M, _MAX_HEADING_RAD
    for name, value, limit in zip(Place._fields, pose, limits, strict=True):
        if not abs(value) <= limit:
            raise FieldsideError(f"{name} must be from -{limit} to {limit}, got {value}")
    return pose


def _parse_scene(world: WorldSnapshot) -> Scene:
    home, away = (tuple(map(_parse_pose, get_robots(world, colour))) for colour in range(2))
    if (robot_count := max(len(home), len(away))) > MAX_ROBOTS:
        raise FieldsideError(f"a side must have at most {MAX_ROBOTS} robots, got {robot_count}")
    if not world["ball"]:
        raise FieldsideError("the scene must have a ball")
    return Scene(_parse_pose(world["ball"]), home, away)


def _parse_file_stem(payload: Any, suffix: str) -> str:
    name = str(payload["name"]).strip().removesuffix(suffix)
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise FieldsideError(
            f"the name must have only letters, digits, - and _, with no directory, got {name!r}"
        )
    return name


class SandboxView(Backend):
    """Serves the sandbox for `team` against `opponent`. `names` are their names or paths."""

    def __init__(
        self,
        names: tuple[str, str],
        team: Team,
        opponent: Contender,
        settings_path: Path = DEFAULT_PATH,
    ) -> None:
        teams = [team, opponent if isinstance(opponent, Team) else None]
        super().__init__(team.setup, teams)
        self._names, self._team, self._opponent = names, team, opponent
        self._placements = PlacementEditor(team.setup, settings_path)
        # The files that it may overwrite, with the team that each must still hold.
        source = Path(names[0])
        self._writable_files = (
            {source.resolve(): serialise_team(read_team_file(source))} if source.is_file() else {}
        )
        # A saved test loads the source, so it sets each gain that differs from any version.
        self._source_path, self._source_gains = source.resolve(), [team.gains]
        initial_match = Match(MatchFactory(team.setup, team, opponent), 0)
        initial_match.run_ticks(1)
        gain_names = dict.fromkeys(
            ["ball_strength", "ball_width_mm", *get_active_gains(team.gains, team.setup)]
        )
        self.latest_messages["hello"] = build_hello_message("sandbox", team.setup, names, teams) | {
            "world": capture_world_snapshot(
                initial_match.state, initial_match.factory.side_configs
            ),
            "gains": [[name, team.gains[name], *get_gain_range(name)] for name in gain_names],
            "restarts": list(RESTART_TYPES),
            "file": source.stem if self._writable_files else "my-team",
        }

    def _apply_edits(self, payload: Any) -> Team:
        try:
            return replace(self._team, gains=validate_gains(self._team.gains | payload["gains"]))
        except ValueError as error:
            raise FieldsideError(str(error)) from None

    def get_team(self, payload: Any) -> tuple[Team | None, Setup]:
        """Return the opponent, or the team with the page's edited gains."""
        return self.teams[1] if payload["colour"] else self._apply_edits(payload), self.setup

    def _simulate_scene(self, payload: Any) -> tuple[Scene, list[dict[str, Any]], tuple[int, int]]:
        scene = _parse_scene(payload["world"])
        home = SideOptions(self._apply_edits(payload), len(scene.home))
        away = SideOptions(self._opponent, len(scene.away))
        match = Match(MatchFactory(self.setup, home, away, _SIMULATION_S), 0, scene=scene)
        worlds: list[Any] = []

        def capture_world(_: Match) -> None:
            # After a goal the bodies are at the kick-off, which is no part of the scene.
            if not (has_goal(match) or match.is_over) and (match.played_s or not worlds):
                world = capture_world_snapshot(match.state, match.factory.side_configs)
                worlds.append(world | {"time_s": match.played_s})

        capture_world(match)
        run_match(match, capture_world, until=has_goal)
        score = dict(zip(("goals_blue", "goals_yellow"), match.goals, strict=True))
        return scene, [*worlds, worlds[-1] | score], match.goals

    def _save_team(self, payload: Any) -> str:
        path, team = Path(f"{_parse_file_stem(payload, '.json')}.json"), self._apply_edits(payload)
        with open_store(path) as store:
            if store.existing_team and serialise_team(
                store.existing_team
            ) != self._writable_files.get(path.resolve()):
                raise FieldsideError(f"{path} contains another team; choose another name")
            store.save(team)
        self._writable_files[path.resolve()] = serialise_team(team)
        if path.resolve() == self._source_path:
            self._source_gains.append(team.gains)
        # A page sends only the gains that it changed, so later edits must start from this team.
        self._team = team
        self.latest_messages["saved"] = {"gains": dict(team.gains), "file": path.stem}
        return f"Saved {path}"

    def _save_scene(self, payload: Any) -> str:
        name = _parse_file_stem(payload, ".py").removeprefix("test_").replace("-", "_")
        scene, _, (scored, conceded) = self._simulate_scene(payload)
        gains = self._apply_edits(payload).gains
        keywords = {
            "team": self._names[0],
            "gains": {
                key: value
                for key, value in gains.items()
                if any(value != source_gains[key] for source_gains in self._source_gains)
            },
            "opponents": self._names[1],
            "within_s": _SIMULATION_S,
        }
        path = Path(f"test_{name}.py")
        if path.exists():
            raise FieldsideError(f"{path} exists; choose another name")
        text = generate_scenario_test(name, scene, self.setup, keywords, expects_goal=scored > 0)
        path.write_text(text, encoding="utf-8")
        return f"Saved {path}" + (
            ". The test fails for now, because the team concedes." if conceded else ""
        )

    def handle_request(self, name: str, payload: Any) -> Any:
        """Respond to "run" with the simulated worlds, and to a save with a notice."""
        if name == "run":
            return self._simulate_scene(payload)[1]
        if name == "save_team":
            return self._save_team(payload)
        if name == "save_scene":
            return self._save_scene(payload)
        if name == "placement":
            return self._placements.load_placement(payload, self._team.gains)
        if name == "check_placement":
            return self._placements.find_violation(payload)
        if name == "save_placement":
            return self._placements.save_placement(payload)
        return super().handle_request(name, payload)
