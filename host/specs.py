"""The validated settings models. Field names are keys in fieldside.toml and in team files."""

from ipaddress import IPv4Address
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .errors import FieldsideError, suggest_choice

GRAVITY_M_S2 = 9.81
_KICK_CLEARANCE_M = 0.02


class Spec(BaseModel):
    """An immutable model that rejects unknown keys and non-finite numbers."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest_choice(key, cls.model_fields)}")
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _reject_boolean_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        expected_type = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and expected_type is not bool:
            raise ValueError("expected a value other than true or false")
        return value

    def replace_fields(self, /, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return self.model_validate({**dict(self), **changes})


class PitchSpec(Spec):
    """The [pitch] section."""

    name: str = Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f\x7f]*$")
    """The built-in pitch that supplies the defaults."""
    robots_per_side: int = Field(ge=1, le=5)
    """Robots in each team."""
    # A frame's coordinates reach 2.047 m from the centre spot.
    length_m: float = Field(ge=0.8, le=3.6)
    """Distance between the goal lines."""
    width_m: float = Field(ge=0.6, le=3.6)
    """Distance between the side walls."""
    goal_width_m: float = Field(ge=0.1, le=2)
    """Distance between the goalposts."""
    goal_depth_m: float = Field(ge=0.05, le=0.19)
    """Depth of a goal behind its goal line."""
    area_width_m: float = Field(ge=0, le=3.6)
    """Width of a goal area."""
    area_depth_m: float = Field(ge=0, le=0.6)
    """Depth of a goal area; 0 for none."""
    corner_m: float = Field(ge=0, le=0.2)
    """Side of the triangle that fills each corner."""
    rules: Literal["vsss", "thesis", "teambots"]
    """The rules that the simulated referee applies."""

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        if self.goal_width_m + 2 * self.corner_m >= self.width_m:
            raise ValueError(
                f"goal_width_m = {self.goal_width_m} plus twice corner_m = {self.corner_m} "
                f"must be less than width_m = {self.width_m}"
            )
        if self.area_width_m > self.width_m:
            raise ValueError(f"area_width_m = {self.area_width_m} exceeds width_m = {self.width_m}")
        if self.area_depth_m > self.length_m / 4:
            raise ValueError(
                f"area_depth_m = {self.area_depth_m} exceeds 1/4 of length_m = {self.length_m}"
            )
        return self


class BallSpec(Spec):
    """The [ball] section."""

    diameter_m: float = Field(ge=0.02, le=0.08)
    """Diameter of the ball."""
    mass_kg: float = Field(ge=0.002, le=0.2)
    """Mass of the ball."""
    slowing_m_s2: float = Field(ge=0, le=3)
    """Deceleration of a rolling ball."""
    sliding_m_s2: float | None = Field(default=None, ge=0.1, le=20)
    """Deceleration of a struck ball until it rolls. By default it never slides."""
    wall_restitution: float = Field(default=0.6, ge=0, le=1)
    """Coefficient of restitution against a wall."""
    robot_restitution: float = Field(default=0.3, ge=0, le=1)
    """Coefficient of restitution against a robot."""
    wall_friction: float = Field(default=0.2, ge=0, le=2)
    """Friction coefficient against a wall."""
    robot_friction: float = Field(default=0.4, ge=0.01, le=2)
    """Friction coefficient against a robot."""
    contact: Literal["rigid", "kinematic"] = "rigid"
    """If kinematic, a robot that reaches its centre gives it the robot's speed."""
    deflection_rad: float = Field(default=0, ge=0, le=0.5)
    """Maximum random anticlockwise turn at a kick or a kinematic touch."""


