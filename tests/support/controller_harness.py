"""A fake host that builds arbitrary frames, and a harness that feeds them to one controller."""

from fieldside.host.config.pitches import PITCHES
from fieldside.host.control.factories import create_chassis, create_playbook
from fieldside.host.teams.loader import resolve_team
from fieldside.robot.controller import TICK_MS, Controller, receive_bytes, run_tick
from fieldside.robot.numeric.arrays import zeros
from fieldside.robot.protocol.command_frames import encode_session, encode_targets, encode_wheels
from fieldside.robot.protocol.frame import DIRECT_LINK, NO_ROBOT, Header, compute_team_seed
from fieldside.robot.protocol.world_frame import encode_world
from fieldside.robot.world import ATTACKER, BALL, FIRST_OPPONENT, PLAY, World

TEAM_NUMBER = 0x1234
SEED = compute_team_seed(TEAM_NUMBER)
VSSS = PITCHES["vsss-3v3"]
THESIS = PITCHES["thesis-4v4"]


def create_world(
    ball=(300, 0), teammates=((0, 0, 0),), opponents=(), role=ATTACKER, velocity=(0, 0)
):
    """Return a `World` from positions in mm. None marks an unseen object."""
    world = World()
    poses = {BALL: ball, **dict(enumerate(teammates)), **dict(enumerate(opponents, FIRST_OPPONENT))}
    for slot, pose in poses.items():
        if pose:
            world.seen |= 1 << slot
            world.x_mm[slot], world.y_mm[slot] = pose[:2]
    for teammate, pose in enumerate(teammates):
        world.heading[teammate] = pose[2] if pose else 0
        world.role[teammate] = role
    world.ball_vx_mm_s, world.ball_vy_mm_s = velocity
    return world


def create_header(**fields):
    """Return a `Header` with `fields` set."""
    header = Header()
    vars(header).update(fields)
    return header


class FakeHost:
    """Builds frames. Its link is direct by default, so robots need no handshake."""

    def __init__(self, session=7, seed=SEED, sequence=0):
        self.session, self.seed, self.sequence = session, seed, sequence

    def _build_frame(self, encode, *payload, sequence_delta=1, state=PLAY, **fields):
        data = bytearray(64)
        header = create_header(sequence=self.sequence + sequence_delta, state=state, **fields)
        seed = self.seed if encode is encode_session else self.seed ^ self.session
        return bytes(data[: encode(data, 0, *payload, header, seed)])

    def build_session_frame(self, is_direct=True, **fields):
        """Return a session frame."""
        poll_id = DIRECT_LINK if is_direct else NO_ROBOT
        return self._build_frame(
            encode_session, self.session, 0, sequence_delta=0, poll_id=poll_id, **fields
        )

    def echo_challenge(self, challenge, received_ms, robot_id=0):
        """Return a session frame that echoes `robot_id`'s `challenge`."""
        fields = {"poll_id": robot_id, "timestamp_ms": received_ms}
        return self._build_frame(
            encode_session, self.session, challenge, sequence_delta=0, **fields
        )

    def build_world_frame(self, world=None, robots=3, **header):
        """Return the next world frame."""
        self.sequence += 1
        return self._build_frame(
            encode_world, world or create_world(), robots, sequence_delta=0, **header
        )

    def build_wheels_frame(self, left, right, kick_bits=0, **header):
        """Return the next wheel command frame, with the same speeds for every robot."""
        self.sequence += 1
        return self._build_frame(
            encode_wheels, [left] * 5, [right] * 5, kick_bits, sequence_delta=0, **header
        )

    def build_targets_frame(self, x_mm, y_mm, heading=0, **header):
        """Return a frame with the same restart position for every robot."""
        headings = zeros(5)
        headings[0] = heading
        return self._build_frame(encode_targets, [x_mm] * 5, [y_mm] * 5, headings, **header)


class ControllerHarness:
    """One controller with a manual clock."""

    def __init__(self, setup=VSSS, team=None, robot_id=0, now_ms=0):
        self.playbook = create_playbook(team or resolve_team("rule", setup), setup)
        self.controller = Controller()
        self.controller.chassis = create_chassis(setup.robot, robot_id, SEED)
        self.now_ms = now_ms

    def receive_chunk(self, chunk):
        """Pass `chunk` to the controller, without a tick."""
        receive_bytes(self.controller, self.playbook, chunk, len(chunk), self.now_ms)

    def step(self, chunk=b"", step_ms=TICK_MS):
        """Advance the clock by `step_ms`, receive `chunk` and tick. Return the duty."""
        self.now_ms = (self.now_ms + step_ms) % 2**30
        self.receive_chunk(chunk)
        run_tick(self.controller, self.playbook, self.now_ms)
        return self.duty

    @property
    def duty(self):
        """The left and right duty, in thousandths."""
        return self.controller.drive.left_duty_permille, self.controller.drive.right_duty_permille
