"""`fieldside evolve`."""

from pathlib import Path

import click

from ....host.config.settings import Settings, load_settings
from ....host.evolution.population import (
    MAX_EVOLVED_GENERATIONS,
    MAX_POPULATION,
    Preset,
)
from ....host.evolution.program_trees import Mode, format_programs
from ....host.teams.loader import choose_setup
from ....sim.evaluation.parallel import open_workers
from ....sim.training.resume import EvolutionRun, open_run_file
from ...plots import plot_fitness
from ...terminal.progress import run_with_checkpoints
from ...terminal.tables import print_comparison
from ..options import (
    against_option,
    config_option,
    create_from_option,
    jobs_option,
    out_option,
    pitch_option,
    scheduler_option,
    seed_option,
)


@click.command("evolve")
@click.option(
    "--mode",
    type=click.Choice(["single", "team", "groups"], case_sensitive=False),
    help="One robot, a program each, or a keeper and two pairs.  [default: team]",
)
@click.option(
    "--preset",
    type=click.Choice(["ours", "paper"], case_sensitive=False),
    help="Roles and skills, or Wang and Sugisaka's actions and settings.  [default: ours]",
)
@pitch_option
@create_from_option("champion")
@against_option
@click.option(
    "--generations",
    type=click.IntRange(1, MAX_EVOLVED_GENERATIONS),
    help="Generations to add.  [default: up to the next multiple of 60, or of 2000 for paper]",
)
@click.option(
    "--population",
    type=click.IntRange(4, MAX_POPULATION),
    help="Individuals in each generation.  [default: 48, or the paper's]",
)
@seed_option
@out_option
@jobs_option
@scheduler_option
@config_option
def run_command(
    *,
    mode: Mode | None,
    preset: Preset | None,
    pitch: str | None,
    source: str | None,
    against: tuple[str, ...],
    generations: int | None,
    population: int | None,
    seed: int | None,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    config: Path | None,
) -> None:
    """Evolve the robots' programs by genetic programming in the simulator."""
    settings = load_settings(config)
    is_new_groups_run = mode == "groups" and not out.exists()
    if is_new_groups_run and choose_setup([source], Settings()).pitch.robots_per_side != 5:
        settings = settings.apply_defaults("pitch", {"name": "vsss-5v5"})
    default_source = "rule" if preset == "paper" else "champion"
    with (
        open_run_file(out, "evolve", settings, pitch, source, default_source) as (store, team),
        open_workers(jobs, scheduler) as workers,
    ):
        run = EvolutionRun(team, generations, against, mode, preset, population, seed)
        if team.evolution_state:
            print(f"Continuing {store.path} after {len(team.evolution_state.history)} generations.")
        steps = (
            (1, "best {:.2f}, mean {:.2f}".format(*state.history[-1]))
            for state in run.run_generations(workers)
        )
        run_with_checkpoints(
            steps, "Evolving", run.generations, "generation", lambda: store.save(run.team)
        )
        assert run.evolution.best
        plot_path = out.with_name(f"{out.stem}-fitness.png")
        plot_fitness(run.evolution.state, plot_path)
        print(format_programs(run.evolution.best))
        print("\nBefore is the same skills with rule-based roles.", end="")
        matches, mode = 10 * run.generations, run.evolution.best.mode
        print_comparison(run.baseline_team, run.team, run.opponents, matches, workers, mode=mode)
    print(f"\nSaved {out} and {plot_path}")