class RobotSpec(Spec):
    """The [robot] section, and each [robots.N]."""

    shape: Literal["square", "round"]
    """Outline of the body, seen from above."""
    size_m: float = Field(ge=0.04, le=0.25)
    """Side or diameter of the body."""
    mass_kg: float = Field(ge=0.05, le=5)
    """Mass of the robot."""
    track_m: float = Field(ge=0.03, le=0.25)
    """Distance between the wheels."""
    top_speed_m_s: float = Field(ge=0.1, le=4)
    """Speed when driving straight."""
    motor_lag_s: float = Field(default=0.05, ge=0, le=0.5)
    """Time constant of the wheel speed."""
    slew_m_s2: float = Field(default=6, ge=0.5, le=50)
    """Maximum acceleration that the firmware commands."""
    grip: float = Field(default=0.8, ge=0.1, le=2)
    """Friction coefficient of the tyres."""
    dead_band: float = Field(default=0.08, ge=0, le=0.6)
    """Duty at which a wheel starts to turn."""
    left_trim: float = Field(default=1, ge=0.5, le=2)
    """Multiplies the left wheel's duty."""
    right_trim: float = Field(default=1, ge=0.5, le=2)
    """Multiplies the right wheel's duty."""
    left_reversed: bool = False
    """The left motor is wired backwards."""
    right_reversed: bool = False
    """The right motor is wired backwards."""
    motors_swapped: bool = False
    """Each motor is wired to the other's output."""
    full_speed: bool = False
    """Removes a flashed robot's speed cap."""
    kick_m_s: float = Field(default=0, ge=0, le=4)
    """Speed of a kicked ball; 0 for no kicker."""
    kick_reach_m: float | None = Field(default=None, ge=0.005, le=0.15)
    """Kicker's range, from nose to ball centre. By default its radius plus 0.02."""
    max_acceleration_m_s2: float | None = Field(default=None, ge=0.1, le=50)
    """Acceleration at which the wheels slip. By default grip times g."""
    inertia_kg_m2: float | None = Field(default=None, ge=1e-06, le=0.2)
    """Moment of inertia about the vertical. By default that of a uniform body."""
    push_resistance: float = Field(default=0, ge=0, le=1)
    """Fraction of the tyres' grip with which the gearboxes resist a push."""
    body_friction: float = Field(default=0.16, ge=0.01, le=2)
    """Friction coefficient between two robots."""
    dead_time_s: float = Field(default=0, ge=0, le=0.025)
    """Delay from a command to the motors' response."""
    can_reverse: bool = True
    """Whether the robot can drive backwards."""
    kinematics: Literal["differential", "unicycle"] = "differential"
    """A unicycle turns without losing speed: its wheels reach twice the top speed."""
    stops_on_contact: bool = False
    """The robot stops at another, and neither pushes nor slides."""

    @model_validator(mode="after")
    def _check_track(self) -> Self:
        if self.track_m > 1.2 * self.size_m:
            raise ValueError(f"track_m = {self.track_m} exceeds 1.2 times size_m = {self.size_m}")
        return self

    def get_inertia_kg_m2(self) -> float:
        """Return `inertia_kg_m2`, or that of a uniform disc or square."""
        divisor = 8 if self.shape == "round" else 6
        return self.inertia_kg_m2 or self.mass_kg * self.size_m**2 / divisor

    def get_acceleration_m_s2(self) -> float:
        """Return the acceleration at which the wheels slip, which never exceeds braking's."""
        braking_m_s2 = self.grip * GRAVITY_M_S2
        return min(self.max_acceleration_m_s2 or braking_m_s2, braking_m_s2)

    def get_full_duty_speed_m_s(self) -> float:
        """Return a wheel's speed at full duty."""
        return self.top_speed_m_s * (2 if self.kinematics == "unicycle" else 1)

    def get_kick_reach_m(self, ball: BallSpec) -> float:
        """Return `kick_reach_m`, or its default for `ball`."""
        return self.kick_reach_m or ball.diameter_m / 2 + _KICK_CLEARANCE_M


