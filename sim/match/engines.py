"""The three engines that run the one match loop, with identical results."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from ...host.jit.compiler import Compiler, rebind_globals
from ...host.learning.sarsa import WeightsAndTraces, create_weights_and_traces
from ...robot.behaviours.role_dispatch import call_custom_role
from ..physics import chipmunk_direct
from ..physics.forces import update_forces
from ..physics.pymunk_space import PhysicsSpace, step_space
from . import custom_roles
from .loop import MatchState, run_controllers, run_half_ticks, run_referee
from .state_records import Records, pack_state

EngineName = Literal["compiled", "portable", "python"]
FASTEST_ENGINE: EngineName = "compiled" if chipmunk_direct.SUPPORTED else "portable"
_OVERRIDES = {
    step_space: chipmunk_direct.step_space,
    call_custom_role: custom_roles.call_custom_role,
}

# The state is an array's only element, since passing numba a bare record costs several ticks.
StateArray = Records | list[MatchState]
Stepper = partial[None]  # takes `start` and `end` of `run_half_ticks`
# Binds the loop to one match. The result is valid while the space is alive.
Engine = Callable[[StateArray, PhysicsSpace, WeightsAndTraces], Stepper]


def _run_half_ticks(
    states: StateArray, space: Any, memory: WeightsAndTraces, start: int, end: int
) -> None:
    run_half_ticks(states[0], space, memory, start, end)


def _run_controllers(states: StateArray, memory: WeightsAndTraces) -> None:
    run_controllers(states[0], memory)


def _compute_forces(states: StateArray) -> None:
    update_forces(states[0].bodies)


def _run_referee(states: StateArray, memory: WeightsAndTraces) -> None:
    run_referee(states[0], memory)


def _load_compiled_engine(states: Records, memory: WeightsAndTraces) -> Engine:
    """Return an engine that runs entirely in numba, which calls Chipmunk directly."""
    loop = Compiler(_OVERRIDES).compile_entry_point(
        _run_half_ticks, states, np.zeros(1, np.int64), memory, 0, 0
    )
    return lambda states, space, memory: partial(
        loop, states, chipmunk_direct.build_address_array(space), memory
    )


def _load_portable_engine(states: Records, memory: WeightsAndTraces) -> Engine:
    """Return an engine with the outer loop and pymunk's API in CPython, and the rest in numba."""
    compiler = Compiler(_OVERRIDES)
    compiled_controllers = compiler.compile_entry_point(_run_controllers, states, memory)
    compiled_forces = compiler.compile_entry_point(_compute_forces, states)
    compiled_referee = compiler.compile_entry_point(_run_referee, states, memory)
    # Python reads fields far faster through ctypes than through NumPy.
    structure: Any = np.ctypeslib.as_ctypes_type(states.dtype)

    def bind_state(states: StateArray, space: PhysicsSpace, memory: WeightsAndTraces) -> Stepper:
        compiled_steps: dict[object, Callable[..., None]] = {
            run_controllers: lambda *_: compiled_controllers(states, memory),
            update_forces: lambda *_: compiled_forces(states),
            run_referee: lambda *_: compiled_referee(states, memory),
        }
        loop = rebind_globals(run_half_ticks, lambda value: compiled_steps.get(value, value))
        entry_point = rebind_globals(_run_half_ticks, lambda _: loop)
        return partial(entry_point, [structure.from_buffer(states)], space, memory)

    return bind_state


@cache
def load_engine(name: EngineName) -> Engine:
    """Return the engine `name`, compiling it on first use."""
    if name == "python":  # runs entirely in CPython, for debugging
        return lambda *arguments: partial(_run_half_ticks, *arguments)
    load = _load_compiled_engine if name == "compiled" else _load_portable_engine
    return load(pack_state(MatchState()), create_weights_and_traces(np.zeros(1)))
