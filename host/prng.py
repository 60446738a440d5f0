"""A small pseudorandom generator whose state is part of the match state.

Numba compiles all but `derive_seed`, with the same results as CPython.
"""

import numpy as np

_MASK = 0xFFFFFFFF


class Prng:
    """The generator's 32-bit state."""

    def __init__(self) -> None:
        self.state = 0


def derive_seed(*keys: int) -> int:
    """Return an independent 32-bit seed for `keys`, such as (purpose, seed, match index)."""
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


def next_uint32(prng: Prng) -> int:
    """Advance `prng` and return 32 bits. Multipliers are under 2^31, so products fit int64."""
    prng.state = (prng.state + 0x9E3779B9) & _MASK
    bits = prng.state
    bits = ((bits ^ (bits >> 16)) * 0x21F0AAAD) & _MASK
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & _MASK
    return bits ^ (bits >> 15)


def sample_uniform(prng: Prng) -> float:
    """Advance `prng` and return a uniform sample from [0, 1)."""
    return next_uint32(prng) / (_MASK + 1)


def sample_normal(prng: Prng) -> float:
    """Advance `prng` and return a nearly standard normal sample, from a sum of four bytes."""
    bits = next_uint32(prng)
    return ((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24) - 510) / 147.8
