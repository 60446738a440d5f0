"""The data that every robot of a team is flashed with. The host validates it first.

Numba and the transpiler compile the code that reads it, so fields are integers or integer arrays.
"""

from .numeric.arrays import zeros
from .world import MAX_ROBOTS

BY_RULE = 0
BY_THESIS_STATE = 1
BY_COMPACT_STATE = 2
BY_BIDDING = 3

MAX_ACTIONS = 16
MAX_TILINGS = 32
MAX_FEATURES = 13
MAX_PROGRAM_NODES = 255
MAX_PROGRAM_DEPTH = 10
MAX_LAYERS = 4
MAX_LAYER_WIDTH = 128
MAX_WEIGHTS = 16384

LINEAR = 0
RELU = 1
TANH_ACTIVATION = 2


class Pitch:
    """The dimensions of the pitch and ball."""

    def __init__(self) -> None:
        self.half_length_mm = 0
        self.half_width_mm = 0
        self.half_goal_mm = 0
        self.area_depth_mm = 0
        self.half_area_mm = 0
        self.ball_radius_mm = 0
        self.ball_contact_mm = 0  # from the ball's centre to a robot that touches it
        self.ball_slowing_mm_s2 = 0
        # No valid position is farther from the centre than this.
        self.limit_x_mm = 0
        self.limit_y_mm = 0


# Each kind of gain: minimum, maximum, and what the host scales it by. Within these limits the
# firmware neither overflows nor divides by zero.
SWITCH = (0, 1, "none")
STRENGTH = RATIO = (0, 4096, "none")  # in 1024ths
FRACTION = (0, 1024, "none")  # in 1024ths
ANGLE = (64, 2048, "none")  # in 4096ths of a turn
SPEED_MM_S = TIMEOUT_MS = (0, 4000, "none")
DURATION_MS = (10, 1000, "none")
LOOKAHEAD_MS = (0, 250, "none")
HORIZON_MS = (0, 4000, "crossing time")
PITCH_MM = (1, 2000, "pitch length")
BODY_MM = (1, 2000, "robot and ball size")

# Bits for the conditions under which a gain is active, and so is tuned. All must hold.
UNTUNED = 1  # never holds
BASIC = 2  # striker_switch is 0
SKILLS = 4  # striker_switch or keeper_switch is 1
KICKER = 8  # the robots have kickers
SQUARE = 16  # the robots are square
TEAM = 32  # more than one robot a side
SOLO = 64  # one robot a side
AREA = 128  # the pitch has goal areas


