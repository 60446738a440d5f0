"""Numba's override of `pymunk_space.step_space`, which calls Chipmunk's C functions directly.

Only this file and space_state.py use pymunk's private API.
"""

import platform
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymunk._chipmunk_cffi import ffi, lib

from ...host.jit.intrinsics import call_double_getter, call_double_setter, call_vector_getter
from ...robot.world import SLOTS
from .dynamics import SUBSTEP_S, Bodies
from .pymunk_space import PhysicsSpace

# These ABIs pass and return a vector as two doubles in registers. Windows x64 does not.
SUPPORTED = sys.platform != "win32" and platform.machine() in ("x86_64", "aarch64", "arm64")

# An address array holds each slot's body, then the space, then the functions.
_SPACE = SLOTS
_FUNCTION_ADDRESSES: list[int] = []


def _get_address(pointer: Any) -> int:
    return int(ffi.cast("intptr_t", pointer))


def _register_function(name: str) -> int:
    """Store the address of Chipmunk's function `name`, and return its address array index."""
    _FUNCTION_ADDRESSES.append(_get_address(ffi.addressof(lib, name)))
    return _SPACE + len(_FUNCTION_ADDRESSES)


_STEP = _register_function("cpSpaceStep")
_SET_POSITION = _register_function("cpBodySetPosition")
_SET_ANGLE = _register_function("cpBodySetAngle")
_SET_VELOCITY = _register_function("cpBodySetVelocity")
_SET_SPIN = _register_function("cpBodySetAngularVelocity")
_SET_FORCE = _register_function("cpBodySetForce")
_SET_TORQUE = _register_function("cpBodySetTorque")
_GET_POSITION = _register_function("cpBodyGetPosition")
_GET_ANGLE = _register_function("cpBodyGetAngle")
_GET_VELOCITY = _register_function("cpBodyGetVelocity")
_GET_SPIN = _register_function("cpBodyGetAngularVelocity")


def build_address_array(space: PhysicsSpace) -> NDArray[np.int64]:
    """Return the address array for `space`. It is valid only while `space` is alive."""
    address_array = np.array(
        [0] * SLOTS + [_get_address(space.space._space), *_FUNCTION_ADDRESSES], np.int64
    )
    for slot, body in space.bodies.items():
        address_array[slot] = _get_address(body._body)
    return address_array


def step_space(space: NDArray[np.int64], bodies: Bodies) -> None:
    """Apply the forces for one substep, and update `bodies`. `space` is an address array."""
    for slot in range(SLOTS):
        body = bodies.slots[slot]
        if body.present:
            body_address = space[slot]
            if bodies.pose_is_dirty:
                call_double_setter(space[_SET_POSITION], body_address, (body.x_m, body.y_m))
                call_double_setter(space[_SET_ANGLE], body_address, (body.heading_rad,))
                call_double_setter(space[_SET_VELOCITY], body_address, (body.vx_m_s, body.vy_m_s))
                call_double_setter(space[_SET_SPIN], body_address, (body.spin_rad_s,))
            call_double_setter(space[_SET_FORCE], body_address, (body.force_x_n, body.force_y_n))
            call_double_setter(space[_SET_TORQUE], body_address, (body.torque_n_m,))
    bodies.pose_is_dirty = 0
    call_double_setter(space[_STEP], space[_SPACE], (SUBSTEP_S,))
    for slot in range(SLOTS):
        body = bodies.slots[slot]
        if body.present:
            body_address = space[slot]
            body.x_m, body.y_m = call_vector_getter(space[_GET_POSITION], body_address)
            body.heading_rad = call_double_getter(space[_GET_ANGLE], body_address)
            body.vx_m_s, body.vy_m_s = call_vector_getter(space[_GET_VELOCITY], body_address)
            body.spin_rad_s = call_double_getter(space[_GET_SPIN], body_address)