class LinkSpec(Spec):
    """The [link] section: the delay, noise and losses of the camera and radio."""

    latency_ms: int = Field(default=50, ge=0, le=200)
    """Delay from the camera's shutter to the robots."""
    loss: float = Field(default=0.02, ge=0, le=1)
    """Fraction of radio frames that each simulated robot misses."""
    frame_rate_hz: float = Field(default=40, ge=8, le=120)
    """Frame rate of the simulated camera."""
    position_noise_m: float = Field(default=0.0015, ge=0, le=0.02)
    """Standard deviation of a detected position."""
    heading_noise_rad: float = Field(default=0.02, ge=0, le=0.3)
    """Standard deviation of a detected heading."""
    missed_detections: float = Field(default=0.03, ge=0, le=1)
    """Fraction of objects missing from a simulated image."""


class RadioSpec(Spec):
    """The [radio] section."""

    team_number: int | None = Field(default=None, ge=0, le=0xFFFF)
    """Robots obey only a host with this number. The first flash draws it."""
    baud: int = Field(default=115_200, ge=1200, le=3_000_000)
    """Baud rate of the serial radios, at both ends."""
    air_rate_bps: int | None = Field(default=None, ge=300, le=3_000_000)
    """Radio throughput. By default baud / 3, or min(baud, 19200) if that is more."""
    turnaround_ms: int = Field(default=25, ge=0, le=150)
    """Silence left for a robot's reply to begin."""
    wheel_radius_m: float = Field(default=0.02, ge=0.005, le=0.1)
    """Wheel radius of the robots in a league's simulator; 0.025 for travesim://."""
    text_full_scale: int = Field(default=255, ge=10, le=65_535)
    """The value for full duty in the lines of --protocol text."""


_Colour = Annotated[str, Field(pattern=r"^#[0-9A-Fa-f]{6}$")]
_Point = tuple[float, float]
_Corners = tuple[_Point, _Point, _Point, _Point]  # at (-x, +y), (+x, +y), (+x, -y) and (-x, -y)


class CameraSpec(Spec):
    """The [camera] section, for the built-in vision."""

    height_m: float = Field(default=2, ge=0.5, le=10)
    """Height of the camera above the floor."""
    tag_height_m: float = Field(default=0.075, ge=0, le=0.3)
    """Height of the robots' tags above the floor."""
    corner_tags_m: _Corners | None = None
    """Corner tags' [x, y], clockwise from (-x, +y). By default the corners."""
    corner_tag_height_m: float = Field(default=0, ge=0, le=0.3)
    """Height of the corner tags above the floor."""
    corners_px: _Corners | None = None
    """Corners' pixels, clockwise from (-x, +y), if there are no corner tags."""
    focal_length_px: float | None = Field(default=None, ge=50, le=50_000)
    """Focal length of the lens, which distortion requires."""
    distortion: Annotated[tuple[float, ...], Field(max_length=5)] = ()
    """OpenCV's coefficients k1, k2, p1, p2 and k3."""
    ball_colour: _Colour = "#ff5a14"
    """Colour of the ball, as #rrggbb."""
    blue_colour: _Colour = "#4c8cf0"
    """Colour of blue's team patch, as #rrggbb."""
    yellow_colour: _Colour = "#ebf03c"
    """Colour of yellow's team patch, as #rrggbb."""
    width_px: int = Field(default=1280, ge=160, le=4096)
    """Image width requested from the camera."""
    height_px: int = Field(default=720, ge=120, le=4096)
    """Image height requested from the camera."""
    frame_rate_hz: float = Field(default=60, ge=5, le=240)
    """Frame rate requested from the camera."""

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        if self.distortion and not self.focal_length_px:
            raise ValueError("distortion requires focal_length_px")
        for name in ("corners_px", "corner_tags_m"):
            if (corners := getattr(self, name)) and not _is_convex(corners):
                raise ValueError(f"{name} = {corners} must list a convex outline in order")
        return self


def _is_convex(corners: _Corners) -> bool:
    points = [complex(*corner) for corner in corners]
    edges = [points[index] - points[index - 1] for index in range(4)]
    cross_products = [(edges[index] * edges[index - 1].conjugate()).imag for index in range(4)]
    return min(cross_products) > 0 or max(cross_products) < 0


