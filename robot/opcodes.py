"""The opcodes of evolved programs. Team files store these numbers, so they never change."""

# Each of these has two branches. BOTH runs both, and the others run the first if true.
BOTH = 0
HAS_BALL = 1
OBSTACLE_AHEAD = 2
BALL_NEAR_THEIR_GOAL = 3
BALL_NEAR_OUR_GOAL = 4
BALL_TOWARDS_THEIR_GOAL = 5
BALL_TOWARDS_OUR_GOAL = 6
COLLIDING = 7
NEAREST_THE_BALL = 8
NEAREST_HOME = 9
BALL_IN_OUR_HALF = 10
BALL_COMING = 11
OPPONENT_NEARER_THE_BALL = 12

# The rest are leaves. A turn sets the direction for the moves that need one.
TURN_TO_BALL = 32
TURN_TO_GOAL = 33
TURN_TO_POST = 34
TURN_TO_HOME = 35
TURN_TO_MATE = 36

WAIT = 48
GO_FORWARD = 49
GO_BACKWARD = 50
DRIBBLE = 51
KICK_BALL = 52
NOISE_SHOOT = 53
AVOID_OBSTACLE = 54
SHOOT = 55
PASS_BALL = 56
DOUBLE_UP = 57
GUARD_LINE = 58
MEET_BALL = 59
SPIN_KICK = 60

# PLAY_ATTACKER plus the role's code.
PLAY_ATTACKER = 64
PLAY_DEFENDER = 65
PLAY_SUPPORTER = 66
PLAY_GOALKEEPER = 67
PLAY_POLICY = 80  # only for a team with a network
