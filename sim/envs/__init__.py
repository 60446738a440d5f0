"""Gymnasium and PettingZoo environments on the one match loop. See docs/environments.md."""

from ...host.errors import require_extra

with require_extra("Gymnasium or PettingZoo", "rl"):
    import gymnasium

    from .policy_env import PolicyEnv, PolicyVectorEnv
    from .roles_env import RolesEnv
    from .teams_env import TeamsEnv
    from .wheels_env import WheelsEnv, WheelsVectorEnv

__all__ = ["PolicyEnv", "PolicyVectorEnv", "RolesEnv", "TeamsEnv", "WheelsEnv", "WheelsVectorEnv"]

gymnasium.register(
    "Fieldside/Policy-v0",
    f"{__name__}:PolicyEnv",
    vector_entry_point=f"{__name__}:PolicyVectorEnv",
)
gymnasium.register("Fieldside/Roles-v0", f"{__name__}:RolesEnv")
gymnasium.register(
    "Fieldside/Wheels-v0",
    f"{__name__}:WheelsEnv",
    vector_entry_point=f"{__name__}:WheelsVectorEnv",
)
