"""The role names, and the formation that each of a policy's actions selects."""

from collections.abc import Iterable

from .errors import suggest_choice

ROLE_NAMES = ("attacker", "defender", "supporter", "goalkeeper")

POLICY_NAME = "policy"  # the role of a team's network

Formation = tuple[str, ...]


def _parse_formations(rows: str) -> tuple[Formation, ...]:
    names = {name[0].upper(): name for name in (*ROLE_NAMES, POLICY_NAME)}
    return tuple(tuple(names[initial] for initial in row) for row in rows.split())


# The thesis's Table 4-2, for players in order of id.
PERMUTATIONS = _parse_formations("GADSS GASDS GDASS GDSAS GSADS GSDAS")
# For the robot nearest home, the two others nearest the ball, then the rest by nearness to home.
# The last two differ from the third only in teams of four or five.
FORMATIONS = _parse_formations("GADSS GASDS GAADS GDASS AAAAS DAASS GAAAD GAASD")
# These come first for a team with a network and no formations of its own.
NETWORK_FORMATIONS = _parse_formations("PPPPP GPPPP GPDPP PAPPP")
FORMATION_COUNTS = {1: 1, 2: 6, 3: 6, 4: 8, 5: 8}  # by robots a side


def format_unknown_role(name: str, role_names: Iterable[str]) -> str:
    """Return the error message for a role `name` that is not among `role_names`."""
    if name == POLICY_NAME:
        return f"the role {name} requires a team with a network, such as neural"
    return f"unknown role {name!r}; {suggest_choice(name, role_names)}"


def fit_formations(formations: tuple[Formation, ...], robot_count: int) -> tuple[Formation, ...]:
    """Give the last robot each new role that no formation assigns in a team of `robot_count`.

    Only the first formation that lists the role, and gives that robot a built-in role, changes.
    """
    indices = range(robot_count) if robot_count > 1 else [1]  # a lone robot does not keep goal
    rows = [list(formation) for formation in formations]
    for name in dict.fromkeys(name for row in rows for name in row if name not in ROLE_NAMES):
        if any(row[index] == name for row in rows for index in indices):
            continue
        for row in rows:
            if name in row and row[indices[-1]] in ROLE_NAMES:
                row[row.index(name)], row[indices[-1]] = row[indices[-1]], name
                break
    return tuple(map(tuple, rows))