class Gains:
    """The only declaration of each gain, from which host/gains.py builds its table.

    Lengths are for the thesis's pitch and robots, and the host scales them to other set-ups.
    Add a new gain at the end.
    """

    def _declare_gain(
        self,
        default: int,
        kind: tuple[int, int, str],
        description: str,
        conditions: int = 0,
        skilled: int | None = None,
    ) -> int:
        """Return `default`. `skilled` is the `skilled` team's value, where that differs."""
        return default

    def __init__(self) -> None:
        gain = self._declare_gain
        self.ball_strength = gain(819, STRENGTH, "Pull of a target position or the ball.")
        self.ball_width_mm = gain(
            707, PITCH_MM, "Width of the ball's field in the thesis's state.", UNTUNED
        )
        self.mate_strength = gain(600, STRENGTH, "Repulsion from a teammate.", TEAM, skilled=400)
        self.mate_width_mm = gain(316, PITCH_MM, "Width of a teammate's field.", TEAM)
        self.opponent_strength = gain(205, STRENGTH, "Repulsion from an opponent.")
        self.opponent_width_mm = gain(224, PITCH_MM, "Width of an opponent's field.")
        self.wall_strength = gain(102, STRENGTH, "Repulsion from a side wall.")
        self.wall_width_mm = gain(141, PITCH_MM, "Width of a side wall's field.")
        self.wall_slide_mm = gain(90, BODY_MM, "Distance at which a robot turns along a wall.")
        self.wall_brake_ms = gain(110, DURATION_MS, "Braking time before a wall.")
        self.area_margin_mm = gain(
            120, BODY_MM, "Clearance from a goal area that a teammate holds.", TEAM | AREA
        )
        self.zone_length_mm = gain(
            1225, PITCH_MM, "Length of a zone in the thesis's state.", UNTUNED
        )
        self.zone_width_mm = gain(837, PITCH_MM, "Width of a zone in the thesis's state.", UNTUNED)
        self.attack_strength = gain(600, STRENGTH, "Pull of the ball on the attacker.", skilled=800)
        self.lead_share = gain(
            740,
            FRACTION,
            "Fraction of the travel time by which the attacker leads the ball.",
            BASIC,
        )
        self.swing_ratio = gain(
            1150, RATIO, "Ball Vector 2: turn per unit of misalignment.", skilled=1500
        )
        self.swing_reach_mm = gain(
            115, BODY_MM, "Distance beyond which the swing decays.", skilled=170
        )
        self.swing_behind_angle = gain(
            560, ANGLE, "Maximum swing from behind the ball.", skilled=1000
        )
        self.swing_slowing_share = gain(260, FRACTION, "Speed reduction per unit of swing.")
        self.spin_below_mm_s = gain(
            460, SPEED_MM_S, "Maximum speed of a ball that the attacker spins off a wall.", BASIC
        )
        self.contact_mm = gain(94, BODY_MM, "Distance that counts as touching the ball.")
        self.post_radius_mm = gain(12, BODY_MM, "Arrival radius of a target position.", TEAM)
        self.post_brake_ms = gain(
            80, DURATION_MS, "Braking time before a target position.", TEAM, skilled=110
        )
        self.ball_berth_mm = gain(
            110, BODY_MM, "Clearance from the ball on the way to a position.", TEAM
        )
        self.support_distance_mm = gain(400, PITCH_MM, "Supporter's distance from the ball.", TEAM)
        self.support_angle = gain(
            522, ANGLE, "Supporter's angle from straight behind the ball.", TEAM, skilled=250
        )
        self.keeper_offset_mm = gain(
            130, BODY_MM, "Keeper's distance from the goal line.", TEAM, skilled=85
        )
        self.keeper_reach_mm = gain(
            450, PITCH_MM, "Maximum distance from the goal of a ball that the keeper clears.", TEAM
        )
        self.keeper_depth_mm = gain(
            800, PITCH_MM, "Distance behind the goal of the point that the keeper covers.", TEAM
        )
        self.keeper_lead_ms = gain(
            100, DURATION_MS, "Keeper's ball prediction time.", TEAM, skilled=150
        )
        self.turn_ms = gain(95, DURATION_MS, "Time constant of a turn onto a course.", skilled=60)
        self.drive_angle = gain(830, ANGLE, "Heading error at which forward speed is zero.")
        self.kick_angle = gain(170, ANGLE, "Maximum aiming error of a shot.", KICKER, skilled=150)
        self.clearing_angle = gain(
            900, ANGLE, "Maximum aiming error of the attacker's clearance.", BASIC
        )
        # At these defaults the thesis's roles are unchanged.
        self.cover_depth_share = gain(
            512, FRACTION, "Defender's x, as a fraction of the way from our goal to the ball.", TEAM
        )
        self.cover_width_share = gain(
            512, FRACTION, "Defender's y, as a fraction of the ball's.", TEAM
        )
        self.support_width_share = gain(
            1024,
            FRACTION,
            "Fraction of the ball's y that the supporter follows.",
            TEAM,
            skilled=650,
        )
        self.rebound_depth_mm = gain(
            1, PITCH_MM, "Supporter's minimum distance from their goal line.", TEAM, skilled=850
        )
        self.keeper_room_ratio = gain(
            2048, RATIO, "Clearance left for the keeper, in robot radii.", TEAM, skilled=3500
        )
        self.area_side_ratio = gain(
            1024, RATIO, "Multiplies area_margin_mm beside the area.", TEAM | AREA, skilled=1800
        )
        self.motion_ahead_ms = gain(
            0, LOOKAHEAD_MS, "Pose prediction time, against motor lag.", skilled=20
        )
        self.turn_ahead_ms = gain(
            0, LOOKAHEAD_MS, "Heading prediction time while turning.", skilled=20
        )
        self.momentum_share = gain(0, FRACTION, "Bias against reversing at speed.", skilled=100)
        self.blocked_ms = gain(1000, DURATION_MS, "Time blocked by a robot before backing off.")
        self.keeper_loyalty_share = gain(
            0,
            FRACTION,
            "How much nearer home, in half pitches, a robot must be to replace robot 0 in goal.",
            TEAM,
        )
        self.striker_switch = gain(0, SWITCH, "Enables the skilled attacker.", UNTUNED, skilled=1)
        self.keeper_switch = gain(0, SWITCH, "Enables the skilled goalkeeper.", UNTUNED, skilled=1)
        self.teamwork_switch = gain(
            0,
            SWITCH,
            "Enables the skills that avoid goal-area fouls and lone wall duels.",
            UNTUNED,
            skilled=1,
        )
        # The rest shape the skills that those switches enable.
        self.pace_ratio = gain(
            900, RATIO, "Assumed intercept speed, relative to top speed.", SKILLS
        )
        self.least_closing_share = gain(
            260, FRACTION, "Minimum closing speed, as a fraction of the intercept speed.", SKILLS
        )
        self.detour_mm = gain(80, BODY_MM, "Extra path to a ball behind the robot.", SKILLS)
        self.meet_horizon_ms = gain(600, HORIZON_MS, "Maximum intercept prediction time.", SKILLS)
        self.bounce_share = gain(550, FRACTION, "Assumed restitution of a wall.", SKILLS)
        self.contest_mm = gain(
            400,
            PITCH_MM,
            "Lead over the nearest opponent within which the ball is contested.",
            SKILLS,
        )
        self.deep_slack_share = gain(50, FRACTION, "Aim tolerance added at our end.", SKILLS)
        self.hasty_slack_share = gain(
            60, FRACTION, "Aim tolerance added for a contested ball.", SKILLS
        )
        self.deep_hasty_slack_share = gain(
            220, FRACTION, "Aim tolerance added for a contested ball at our end.", SKILLS
        )
        self.easy_aim_share = gain(
            600, FRACTION, "Fraction of the goal mouth in which the nearest aim is taken.", SKILLS
        )
        self.widest_aim_ratio = gain(850, RATIO, "Maximum aim offset, in half goal mouths.", SKILLS)
        self.dodge_range_mm = gain(
            500, PITCH_MM, "Range within which opponents deflect the aim.", SKILLS
        )
        self.shadow_mm = gain(100, BODY_MM, "Half the width that an opponent blocks.", SKILLS)
        self.dodge_angle = gain(180, ANGLE, "Maximum half angle that an opponent blocks.", SKILLS)
        self.dodge_loyalty_share = gain(
            850, FRACTION, "Weight of the current aim in choosing a side of an opponent.", SKILLS
        )
        self.dodge_slack_ratio = gain(
            1200, RATIO, "Multiplies the aim tolerance when passing an opponent.", SKILLS
        )
        self.wall_gap_mm = gain(
            90, BODY_MM, "Wall distance under which the ball is pushed along the wall.", SKILLS
        )
        self.run_up_mm = gain(
            140, BODY_MM, "Further wall distance that allows a push straight away from it.", SKILLS
        )
        self.drift_share = gain(
            350, FRACTION, "Aim correction for the ball's lateral speed.", SKILLS
        )
        self.face_mm = gain(
            18, BODY_MM, "Lateral offset that a flat face or kicker tolerates.", SKILLS
        )
        self.swing_round_mm = gain(
            130, BODY_MM, "swing_reach_mm from in front of the ball.", SKILLS
        )
        self.swing_round_angle = gain(
            1200, ANGLE, "Maximum swing from in front of the ball.", SKILLS
        )
        self.focus_mm = gain(
            200, BODY_MM, "Distance within which the ball's pull at least doubles.", SKILLS
        )
        self.calm_pace_share = gain(800, FRACTION, "Speed at an uncontested ball.", SKILLS)
        self.crossing_care_share = gain(
            500, FRACTION, "Speed reduction when aiming across their goal.", SKILLS
        )
        self.calm_range_mm = gain(
            600, PITCH_MM, "Distance over which the striker slows for an uncontested ball.", SKILLS
        )
        self.spin_reach_mm = gain(
            100, BODY_MM, "Maximum ball distance for a spin kick.", SKILLS | SQUARE
        )
        self.spin_ratio = gain(
            330,
            RATIO,
            "Maximum ball speed for a spin kick, relative to top speed.",
            SKILLS | SQUARE,
        )
        self.finish_spin_ratio = gain(1200, RATIO, "spin_ratio near their goal.", SKILLS | SQUARE)
        self.finish_range_mm = gain(
            550,
            PITCH_MM,
            "Distance from their goal within which finish_spin_ratio applies.",
            SKILLS | SQUARE,
        )
        self.least_spin_angle = gain(
            250,
            ANGLE,
            "Minimum angle from the ball's bearing to the aim for a spin kick.",
            SKILLS | SQUARE,
        )
        self.most_spin_angle = gain(
            1450,
            ANGLE,
            "Maximum angle from the ball's bearing to the aim for a spin kick.",
            SKILLS | SQUARE,
        )
        self.spin_ms = gain(150, DURATION_MS, "Duration of a spin kick.", SKILLS | SQUARE)
        self.spin_rest_ms = gain(
            150, DURATION_MS, "Minimum time between spin kicks.", SKILLS | SQUARE
        )
        self.deadlock_ms = gain(
            300, DURATION_MS, "Time at a stalled ball before the aiming limits relax.", SKILLS
        )
        self.at_ball_mm = gain(
            105, BODY_MM, "Distance within which a slow ball counts as stalled.", SKILLS
        )
        self.kick_reach_mm = gain(
            95, BODY_MM, "Maximum ball distance for the kicker.", SKILLS | KICKER
        )
        self.kick_approach_mm = gain(
            15, BODY_MM, "Distance beyond kick_reach_mm at which a robot lines up.", SKILLS | KICKER
        )
        self.kick_pace_share = gain(600, FRACTION, "Speed while kicking.", SKILLS | KICKER)
        self.nose_angle = gain(220, ANGLE, "Half angle of the kicker's face.", SKILLS | KICKER)
        self.kick_slack_ratio = gain(
            700, RATIO, "Multiplies the aim tolerance for a kick.", SKILLS | KICKER
        )
        self.post_horizon_ms = gain(
            150, HORIZON_MS, "Ball prediction time for positioning.", SKILLS | TEAM
        )
        self.tackle_range_mm = gain(
            400, PITCH_MM, "Maximum ball distance at which a defender attacks.", SKILLS | TEAM
        )
        self.tackle_angle = gain(
            1100, ANGLE, "Maximum misalignment at which a defender attacks.", SKILLS | TEAM
        )
        self.pounce_range_mm = gain(
            1000, PITCH_MM, "Maximum ball distance at which a supporter attacks.", SKILLS | TEAM
        )
        self.pounce_angle = gain(
            900, ANGLE, "Maximum misalignment at which a supporter attacks.", SKILLS | TEAM
        )
        self.shove_reach_mm = gain(
            230,
            BODY_MM,
            "Opponent's distance from the ball within which a lone robot avoids a wall duel.",
            SKILLS | SOLO,
        )
        self.shove_wall_mm = gain(
            140,
            BODY_MM,
            "Ball's distance from a wall within which a lone robot avoids a wall duel.",
            SKILLS | SOLO,
        )
        self.their_area_margin_mm = gain(
            40,
            BODY_MM,
            "Clearance from their goal area while a teammate is in it.",
            SKILLS | TEAM | AREA,
        )
        self.keepers_ball_mm = gain(
            20,
            BODY_MM,
            "Margin round our area in which the ball is the keeper's.",
            SKILLS | TEAM | AREA,
        )
        self.keepers_flank_mm = gain(
            60, BODY_MM, "Addition to keepers_ball_mm beside the area.", SKILLS | TEAM | AREA
        )
        self.escape_mm = gain(
            70,
            BODY_MM,
            "Margin round our area from which a pushed robot escapes.",
            SKILLS | TEAM | AREA,
        )
        self.escape_side_mm = gain(
            60, BODY_MM, "Addition to escape_mm beside the area.", SKILLS | TEAM | AREA
        )
        self.escape_angle = gain(
            600, ANGLE, "Direction of that escape, from +x.", SKILLS | TEAM | AREA
        )
        self.keeper_horizon_ms = gain(
            500, HORIZON_MS, "Maximum prediction time for a shot.", SKILLS | TEAM
        )
        self.keeper_span_ratio = gain(
            1000, RATIO, "Keeper's lateral range, relative to the goal mouth.", SKILLS | TEAM
        )
        self.keeper_rush_ratio = gain(
            200, RATIO, "Maximum ball speed for a clearance, relative to top speed.", SKILLS | TEAM
        )
        self.keeper_caution_ratio = gain(
            1500, RATIO, "Multiplies the keeper's distance in a race for the ball.", SKILLS | TEAM
        )
        self.keeper_lead_mm = gain(
            200,
            PITCH_MM,
            "Lead over the nearest opponent that a clearance requires.",
            SKILLS | TEAM,
        )
        self.tuck_range_mm = gain(
            150,
            BODY_MM,
            "Ball's distance from the end wall within which the keeper guards the goalpost.",
            SKILLS | TEAM,
        )
        self.tuck_offset_mm = gain(
            25, BODY_MM, "Keeper's offset from the goal line at the goalpost.", SKILLS | TEAM
        )
        self.tuck_inset_mm = gain(
            70, BODY_MM, "Keeper's distance inside the goalpost.", SKILLS | TEAM
        )
        self.charge_range_mm = gain(
            750,
            PITCH_MM,
            "Distance from the goal line within which the keeper charges a dribbler.",
            SKILLS | TEAM,
        )
        self.charge_width_mm = gain(
            60,
            BODY_MM,
            "Maximum distance from the line between ball and goal for a charge.",
            SKILLS | TEAM,
        )
        self.charge_angle = gain(
            500, ANGLE, "Maximum bearing of the ball for a charge.", SKILLS | TEAM
        )
        self.keeper_patience_ms = gain(
            2000,
            TIMEOUT_MS,
            "Timeout after which the keeper clears a slow ball from the area.",
            SKILLS | TEAM | AREA,
        )
        self.keeper_spin_ratio = gain(
            500,
            RATIO,
            "Maximum ball speed for the keeper's spin kick, relative to top speed.",
            SKILLS | SQUARE | TEAM,
        )
        self.keeper_clearing_angle = gain(
            200,
            ANGLE,
            "Direction of the keeper's spin kick, from +x towards the ball's side.",
            SKILLS | SQUARE | TEAM,
        )
        # Restarts are too rare for a match's score to tune these.
        self.set_piece_switch = gain(0, SWITCH, "Plays restarts, from its own poses.", UNTUNED, 1)
        self.restart_timeout_ms = gain(3000, TIMEOUT_MS, "Longest set piece.", UNTUNED)
        self.restart_carry_mm = gain(700, PITCH_MM, "How far a taker carries the ball.", UNTUNED)
        self.restart_straight_mm = gain(80, BODY_MM, "Final straight of a run-up.", UNTUNED)
        self.kick_off_angle = gain(480, ANGLE, "Direction of our kick-off, from +x.", UNTUNED)
        self.kick_off_run_up_mm = gain(1, BODY_MM, "Run-up for a kick-off.", UNTUNED)
        self.free_ball_aim_ratio = gain(
            450, FRACTION, "How far a free ball is aimed from straight ahead to the goal.", UNTUNED
        )
        self.penalty_run_up_mm = gain(130, BODY_MM, "Run-up for a penalty.", UNTUNED)
        self.penalty_offset_mm = gain(1, BODY_MM, "How far off centre a taker hits.", UNTUNED)
        self.penalty_aim_ratio = gain(830, RATIO, "A penalty's aim, of half the goal.", UNTUNED)
        self.penalty_anticipation_ratio = gain(
            900, FRACTION, "How far the keeper follows a taker's line before the shot.", UNTUNED
        )
        self.penalty_span_ratio = gain(
            750, FRACTION, "The keeper's range at a penalty, of half the goal.", UNTUNED
        )
        self.penalty_brake_ms = gain(
            70, DURATION_MS, "The keeper's braking time at a penalty.", UNTUNED
        )
        self.penalty_charge_ratio = gain(
            800, FRACTION, "How far towards a penalty the keeper charges; 0 disables it.", UNTUNED
        )
        self.penalty_hold_ms = gain(
            500, TIMEOUT_MS, "How long the keeper holds its line once a penalty stops.", UNTUNED
        )


