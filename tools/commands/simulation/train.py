"""`fieldside train`."""

from contextlib import nullcontext
from pathlib import Path
from typing import get_args

import click

from ....host.config.settings import load_settings
from ....host.teams.team import StateKind
from ....sim.evaluation.parallel import open_workers
from ....sim.training.resume import open_run_file
from ....sim.training.training_run import (
    MAX_MINUTES,
    MAX_UPDATES,
    Method,
    TrainingOptions,
    TrainingRun,
    choose_method,
)
from ...plots import plot_learning_curve
from ...terminal.progress import run_with_checkpoints
from ...terminal.tables import print_comparison
from ...web.publisher import open_publisher
from ...web.views.training_view import show_training
from ..options import (
    MAX_MATCHES,
    FiniteRange,
    add_view_options,
    against_option,
    config_option,
    create_from_option,
    jobs_option,
    out_option,
    pitch_option,
    scheduler_option,
    seed_option,
)

_CHECKPOINT_INTERVAL_S = 5


@click.command("train")
@click.option(
    "--method",
    type=click.Choice(get_args(Method), case_sensitive=False),
    help="ppo trains a network, and the others assign roles.  [default: sarsa, or the team file's]",
)
@pitch_option
@create_from_option("rule or, for ppo, champion")
@against_option
@click.option(
    "--matches",
    type=click.IntRange(1, MAX_MATCHES),
    help="Matches to add.  [default: 7500 or, for five robots, 6000, at 60 s]",
)
@click.option("--updates", type=click.IntRange(1, MAX_UPDATES), help="Updates of ppo to add.")
@click.option(
    "--minutes",
    type=FiniteRange(0, MAX_MINUTES, min_open=True),
    help="Train for this long.  [default: 20 for ppo]",
)
@seed_option
@out_option
@click.option(
    "--state",
    type=click.Choice(["compact", "thesis"], case_sensitive=False),
    help="The features that roles are chosen from.  [default: compact]",
)
@click.option(
    "--seconds", type=FiniteRange(1, 86400), help="Playing time of a match.  [default: 60]"
)
@jobs_option
@scheduler_option
@add_view_options
@config_option
def run_command(
    *,
    method: Method | None,
    pitch: str | None,
    source: str | None,
    against: tuple[str, ...],
    matches: int | None,
    updates: int | None,
    minutes: float | None,
    seed: int | None,
    out: Path,
    state: StateKind | None,
    seconds: float | None,
    jobs: int | None,
    scheduler: str | None,
    view: bool,
    view_at: str | None,
    config: Path | None,
) -> None:
    """Learn role assignment by Sarsa(lambda), or a network by PPO."""
    settings = load_settings(config)
    default_source = "champion" if method == "ppo" else "rule"
    with open_run_file(out, "train", settings, pitch, source, default_source) as (store, team):
        method = choose_method(method, store.existing_team)
        options = TrainingOptions(
            method, against, seed, matches, updates, minutes, seconds, state, scheduler
        )
        run = TrainingRun(team, settings, options, source or default_source)
        if store.existing_team and run.first_match:
            print(f"Continuing {out} after {run.first_match} matches.")
        with open_workers(jobs, scheduler) as workers:
            with (
                open_publisher(view, view_at) as publisher,
                show_training(publisher, run) if publisher else nullcontext(),
            ):
                run_with_checkpoints(
                    run.run_steps(workers),
                    "Training",
                    run.total,
                    run.unit,
                    lambda: store.save(run.trainer.team),
                    _CHECKPOINT_INTERVAL_S,
                )
            plot_path = out.with_name(f"{out.stem}-curve.png")
            plot_learning_curve(run.results, list(run.opponents), run.first_match, plot_path)
            before, after = (
                side.strip_training_state() for side in (run.initial_team, run.trainer.team)
            )
            match_count = max(len(run.results) // 10, 10)
            print_comparison(before, after, run.opponents, match_count, workers, run.match_s)
    print(f"\nSaved {out} and {plot_path}")
