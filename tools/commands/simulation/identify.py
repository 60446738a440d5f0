"""`fieldside identify`."""

import json
import math
from pathlib import Path

import click

from ....host.config.parameters import get_value
from ....host.config.settings import DEFAULT_PATH, load_settings
from ....host.errors import FieldsideError
from ....sim.identification.identification import (
    Identification,
    identify_setup,
    load_initial_setup,
)
from ....sim.identification.prediction import HORIZON_S
from ....sim.identification.saving import load_settings_for_update, save_identification
from ...plots import plot_predictions
from ...terminal.tables import print_row
from ..options import FILE_PATH, config_option, pitch_option

_LABEL_WIDTH = 30


def _print_report(identification: Identification) -> None:
    print_row("Determined", "before", "fitted", "± (1 s.d.)", label_width=_LABEL_WIDTH)
    for key, value in identification.values.items():
        before = get_value(identification.initial_setup, key)
        cells = ("unset" if before is None else f"{before:.4g}"), f"{value:g}"
        print_row(key, *cells, identification.uncertainty.get(key, ""), label_width=_LABEL_WIDTH)
    print("\nNot determined, and unchanged")
    for key, reason in identification.undetermined.items():
        print_row(key, reason, label_width=_LABEL_WIDTH)
    print(f"\nMean error after {HORIZON_S} s, on the held-out quarter")
    print_row("motion", "before", "after", "windows", label_width=_LABEL_WIDTH)
    for motion, predictions in identification.predictions.items():
        errors = tuple(
            f"{1000 * error_m:.1f} mm" + f", {math.degrees(error_rad):.1f}°" * (motion == "driving")
            for error_m, error_rad in (prediction.compute_errors() for prediction in predictions)
        )
        window_count = len(predictions[0].times_s)
        print_row(motion.replace("_", " "), *errors, window_count, label_width=_LABEL_WIDTH)


@click.command("identify")
@click.argument("files", nargs=-1, required=True, metavar="FILE...", type=FILE_PATH)
@click.option("--save", is_flag=True, help="Write the determined values to the settings file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "--plot",
    type=FILE_PATH,
    default="identify-motion.png",
    help="The PNG of predicted against recorded motion.",
)
@pitch_option
@config_option
def run_command(
    files: tuple[Path, ...],
    save: bool,
    as_json: bool,
    plot: Path,
    pitch: str | None,
    config: Path | None,
) -> None:
    """Fit the simulator's robots, ball and link to recordings or league logs."""
    if plot.suffix.lower() != ".png":
        raise FieldsideError(f"--plot must name a .png file, got {plot}")
    for path in (plot, config or DEFAULT_PATH):
        if not path.parent.is_dir():
            raise FieldsideError(f"{path}: there is no directory {path.parent}")
    settings = load_settings_for_update(config or DEFAULT_PATH) if save else load_settings(config)
    identification = identify_setup(files, load_initial_setup(files, settings, pitch))
    if as_json:
        print(json.dumps(identification.build_report()))
    else:
        _print_report(identification)
    if save:
        save_identification(identification, settings)
        click.echo(f"Saved {len(identification.values)} values in {settings.path}.", err=as_json)
    if identification.predictions:
        plot_predictions(identification.predictions, plot)
        click.echo(f"Plotted in {plot}.", err=as_json)
