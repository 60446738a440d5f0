"""Renders a world snapshot as an image."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ..errors import replace_unprintable
from ..recording.world_snapshot import ObjectSnapshot, WorldSnapshot, get_robots
from ..specs import Setup

_WIDTH_PX, _HEADER_PX, _OVERSAMPLING = 560, 34, 2
_BACKGROUND, _FIELD_COLOUR, _LINE, _BALL = "#10161d", "#1d2a33", "#7f93a1", "#ff8a3c"
_TEAM_COLOURS = (("#3d8bff", "white"), ("#ffd640", "black"))  # fill and text, for blue and yellow


class _Canvas:
    def __init__(self, setup: Setup) -> None:
        pitch, width_px = setup.pitch, _OVERSAMPLING * _WIDTH_PX
        self.setup = setup
        self.px_per_m = width_px / (pitch.length_m + 2 * pitch.goal_depth_m + 0.06)
        field_px = round((pitch.width_m + 0.06) * self.px_per_m)
        self._centre_px = width_px / 2, _OVERSAMPLING * _HEADER_PX + field_px / 2
        self.image = Image.new(
            "RGB", (width_px, _OVERSAMPLING * _HEADER_PX + field_px), _BACKGROUND
        )
        self.context = ImageDraw.Draw(self.image)

    def convert_to_pixels(self, x_m: float, y_m: float) -> tuple[float, float]:
        """Convert a pitch position to image coordinates."""
        return self._centre_px[0] + x_m * self.px_per_m, self._centre_px[1] - y_m * self.px_per_m

    def draw_polygon(self, corners: Sequence[tuple[float, float]], fill: str | None = None) -> None:
        """Draw an outlined polygon through `corners`, in metres."""
        self.context.polygon(
            [self.convert_to_pixels(*corner) for corner in corners], fill, _LINE, 3
        )

    def draw_pitch(self) -> None:
        """Draw the field, its lines and the goals."""
        pitch = self.setup.pitch
        half_length_m, half_width_m = pitch.length_m / 2, pitch.width_m / 2
        corner_m = pitch.corner_m
        half = [
            (half_length_m - corner_m, half_width_m),
            (half_length_m, half_width_m - corner_m),
            (half_length_m, corner_m - half_width_m),
            (half_length_m - corner_m, -half_width_m),
        ]
        self.draw_polygon(half + [(-x, -y) for x, y in half], _FIELD_COLOUR)
        self.context.line(
            [self.convert_to_pixels(0, half_width_m), self.convert_to_pixels(0, -half_width_m)],
            _LINE,
            3,
        )
        self.context.circle(
            self.convert_to_pixels(0, 0), 0.15 * pitch.width_m * self.px_per_m, None, _LINE, 3
        )
        boxes = (pitch.goal_depth_m, pitch.goal_width_m), (-pitch.area_depth_m, pitch.area_width_m)
        for depth, width in boxes:
            back_m, side_m = half_length_m + depth, width / 2
            box = [
                (half_length_m, -side_m),
                (back_m, -side_m),
                (back_m, side_m),
                (half_length_m, side_m),
            ]
            for sign in (1, -1):
                self.draw_polygon([(sign * x, y) for x, y in box])

    def draw_robot(self, robot: ObjectSnapshot, colour: int) -> None:
        """Draw `robot`, labelled with its role's initial or its id."""
        fill, text_colour = _TEAM_COLOURS[colour]
        spec, centre = self.setup.robot, self.convert_to_pixels(robot["x_m"], robot["y_m"])
        radius_px = spec.size_m / 2 * self.px_per_m
        if spec.shape == "round":
            self.context.circle(centre, radius_px, fill)
        else:
            degrees = math.degrees(robot["heading_rad"]) % 360
            self.context.regular_polygon((*centre, radius_px * math.sqrt(2)), 4, degrees, fill)
        label = robot["role"][:1].upper() or str(robot["id"])
        self.context.text(centre, label, text_colour, ImageFont.load_default(1.2 * radius_px), "mm")


def render_world(
    setup: Setup, names: Sequence[str], worlds: Sequence[WorldSnapshot]
) -> Image.Image:
    """Render the last of `worlds`, with the ball's trail through the others."""
    canvas, world = _Canvas(setup), worlds[-1]
    canvas.draw_pitch()
    trail: list[tuple[float, float]] = []
    for ball in (snapshot["ball"] for snapshot in worlds if snapshot["ball"]):
        point = canvas.convert_to_pixels(ball["x_m"], ball["y_m"])
        has_jumped = trail and math.dist(point, trail[-1]) > 0.15 * canvas.px_per_m
        trail = [point] if has_jumped else [*trail, point]
    canvas.context.line(trail, "#a8633a", 5, "curve")
    for colour in range(2):
        for robot in get_robots(world, colour):
            canvas.draw_robot(robot, colour)
    if world["ball"]:
        canvas.context.circle(
            trail[-1], setup.ball.diameter_m / 2 * canvas.px_per_m, _BALL, "white", 2
        )
    font, middle_px = ImageFont.load_default(20 * _OVERSAMPLING), canvas.image.width / 2
    for text, offset_px, text_colour, anchor in (
        (names[0], -80, _TEAM_COLOURS[0][0], "rm"),
        (f"{world['goals_blue']} : {world['goals_yellow']}", 0, "white", "mm"),
        (names[1], 80, _TEAM_COLOURS[1][0], "lm"),
    ):
        position_px = middle_px + offset_px, _HEADER_PX + 4
        canvas.context.text(position_px, replace_unprintable(text)[:40], text_colour, font, anchor)
    return canvas.image.reduce(_OVERSAMPLING)