_Tags = Annotated[tuple[Annotated[StrictInt, Field(ge=0, le=255)], ...], Field(max_length=5)]


class MatchSpec(Spec):
    """The [match] section, for live play."""

    colour: Literal["blue", "yellow"] = "blue"
    """Our team's colour."""
    blue_defends: Literal["-x", "+x"] = "-x"
    """The goal that blue defends at the start."""
    change_ends: bool = False
    """Whether the teams change ends for each new half, but not for a shoot-out."""
    keeper_id: StrictInt | None = Field(default=None, ge=0, le=4)
    """The robot that stays in goal, also for HOME in match. By default the coach chooses."""
    low_battery_v: float | None = Field(default=None, ge=1, le=25)
    """A lower voltage is announced. By default it suits the highest voltage reported."""
    blue_tags: _Tags | None = None
    """The tag on each blue robot, in order of robot id."""
    yellow_tags: _Tags | None = None
    """The tag on each yellow robot, in order of robot id."""
    interface: IPv4Address = IPv4Address("0.0.0.0")
    """This computer's address for multicast."""

    @field_validator("blue_tags", "yellow_tags")
    @classmethod
    def _reject_duplicate_tags(cls, tags: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if tags and len(set(tags)) < len(tags):
            raise ValueError(f"a tag is given twice in {list(tags)}")
        return tags


_Poses = Annotated[tuple[tuple[float, float, float], ...], Field(max_length=5)]


class PlacementSpec(Spec):
    """One restart's table under [placements]. A pose is [x_m, y_m, heading in degrees]."""

    attacking: _Poses = ()
    """Each robot's pose when we take it, or for a free ball in their half."""
    defending: _Poses = ()
    """Each robot's pose when they take it, or for a free ball in our half."""


class PlacementsSpec(Spec):
    """The [placements] section."""

    kick_off: PlacementSpec = PlacementSpec()
    """Our poses for a kick-off."""
    penalty: PlacementSpec = PlacementSpec()
    """Our poses for a penalty."""
    goal_kick: PlacementSpec = PlacementSpec()
    """Our poses for a goal kick."""
    free_ball: PlacementSpec = PlacementSpec()
    """Our poses for a free ball."""
    free_kick: PlacementSpec = PlacementSpec()
    """Our poses for a free kick."""


_CALIBRATION_FIELDS = (
    *("left_trim", "right_trim", "left_reversed", "right_reversed"),
    *("motors_swapped", "full_speed"),
)


class Setup(Spec):
    """The pitch, ball, robots and link with which a match is played."""

    pitch: PitchSpec
    """The pitch."""
    ball: BallSpec
    """The ball."""
    robot: RobotSpec
    """Every robot that has no entry in robots."""
    link: LinkSpec = Field(default_factory=LinkSpec)
    """The camera and radio."""
    robots: dict[Literal["0", "1", "2", "3", "4"], RobotSpec] = Field(default_factory=dict)
    """Individual robots, by id."""
    placements: PlacementsSpec = PlacementsSpec()
    """The club's own poses for restarts. Team files do not carry them."""
    uncertainty: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """Standard deviations of fitted values, by names such as robot.grip."""

    def get_ball_contact_m(self) -> float:
        """Return the distance from the ball's centre to a robot's outline when they touch."""
        return 0 if self.ball.contact == "kinematic" else self.ball.diameter_m / 2

    def check_playable(self) -> None:
        """Reject a set-up with too little area or goal depth. Stored ones must still load."""
        largest_m = max(robot.size_m for robot in (self.robot, *self.robots.values()))
        available_m = min(self.pitch.width_m, self.pitch.length_m * 2 / 3)
        if (3 + self.pitch.robots_per_side) * largest_m > available_m:
            raise FieldsideError(
                f"{self.pitch.robots_per_side} robots a side with size_m = {largest_m} "
                "leave no room to play on this pitch"
            )
        # The limits of goal_width_m and diameter_m already let any ball between the posts.
        if self.ball.diameter_m >= self.pitch.goal_depth_m:
            raise FieldsideError(
                f"[ball] diameter_m = {self.ball.diameter_m} must be less than [pitch] "
                f"goal_depth_m = {self.pitch.goal_depth_m}, or the ball cannot cross the goal line"
            )

    def get_robot(self, robot_id: int) -> RobotSpec:
        """Return the entry in `robots` for `robot_id`, or else `robot`."""
        return {int(key): spec for key, spec in self.robots.items()}.get(robot_id, self.robot)

    def strip_calibration(self) -> Self:
        """Return a copy without the values specific to one owner's robots, for a team file."""
        defaults = {name: RobotSpec.model_fields[name].default for name in _CALIBRATION_FIELDS}
        return self.replace_fields(
            robot=self.robot.replace_fields(**defaults), robots={}, placements={}
        )


class LearningSpec(Spec):
    """The [learning] section. Rates decay exponentially from `_start` to `_end`."""

    method: Literal["sarsa", "q", "adaptive-q"] = "sarsa"
    """Sarsa(λ), Watkins's Q(λ), or adaptive Q-learning (the thesis's Figure 2-13)."""
    traces: Literal["replacing", "accumulating"] = "replacing"
    """Whether a revisit replaces an eligibility trace or adds to it."""
    exploration: Literal["p-max", "boltzmann"] = "p-max"
    """Greedy with probability p_max, or Boltzmann sampling."""
    step_size_start: float = Field(default=0.12, gt=0, le=1000)
    """Initial step size, divided among the tilings."""
    step_size_end: float = Field(default=0.01, ge=0, le=1000)
    """Final step size."""
    shared_step_ratio: float = Field(default=3, gt=0, le=100)
    """The shared tiles' step size, relative to the policy's."""
    p_max_start: float = Field(default=0.5, ge=0, le=1)
    """Initial fraction of decisions that are greedy."""
    p_max_end: float = Field(default=0.85, ge=0, le=1)
    """Final fraction of decisions that are greedy."""
    temperature_start: float = Field(default=0.05, gt=0, le=100)
    """Initial Boltzmann temperature."""
    temperature_end: float = Field(default=0.01, gt=0, le=100)
    """Final Boltzmann temperature."""
    decay: float = Field(default=0.9994, gt=0, le=1)
    """Each match multiplies a rate's distance from its final value by this."""
    discount: float = Field(default=0.94, ge=0, le=1)
    """Discount factor, for each decision."""
    trace_decay: float = Field(default=0.7, ge=0, le=1)
    """Trace decay λ, for each decision."""
    penalty_worth: float = Field(default=0.5, ge=0, le=1)
    """Reward for a penalty kick, in goals."""
    shaping: float = Field(default=0, ge=0, le=1)
    """Potential of a ball on their goal line, in goals."""
    adaptive_temperature: float = Field(default=20, gt=0, le=10_000)
    """C in Figure 2-13."""
    adaptive_threshold: float = Field(default=0.2, ge=0, le=100)
    """TH_P in Figure 2-13. TH_N is its negative."""
    adaptive_widening: float = Field(default=0.0001, ge=0, le=100)
    """k in Figure 2-13."""
    adaptive_gain: float = Field(default=100, gt=0, le=10_000)
    """β in Figure 2-13."""
    drills: tuple[Literal["attack", "defence", "free-ball"], ...] = ()
    """Kinds of short play that replace some matches."""
    drill_share: float = Field(default=0.25, ge=0, le=1)
    """Fraction of matches replaced by six drills each."""
    curriculum_matches: int = Field(default=0, ge=0, le=10**7)
    """Matches between one opponent joining and the next; 0 for all at once."""
    matches_per_batch: int = Field(default=8, ge=1, le=256)
    """Matches whose weights are averaged. Also the limit on cores used."""
