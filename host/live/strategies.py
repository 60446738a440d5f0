"""Starts the strategy files that `play` is given in place of teams."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace

from ..control.live_side import LiveSide
from ..errors import FieldsideError
from ..specs import Setup
from ..strategy.live import LiveStrategy
from ..strategy.process import StrategyProcess
from ..strategy.script import Script
from ..teams.loader import read_strategy_file

logger = logging.getLogger(__name__)


def split_strategy(name: str, teammates: str | None = None) -> tuple[Script | None, str]:
    """Return the strategy in `name`, if any, and the team that the robots are flashed with."""
    if file := read_strategy_file(name):
        return Script.from_source(file.code, name), teammates or file.team
    if teammates:
        raise FieldsideError(f"--teammates needs a file that defines `play`, and {name} does not")
    return None, name


def start_strategy(
    stack: ExitStack, script: Script, side: LiveSide, setup: Setup, should_stop: Callable[[], bool]
) -> LiveStrategy:
    """Start `script`'s process on `stack`, and wait for its imports. It will command `side`."""
    team = side.config.team
    assert team
    logger.info("Loading %s, with %s as its team.", script.name, side.config.name)
    side.has_strategy, side.config = True, replace(side.config, name=script.name)
    process = stack.enter_context(closing(StrategyProcess(script, tuple(team.role_codes))))
    process.wait_until_loaded(should_stop)
    return LiveStrategy(process, side, setup)
