"""The help text, from which the command and settings references are generated."""

import click
import pytest

from fieldside.host import specs
from fieldside.host.config.boards import WiringSpec
from fieldside.tools.cli import COMMANDS, cli

MODELS = [value for value in vars(specs).values() if specs.Spec in getattr(value, "__bases__", ())]


@pytest.mark.parametrize("name", COMMANDS)
def test_summary_matches_command_docstring(name):
    assert COMMANDS[name][1] == cli.get_command(None, name).help.splitlines()[0]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_help(name):
    parameters = cli.get_command(None, name).params
    options = [option for option in parameters if isinstance(option, click.Option)]
    assert [option.name for option in options if not (option.help or "").split("[")[0]] == []


@pytest.mark.parametrize("model", [*MODELS, WiringSpec])
def test_every_setting_has_description(model):
    assert [name for name, field in model.model_fields.items() if not field.description] == []
