"""`fieldside tune`."""

from pathlib import Path

import click

from ....host.config.settings import load_settings
from ....host.teams.team import MAX_TUNED_GENERATIONS
from ....sim.evaluation.parallel import open_workers
from ....sim.training.resume import TuningRun, open_run_file
from ...terminal.progress import run_with_checkpoints
from ...terminal.tables import print_comparison
from ..options import (
    FiniteRange,
    against_option,
    config_option,
    create_from_option,
    jobs_option,
    out_option,
    pitch_option,
    scheduler_option,
    seed_option,
)


@click.command("tune")
@pitch_option
@create_from_option("champion")
@against_option
@click.option(
    "--generations",
    type=click.IntRange(1, MAX_TUNED_GENERATIONS),
    default=30,
    help="Generations to add.",
)
@click.option(
    "--population",
    type=click.IntRange(4, 512),
    help="Candidates in each generation.  [default: 96]",
)
@click.option("--spread", type=FiniteRange(0.01, 1), help="Initial step size.  [default: 0.25]")
@seed_option
@out_option
@jobs_option
@scheduler_option
@config_option
def run_command(
    *,
    pitch: str | None,
    source: str | None,
    against: tuple[str, ...],
    generations: int,
    population: int | None,
    spread: float | None,
    seed: int | None,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    config: Path | None,
) -> None:
    """Search for better gains by CMA-ES in the simulator."""
    settings = load_settings(config)
    with (
        open_run_file(out, "tune", settings, pitch, source, "champion") as (store, team),
        open_workers(jobs, scheduler) as workers,
    ):
        stored_setup = store.existing_team.setup if store.existing_team else None
        run = TuningRun(team, generations, against, population, spread, seed, stored_setup)
        if completed_count := len(run.tuner.tuning.scores):
            print(f"Continuing after {completed_count} generations.")
        steps = ((1, f"score {score:+.2f}") for score in run.run_generations(workers))
        run_with_checkpoints(
            steps, "Tuning", generations, "generation", lambda: store.save(run.tuner.team)
        )
        print_comparison(team, run.tuner.team, run.opponents, 10 * generations, workers)
    print(f"\nSaved {out}")
