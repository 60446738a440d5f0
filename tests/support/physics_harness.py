"""Steps the physics alone, with wheel speeds set directly, as an outside program would set them."""

import math

from fieldside.robot.world import BALL
from fieldside.sim.physics.dynamics import SUBSTEP_S, Bodies, add_robot, set_pose
from fieldside.sim.physics.forces import update_forces
from fieldside.sim.physics.pymunk_space import PhysicsSpace, step_space


def get_speed_m_s(body):
    return math.hypot(body.vx_m_s, body.vy_m_s)


class PhysicsHarness:
    def __init__(self, setup, *poses, ball=(0, 0.55), ball_velocity=(0, 0), seed=0):
        self.setup, self.bodies = setup, Bodies(setup)
        self.space = PhysicsSpace(setup, dict.fromkeys(range(len(poses)), setup.robot))
        for slot, pose in enumerate(poses):
            add_robot(self.bodies, slot, setup.robot, setup.ball)
            set_pose(self.bodies, slot, *pose)
        set_pose(self.bodies, BALL, *ball, 0)
        self.robot, self.ball = self.bodies.slots[0], self.bodies.slots[BALL]
        self.ball.vx_m_s, self.ball.vy_m_s = ball_velocity
        self.bodies.ball_model.rng.state = seed
        self.substep_count = 0

    def set_wheels(self, left_m_s, right_m_s, kick=0, slot=0):
        drivetrain, spec = self.bodies.drivetrains[slot], self.setup.robot

        def convert_to_duty(speed_m_s):
            level = abs(speed_m_s) / spec.get_full_duty_speed_m_s()
            duty = spec.dead_band + level * (1 - spec.dead_band) if speed_m_s else 0
            return round(math.copysign(1000 * duty, speed_m_s))

        drivetrain.left_duty_permille = convert_to_duty(left_m_s)
        drivetrain.right_duty_permille = convert_to_duty(right_m_s)
        drivetrain.kick = kick
        return self

    def run_substep(self):
        update_forces(self.bodies)
        step_space(self.space, self.bodies)
        self.substep_count += 1

    def run_for(self, duration_s):
        for _ in range(round(duration_s / SUBSTEP_S)):
            self.run_substep()
        return self

    def run_to(self, time_s):
        return self.run_for(time_s - self.substep_count * SUBSTEP_S)

    def run_until(self, predicate, timeout_s=5):
        while not predicate():
            assert self.substep_count * SUBSTEP_S < timeout_s, "the condition never became true"
            self.run_substep()
        return self
