"""Plots of training, evolution and identification."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..host.evolution.population import EvolutionState
from ..sim.evaluation.confidence import compute_confidence_interval
from ..sim.identification.prediction import HORIZON_S, Prediction
from ..sim.training.sarsa_trainer import TrainingResult

_MAX_PATHS = 40
_MAX_POINTS = 12
_MIN_MATCHES_PER_POINT = 5


def plot_learning_curve(
    results: Sequence[TrainingResult], opponents: Sequence[str], first_match: int, path: Path
) -> None:
    """Save a plot of the goal difference against each opponent, from match `first_match` on."""
    outcomes = np.array([(opponent, scored - conceded) for opponent, (scored, conceded) in results])
    with style.context(["tableau-colorblind10", {"text.parse_math": False}]):
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes = figure.subplots()
        for opponent, name in enumerate(opponents):
            match_indices = np.flatnonzero(outcomes[:, 0] == opponent)
            if not match_indices.size:
                continue
            point_count = min(max(match_indices.size // _MIN_MATCHES_PER_POINT, 1), _MAX_POINTS)
            bins = np.array_split(match_indices, point_count)
            bin_centres = [first_match + indices.mean() for indices in bins]
            means, margins = np.array(
                [compute_confidence_interval(outcomes[indices, 1]) for indices in bins]
            ).T
            marker = "os^Dv"[opponent % 5]
            (line,) = axes.plot(bin_centres, means, marker=marker, label=f"against {name}")
            if np.isfinite(margins).all():
                colour = line.get_color()
                axes.fill_between(
                    bin_centres, means - margins, means + margins, fc=colour, alpha=0.15
                )
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set(xlabel="training matches", ylabel="goal difference a match (95% interval)")
        axes.set_title("Results while learning, exploration included")
        axes.legend(frameon=False)
        figure.savefig(path, dpi=120)


def plot_fitness(state: EvolutionState, path: Path) -> None:
    """Save a plot of each generation's fitness and mean program size."""
    best, mean, node_counts = np.array(state.history).T
    generations = np.arange(1, len(best) + 1)
    with style.context("tableau-colorblind10"):
        figure = Figure(figsize=(6, 4), layout="constrained")
        fitness_axes, size_axes = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        fitness_axes.plot(generations, best, label="best")
        fitness_axes.plot(generations, mean, "--", label="mean")
        fitness_axes.set(ylabel="fitness", title=f"{state.mode}, preset {state.preset}")
        fitness_axes.legend(frameon=False)
        size_axes.plot(generations, node_counts, color="grey")
        size_axes.set(xlabel="generation", ylabel="mean nodes")
        figure.savefig(path, dpi=100)


def _plot_paths(axes: Axes, before: Prediction, after: Prediction) -> None:
    """Draw evenly spaced windows, from the start of each prediction to the horizon."""
    is_shown = (before.times_s >= -1e-3) & (before.times_s <= 1.1 * HORIZON_S)
    rows = np.unique(np.linspace(0, len(is_shown) - 1, _MAX_PATHS, dtype=int))
    for label, poses, line_format in (
        ("recorded", before.recorded, "k."),
        ("before", before.predicted, "C1--"),
        ("after", after.predicted, "C0"),
    ):
        points = np.where(is_shown[..., None], poses, np.nan)[rows]
        points = np.pad(points, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3)
        axes.plot(points[:, 0], points[:, 1], line_format, label=label, markersize=3)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")


def _plot_errors(axes: Axes, before: Prediction, after: Prediction) -> None:
    horizons_s = np.linspace(0, HORIZON_S, _MAX_POINTS)
    for prediction, line_format in ((before, "C1--"), (after, "C0")):
        errors_mm = [1000 * prediction.compute_errors(horizon_s)[0] for horizon_s in horizons_s]
        axes.plot(horizons_s, errors_mm, line_format)
    axes.set(xlabel="prediction horizon (s)", ylabel="mean error (mm)", ylim=(0, None))


def plot_predictions(predictions: Mapping[str, Sequence[Prediction]], path: Path) -> None:
    """Save a plot of each kind of motion: as recorded, and as predicted before and after a fit."""
    with style.context("tableau-colorblind10"):
        figure = Figure(figsize=(4.2 * len(predictions), 7), layout="constrained")
        grid = figure.subplots(2, len(predictions), squeeze=False, height_ratios=(2, 1))
        for (motion, (before, after)), column in zip(predictions.items(), grid.T, strict=True):
            _plot_paths(column[0], before, after)
            _plot_errors(column[1], before, after)
            column[0].set_title(f"{motion.replace('_', ' ')}: {len(before.times_s)} held out")
        handles, labels = grid[0, 0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=3, frameon=False)
        figure.savefig(path, dpi=110)
