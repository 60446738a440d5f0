"""`fieldside benchmark`."""

import importlib

import click

_MODULES = {
    "speed": "performance.simulator_speed",
    "scaling": "performance.parallel_scaling",
    "interfaces": "performance.command_costs",
    "firmware": "performance.firmware_tick",
    "live": "performance.live_latency",
    "vision": "quality.vision_accuracy",
    "champion": "quality.champion",
    "evolution": "quality.evolution",
    "learning": "quality.learning",
    "soccer": "quality.baseline_teams",
    "identify": "quality.identification",
    "penalties": "quality.penalties",
}
_PERFORMANCE_BENCHMARKS = ("speed", "scaling", "interfaces", "firmware", "live", "vision")


@click.command("benchmark")
@click.argument("name", required=False, metavar="[NAME]", type=click.Choice(list(_MODULES)))
@click.argument("subjects", nargs=-1, metavar="[PITCH or FILE]...")
def run_command(name: str | None, subjects: tuple[str, ...]) -> None:
    """Take the manual's measurements. With no NAME, all those of speed.

    \b
    speed       whole matches and environments, beside pSim and VMAS
    scaling     evolution on one core and on two
    interfaces  each command and API call, small and ten times larger
    firmware    a tick on MicroPython, beside a float version
    live        vision in to radio out, with and without pages
    vision      tags and balls in rendered images
    champion    on each PITCH: against everyone, and beside its own parts
    evolution   genetic programming beside Sarsa(lambda)
    learning    each team FILE beside the rule and the constant formations
    soccer      the lone attacker, the sparring opponents and the walls
    identify    hidden parameters recovered from noisy simulated matches
    penalties   the champion's keeper, and its taker against each team FILE
    """
    if name == "learning" and not subjects:
        raise click.UsageError("learning requires at least one team FILE")
    if subjects and name not in ("champion", "learning", "penalties"):
        raise click.UsageError(f"{name} takes no arguments")
    for benchmark_name in (name,) if name else _PERFORMANCE_BENCHMARKS:
        importlib.import_module(
            f"..benchmarks.{_MODULES[benchmark_name]}", __package__
        ).run_benchmark(*subjects)
