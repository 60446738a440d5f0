"""`fieldside import`."""

from pathlib import Path

import click

from ....host.config.settings import load_settings
from ....host.errors import FieldsideError
from ....host.teams.loader import DEFAULT_TEAM, load_team
from ....host.teams.team_store import open_store
from ....sim.training.network_import import ImportedTeam, import_onnx_policy
from ..options import FILE_PATH, config_option, create_from_option, overwrite_option, pitch_option


def _print_report(result: ImportedTeam) -> None:
    assert result.team.network
    layers = (f"{len(layer.biases)} {layer.activation}" for layer in result.team.network.layers)
    print(f"Layers: {', '.join(layers)}.")
    print(f"Quantisation loss, on {result.observation_count} observations from simulated play:")
    print(
        f"  forward and turn differ by {result.rms_error:.2%} of top speed (RMS), "
        f"and by at most {result.max_error:.2%}"
    )
    if result.kick_mismatch_fraction is not None:
        print(f"  the kick differs in {result.kick_mismatch_fraction:.2%} of them")


@click.command("import")
@click.argument("model", metavar="MODEL.onnx", type=FILE_PATH)
@click.option("--out", type=FILE_PATH, required=True, help="The team file to write.")
@overwrite_option
@create_from_option(DEFAULT_TEAM)
@pitch_option
@config_option
def run_command(
    model: Path,
    out: Path,
    overwrite: bool,
    source: str | None,
    pitch: str | None,
    config: Path | None,
) -> None:
    """Quantise a policy in ONNX, and write a team whose robots all play it.

    The model is a multilayer perceptron, trained on Fieldside/Policy-v0. Only the set-up and the
    gains are taken from --from.
    """
    if not out.parent.is_dir():
        raise FieldsideError(f"cannot write {out}: there is no directory {out.parent}")
    base_team = load_team(source or DEFAULT_TEAM, load_settings(config), pitch)
    with open_store(out) as store:
        if store.existing_team and not overwrite:
            raise FieldsideError(f"{out} already exists; give another --out, or --overwrite")
        result = import_onnx_policy(model, base_team)
        store.save(result.team)
    _print_report(result)
    print(f"Saved {out}.")
