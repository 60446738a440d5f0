"""Writes a recording as a GIF or a still, with no browser."""

from pathlib import Path

from PIL import Image

from ..errors import FieldsideError
from ..files import create_output_file
from ..recording.timeline import Timeline
from .renderer import render_world

_FRAME_PERIOD_S = 0.05
_TRAIL_FRAMES = 20
_FORMATS = {".gif": "GIF", ".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def export_images(
    timeline: Timeline, path: Path, start_s: float, seconds: float, overwrite: bool = False
) -> None:
    """Write `seconds` of play from `start_s` as a GIF, or one still if `path` is a PNG or JPEG."""
    image_format = _FORMATS.get(path.suffix.lower())
    if image_format is None:
        raise FieldsideError(f"{path} must end in .gif, .png or .jpg")
    if start_s > timeline.times_s[-1]:
        raise FieldsideError(
            f"cannot start at {start_s:g} s: the recording ends at {timeline.times_s[-1]:g} s"
        )

    def render_frame(time_s: float) -> Image.Image:
        last_index = timeline.find_frame_index(time_s)
        segment = timeline.get_segment(last_index)
        indices = range(max(last_index - _TRAIL_FRAMES, 0), last_index + 1)
        worlds = [timeline.get_world(index) for index in indices]
        return render_world(segment.setup, segment.names, worlds)

    with create_output_file(path, overwrite) as file:
        first_image = render_frame(start_s)
        if image_format != "GIF":
            first_image.save(file, image_format)
            return
        frame_count = round(min(seconds, timeline.times_s[-1] - start_s) / _FRAME_PERIOD_S)
        palette = first_image.quantize(96, Image.Quantize.MAXCOVERAGE)
        images = (
            render_frame(start_s + index * _FRAME_PERIOD_S) for index in range(max(frame_count, 1))
        )
        frames = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
        period_ms = 1000 * _FRAME_PERIOD_S
        next(frames).save(
            file, "GIF", save_all=True, append_images=frames, duration=period_ms, loop=0
        )
