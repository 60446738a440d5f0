"""`fieldside markers`: the tags, true to scale, as a PDF."""

from pathlib import Path

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path as Outline

from ....host.config.settings import load_settings
from ....host.errors import FieldsideError, require_extra
from ....host.files import create_output_file
from ....host.tracking.detections import COLOURS
from ..options import FILE_PATH, config_option, overwrite_option, pitch_option

with require_extra("OpenCV", "vision"):
    from ....host.camera.aruco import BLACK_FRACTION, CORNER_TAGS, TAGS_PER_TEAM, get_tag_cells

_PAGE_MM = (210, 279)  # it fits both A4 and US Letter
_MARGIN_MM, _LABEL_MM, _RULER_MM = 12, 7, 100
_CORNER_TILE_MM = 85
_CORNER_POSITIONS = ("-x, +y", "+x, +y", "+x, -y", "-x, -y")


def _create_page() -> tuple[Figure, Axes]:
    """Return a page with a scale bar. Its units are millimetres, from the top left."""
    figure = Figure(figsize=(_PAGE_MM[0] / 25.4, _PAGE_MM[1] / 25.4))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _PAGE_MM[0]), ylim=(_PAGE_MM[1], 0))
    axes.axis("off")
    bottom_mm = _PAGE_MM[1] - _MARGIN_MM
    axes.plot([_MARGIN_MM, _MARGIN_MM + _RULER_MM], [bottom_mm] * 2, "k|-", linewidth=0.6)
    note = f"{_RULER_MM} mm. Print at 100%, on matt paper, and cut on the grey lines."
    axes.text(_MARGIN_MM, bottom_mm - 2, note, fontsize=8)
    return figure, axes


def _draw_tag(
    axes: Axes, tag: int, label: str, left_mm: float, top_mm: float, tile_mm: float
) -> None:
    axes.text(left_mm + tile_mm / 2, top_mm - 1.5, label, ha="center", fontsize=8)
    axes.add_patch(Rectangle((left_mm, top_mm), tile_mm, tile_mm, fill=False, ec="0.75", lw=0.3))
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    cells = np.argwhere(get_tag_cells(tag).T == 0)[:, None] + square
    corner_mm = np.array([left_mm, top_mm]) + tile_mm * (1 - BLACK_FRACTION) / 2
    # As one shape, the cells print with no hairlines between them.
    shape = Outline.make_compound_path_from_polys(corner_mm + cells * tile_mm * BLACK_FRACTION / 6)
    axes.add_patch(PathPatch(shape, fc="black", lw=0))


@click.command("markers")
@click.option("--out", type=FILE_PATH, default="markers.pdf", help="The file to print.")
@overwrite_option
@pitch_option
@config_option
def run_command(
    *, out: Path, pitch: str | None, config: Path | None, overwrite: bool = False
) -> None:
    """Write the tags for the robots and the pitch's corners, true to scale."""
    if out.suffix.lower() != ".pdf":
        raise FieldsideError(f"{out} must end in .pdf")
    robot = load_settings(config).get_setup(pitch).robot
    printable_mm = (_PAGE_MM[0] - 2 * _MARGIN_MM, _PAGE_MM[1] - 2 * _MARGIN_MM - 2 * _LABEL_MM)
    tile_mm = min(1000 * robot.size_m / (2**0.5 if robot.shape == "round" else 1), printable_mm[0])
    robots = [
        (TAGS_PER_TEAM * colour + robot_id, f"▲ front of {name} {robot_id}")
        for colour, name in enumerate(COLOURS)
        for robot_id in range(TAGS_PER_TEAM)
    ]
    corners = [
        (tag, f"corner {tag}, at {position}")
        for tag, position in zip(CORNER_TAGS, _CORNER_POSITIONS, strict=True)
    ]
    with create_output_file(out, overwrite) as file, PdfPages(file) as document:
        for tags, size_mm in ((corners, _CORNER_TILE_MM), (robots, tile_mm)):
            step_mm = size_mm + _LABEL_MM
            columns, rows = (int((extent_mm + _LABEL_MM) // step_mm) for extent_mm in printable_mm)
            for first_index in range(0, len(tags), columns * rows):
                figure, axes = _create_page()
                for index, (tag, label) in enumerate(
                    tags[first_index : first_index + columns * rows]
                ):
                    row, column = divmod(index, columns)
                    top_mm = _MARGIN_MM + _LABEL_MM + row * step_mm
                    _draw_tag(axes, tag, label, _MARGIN_MM + column * step_mm, top_mm, size_mm)
                document.savefig(figure)
    print(f"Wrote {out}. A robot's tag is {tile_mm:.0f} mm across, with its white margin.")
