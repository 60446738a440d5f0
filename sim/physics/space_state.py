"""Saves all that a space carries between steps, for another that was built in the same way.

pymunk's own copy loses the bias velocities and reorders polygons' vertices, so it diverges.
"""

from typing import Any, NamedTuple

import pymunk
from pymunk._chipmunk_cffi import ffi, lib
from pymunk.arbiter import _arbiter_from_dict, _arbiter_to_dict

from .pymunk_space import PhysicsSpace

_MOTION_ATTRIBUTES = ("position", "angle", "velocity", "angular_velocity")
# `v_bias` and `w_bias` in a 64-bit `struct cpBody`, in doubles. They have no accessor.
_BIAS_DOUBLES = slice(24, 27)
_SEPARATION_M = 10.0  # longer than any pitch


class SpaceState(NamedTuple):
    """Everything that a space carries from one step to the next."""

    motions: dict[int, list[Any]]  # by slot
    bias_velocities: dict[int, list[float]]  # with which the next step undoes an overlap
    arbiters: list[dict[str, Any]]  # cached contacts, whose shapes "a" and "b" are indices
    timestamp: int
    time_step_s: float


def _get_doubles(body: pymunk.Body) -> Any:
    return ffi.cast("double *", body._body)


def save_space_state(space: PhysicsSpace) -> SpaceState:
    """Return a copy of `space`'s motions and cached contacts."""
    bodies, handle = space.bodies.items(), space.space._space
    indices: dict[Any, Any] = {shape._shape: i for i, shape in enumerate(space.space.shapes)}
    return SpaceState(
        {slot: [getattr(body, name) for name in _MOTION_ATTRIBUTES] for slot, body in bodies},
        {slot: list(_get_doubles(body)[_BIAS_DOUBLES]) for slot, body in bodies},
        [_arbiter_to_dict(arbiter, indices) for arbiter in space.space._get_arbiters()],
        lib.cpSpaceGetTimestamp(handle),
        lib.cpSpaceGetCurrentTimeStep(handle),
    )


def _add_arbiters(space: PhysicsSpace, arbiters: list[dict[str, Any]]) -> None:
    shapes = list(space.space.shapes)
    for arbiter in arbiters:
        fields = arbiter | {key: shapes[arbiter[key]] for key in "ab"}
        lib.cpSpaceAddCachedArbiter(space.space._space, _arbiter_from_dict(fields, space.space))


def restore_space_state(space: PhysicsSpace, state: SpaceState) -> None:
    """Load `state` into `space`, which must not have been stepped."""
    handle = space.space._space
    if separated := [arbiter for arbiter in state.arbiters if arbiter["stamp"] != state.timestamp]:
        # An added arbiter counts as touching. One step with every body apart separates it.
        for slot, body in space.bodies.items():
            body.position = _SEPARATION_M * (slot + 1), 0
        lib.cpSpaceSetTimestamp(handle, state.timestamp - 1)  # first, or the contacts would expire
        _add_arbiters(space, separated)
        space.space.step(state.time_step_s)
    for slot, body in space.bodies.items():
        for name, value in zip(_MOTION_ATTRIBUTES, state.motions[slot], strict=True):
            setattr(body, name, value)
        _get_doubles(body)[_BIAS_DOUBLES] = state.bias_velocities[slot]
    lib.cpSpaceSetTimestamp(handle, state.timestamp)
    lib.cpSpaceSetCurrentTimeStep(handle, state.time_step_s)
    _add_arbiters(space, [arbiter for arbiter in state.arbiters if arbiter not in separated])
