"""Generates the pages in docs/reference from the code."""

import inspect
import json
from typing import Literal, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from fieldside.host import specs
from fieldside.host.config.boards import WiringSpec
from fieldside.host.config.pitches import PITCHES
from fieldside.host.custom_roles.limits import ARGUMENT_RANGES
from fieldside.host.evolution.program_trees import OPCODE_NAMES
from fieldside.host.gains import CONDITION_DESCRIPTIONS, GAINS
from fieldside.host.teams import team_file
from fieldside.robot import opcodes, toolkit
from fieldside.sim import api, scenario
from fieldside.tools.cli import cli

BOUND_SYMBOLS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def format_table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(str(cell).replace("|", "\\|").split()) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def format_value(value):
    if value in (None, PydanticUndefined, ()):
        return ""
    return f"`{json.dumps(value, default=str)}`"


def format_limits(field):
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    return ", ".join(
        f"{symbol} {getattr(constraint, name)}"
        for constraint in field.metadata
        for name, symbol in BOUND_SYMBOLS.items()
        if hasattr(constraint, name)
    )


def format_model(model, instances=None):
    """`instances` gives a column of values for each of its names, in place of the defaults."""
    rows = []
    for key, field in model.model_fields.items():
        values = (
            [getattr(item, key) for item in instances.values()] if instances else [field.default]
        )
        rows.append(
            [f"`{key}`", *map(format_value, values), format_limits(field), field.description]
        )
    return format_table(["Key", *(instances or ["Default"]), "Limits", "Meaning"], rows)


def format_functions(module, names):
    for name in names:
        function = getattr(module, name)
        if inspect.isfunction(function):
            signature = inspect.signature(function)
            parameters = [
                parameter.replace(annotation=parameter.empty)
                for parameter in signature.parameters.values()
            ]
            signature = signature.replace(parameters=parameters, return_annotation=signature.empty)
            assert function.__doc__, f"{name} has no docstring"
            yield from (f"### `{name}`", f"`{name}{signature}`", inspect.getdoc(function))
            if ranges := module is toolkit and ARGUMENT_RANGES.get(name):
                limits = (f"`{key}` {low} to {high}" for key, (low, high) in ranges.items())
                yield f"Limits: {'; '.join(limits)}."


def generate_commands():
    yield "# Commands"
    yield inspect.getdoc(cli.callback).partition("\n\n")[2]
    yield format_table(
        ["Exit code", "Meaning"],
        [(0, "Success"), (1, "An error, named in one line"), (2, "Invalid usage"), (130, "Ctrl-C")],
    )
    for name in cli.list_commands(None):
        command = cli.get_command(None, name)
        command._help_option = None  # click caches it from the first context of any earlier test
        context = click.Context(
            command, info_name=f"fieldside {name}", terminal_width=100, **cli.context_settings
        )
        yield from (f"## `{name}`", f"```text\n{command.get_help(context)}\n```")


def generate_settings():
    yield "# Settings reference"
    yield "[Settings](../settings.md) explains how the file is applied."
    for section, model in (
        ("pitch", specs.PitchSpec),
        ("ball", specs.BallSpec),
        ("robot", specs.RobotSpec),
    ):
        yield f"## `[{section}]`"
        yield format_model(model, {f"`{key}`": getattr(PITCHES[key], section) for key in PITCHES})
    yield "`[robots.0]` to `[robots.4]` take the same keys as `[robot]`, for one robot."
    for section, model in {
        "link": specs.LinkSpec,
        "learning": specs.LearningSpec,
        "board": WiringSpec,
        "radio": specs.RadioSpec,
        "match": specs.MatchSpec,
        "camera": specs.CameraSpec,
    }.items():
        yield from (f"## `[{section}]`", format_model(model))


def generate_gains():
    yield "# Gains"
    yield (
        "Strengths, ratios and shares are in 1024ths, and angles in 4096ths of a turn. Lengths\n"
        "are for the thesis's pitch and robots, and horizons for VSSS's; the host scales them.\n"
        "`tune` and the sandbox offer a gain when all its conditions hold."
    )
    rows = [
        (
            f"`{name}`",
            gain.default,
            f"{gain.minimum} to {gain.maximum}",
            "" if gain.scaling == "none" else gain.scaling,
            "; ".join(
                text for bit, text in CONDITION_DESCRIPTIONS.items() if gain.conditions & bit
            ),
            gain.description,
        )
        for name, gain in GAINS.items()
    ]
    yield format_table(["Gain", "Default", "Range", "Scales with", "Conditions", "Meaning"], rows)


def generate_toolkit():
    yield "# Toolkit"
    yield "What [a role](../own-roles.md) may import from `fieldside.robot.toolkit`."
    yield "## Constants"
    constants = [
        (f"`{name}`", getattr(toolkit, name)) for name in toolkit.__all__ if name.isupper()
    ]
    yield format_table(["Name", "Value"], constants)
    yield "`Chassis`, `Playbook`, `Player` and `World` may be imported for annotations."
    yield "## Functions"
    yield from format_functions(toolkit, toolkit.__all__)


def generate_python():
    yield from ("# Python calls", "## `fieldside.sim.api`")
    yield from format_functions(api, api.__all__)
    yield "## `fieldside.sim.scenario`"
    yield from format_functions(scenario, scenario.__all__)


def find_models(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from find_models(argument)


def format_document(model, path, visited):
    visited.add(model)
    yield from (f"## `{path}`" if path else "## Top level", format_model(model))
    for key, field in model.model_fields.items():
        for child in find_models(field.annotation):
            if child not in visited:
                yield from format_document(child, f"{path}.{key}".lstrip("."), visited)


def generate_team_file():
    yield "# Team file"
    yield (
        f"Format {team_file.VERSION}. `setup` and `learner.settings` hold the keys of the\n"
        "[settings](settings.md), and `gains` those of the [gains](gains.md)."
    )
    yield from format_document(team_file._Document, "", {specs.Setup, specs.LearningSpec})
    yield "## Opcodes"
    yield "A program is a tree in prefix order. `both` runs two branches; a condition picks one."
    kinds = {0: "branch", opcodes.TURN_TO_BALL: "turn", opcodes.WAIT: "move"}
    kinds[opcodes.PLAY_ATTACKER] = "role"
    rows = [
        (code, f"`{name}`", kinds[max(first for first in kinds if first <= code)])
        for code, name in OPCODE_NAMES.items()
    ]
    yield format_table(["Code", "Name", "Kind"], rows)


GENERATORS = {
    "commands": generate_commands,
    "settings": generate_settings,
    "gains": generate_gains,
    "toolkit": generate_toolkit,
    "python": generate_python,
    "team-file": generate_team_file,
}


def generate_page(name):
    notice = "<!-- Generated from the code. See ../contributing.md. -->"
    return "\n\n".join([notice, *GENERATORS[name]()]) + "\n"