class Tiles:
    """A tile coder. Each tiling has a width and an offset for each feature; width 0 ignores it."""

    def __init__(self) -> None:
        self.tiling_count = 0
        self.feature_count = 0
        self.cell_count = 1
        self.widths = zeros(MAX_TILINGS * MAX_FEATURES)
        self.offsets = zeros(MAX_TILINGS * MAX_FEATURES)


class Policy:
    """The role assignment policy. `table` has a row for each cell and a byte for each action."""

    def __init__(self) -> None:
        self.kind = BY_RULE
        self.actions = 1
        self.tiles = Tiles()
        self.table = bytearray(1)
        self.formations = bytearray(MAX_ACTIONS * MAX_ROBOTS)  # by action: the roles in order


class Programs:
    """Evolved trees: one per robot id or, if `are_paired`, one each for ids 0, 1-2 and 3-4."""

    def __init__(self) -> None:
        self.count = 0
        self.are_paired = 0
        self.opcodes = bytearray(MAX_ROBOTS * MAX_PROGRAM_NODES)
        self.second_branches = bytearray(MAX_ROBOTS * MAX_PROGRAM_NODES)


class Network:
    """The `policy` role's perceptron. host/network.py validates and writes it."""

    def __init__(self) -> None:
        self.layer_count = 0  # 0 for a team with no network
        self.widths = zeros(MAX_LAYERS + 1)  # the inputs', then each layer's
        self.activations = zeros(MAX_LAYERS)
        self.shifts = zeros(MAX_LAYERS)
        self.multipliers = zeros(MAX_LAYERS * MAX_LAYER_WIDTH)  # by unit, through all layers
        self.biases = zeros(MAX_LAYERS * MAX_LAYER_WIDTH)
        self.weights = bytearray(1)


def skip_custom_roles(
    role: int, player: object, world: object, chassis: object, playbook: object
) -> None:
    """Do nothing. The default for a team with no custom roles."""


class Playbook:
    """Everything that the robots of a team have in common."""

    def __init__(self) -> None:
        self.pitch = Pitch()
        self.gains = Gains()
        self.policy = Policy()
        self.programs = Programs()
        self.network = Network()
        # Custom roles: a bit for each role code that they define, and their dispatch function.
        self.custom_role_bits = 0
        self.dispatch_custom_role = skip_custom_roles
        self.custom_roles_checksum = 0
