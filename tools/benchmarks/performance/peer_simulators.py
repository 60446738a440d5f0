"""Other simulators, timed on the same workload as Fieldside's."""

import subprocess
import time
from collections.abc import Callable
from importlib import import_module
from tempfile import TemporaryDirectory

from ....host.errors import FieldsideError, require_extra
from . import psim_script


def check_peers() -> None:
    """Raise FieldsideError if a peer is not installed, before any measurement starts."""
    for module in ("uv", "gymnasium", "pettingzoo", "vmas"):
        with require_extra(module, "peers"):
            import_module(module)


def run_in_psim_environment(measure: Callable[..., float], *arguments: int) -> float:
    """Call `measure`, a function of `psim_script`, in pSim's own Python environment."""
    from uv import find_uv_bin

    script = [find_uv_bin(), "run", "--script", psim_script.__file__, measure.__name__]
    with TemporaryDirectory() as directory:  # pSim writes a file into the working directory
        process = subprocess.run(
            [*script, *map(str, arguments)], cwd=directory, capture_output=True, text=True
        )
    if process.returncode:
        raise FieldsideError(f"pSim did not run: {' '.join(process.stderr.split())[-300:]}")
    return float(process.stdout.split()[-1])  # pSim prints too


def measure_vmas_steps_per_s(batch_size: int, step_count: int) -> float:
    """Time 3v3 football with random actions for both teams, since VMAS's own AI is far slower."""
    import torch
    import vmas

    torch.set_num_threads(1)
    env = vmas.make_env("football", batch_size, ai_red_agents=False, seed=0)
    actions = [env.get_random_actions() for _ in range(step_count)]
    started_s = time.process_time()
    for action in actions:
        env.step(action)
    return batch_size * step_count / (time.process_time() - started_s)
