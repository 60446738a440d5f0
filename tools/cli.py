"""The command line. A command is imported only when it runs, so that `--help` is fast."""

import codecs
import importlib
import io
import os
import sys

import click

from ..host.errors import FieldsideError, replace_unprintable

# By name: the module under tools/commands, and the first line of its help.
COMMANDS = {
    "train": ("simulation.train", "Learn role assignment by Sarsa(lambda), or a network by PPO."),
    "tune": ("simulation.tune", "Search for better gains by CMA-ES in the simulator."),
    "evolve": (
        "simulation.evolve",
        "Evolve the robots' programs by genetic programming in the simulator.",
    ),
    "import": (
        "simulation.import_model",
        "Quantise a policy in ONNX, and write a team whose robots all play it.",
    ),
    "match": (
        "simulation.match",
        "Play HOME against AWAY in the simulator, changing ends each match.",
    ),
    "flash": (
        "hardware.flash",
        "Put the controller on the MicroPython board at PORT, which may be `auto`.",
    ),
    "drive": (
        "hardware.drive",
        "Drive one robot from the keyboard or a gamepad, or test its wiring, with no camera.",
    ),
    "track": ("hardware.track", "Print the tracker's estimates for SOURCE."),
    "play": (
        "hardware.play",
        "Play TEAM (by default champion) live, with real robots or in a league's simulator.",
    ),
    "serve": (
        "simulation.serve",
        "Replace FIRASim and VSSReferee, or a camera and radio robots, with the simulator.",
    ),
    "replay": (
        "replay",
        "Show a recording on a page, draw it, or check it against the controller.",
    ),
    "view": (
        "simulation.view",
        "Open a sandbox for TEAM: drag a scene, change gains, see the fields, and run it.",
    ),
    "markers": (
        "hardware.markers",
        "Write the tags for the robots and the pitch's corners, true to scale.",
    ),
    "doctor": ("hardware.doctor", "Check a real set-up step by step, and print what to change."),
    "identify": (
        "simulation.identify",
        "Fit the simulator's robots, ball and link to recordings or league logs.",
    ),
    "reproduce": (
        "simulation.reproduce",
        "Run the experiments of the thesis's section 4.3, as printed and repaired.",
    ),
    "benchmark": ("benchmark", "Take the manual's measurements. With no NAME, all those of speed."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the command names in their documented order."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return a command."""
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f".commands.{COMMANDS[cmd_name][0]}", __package__)
        command: click.Command = module.run_command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the summaries without importing the commands."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(
    cls=_LazyGroup, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="fieldside")
def cli() -> None:
    """Robot soccer: the code that trains is the code that is flashed.

    A TEAM is a team file, a .py file of your own roles or strategy, or one of champion, skilled,
    rule, bidding, fixed, random, idle, chasers, keeperless, positional and univector.
    """


def _escape_unencodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].replace("±", "+/-")
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _configure_output_streams() -> None:
    """Print a character that the locale cannot encode in ASCII, where Python would raise."""
    codecs.register_error("fieldside-escape", _escape_unencodable)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="fieldside-escape")


def main() -> None:
    """Run a command, and report any expected error as one line on standard error."""
    _configure_output_streams()
    try:
        cli(prog_name="fieldside", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message())
    except click.ClickException as error:
        _exit_with_error(error.format_message(), error.exit_code)
    except click.Abort:
        _exit_with_error("interrupted", 130)
    except BrokenPipeError:  # such as into `head`
        os._exit(0)
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except FieldsideError as error:
        _exit_with_error(str(error), 1)


def _exit_with_error(message: str, exit_code: int) -> None:
    print(f"fieldside: {replace_unprintable(message)}", file=sys.stderr)
    sys.exit(exit_code)


if __name__ == "__main__":
    main()
