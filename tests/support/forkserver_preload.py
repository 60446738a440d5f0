"""The slow imports and compilation that the fork server does once for all commands."""

from fieldside.sim.match.engines import FASTEST_ENGINE, load_engine
from fieldside.tools import cli
from fieldside.tools.commands import replay
from fieldside.tools.commands.hardware import doctor, flash, track
from fieldside.tools.commands.simulation import evolve, match, train, tune

__all__ = ["cli", "doctor", "evolve", "flash", "match", "replay", "track", "train", "tune"]

load_engine(FASTEST_ENGINE)
