"""A validated role file: its role names, formations and dispatcher."""

import ast
import io
import linecache
import zlib
from functools import cache
from typing import Any, Self, TypeGuard

from pydantic import Field, model_validator

from ...robot import toolkit
from ...robot.playbook import MAX_ACTIONS
from ...robot.world import CHOOSE_OWN_ROLE, MAX_ROBOTS
from ..formations import FORMATIONS, POLICY_NAME, ROLE_NAMES, Formation, format_unknown_role
from ..specs import Spec
from .subset_validator import BUILT_INS, RoleFileError, parse_source, validate_subset

MAX_SOURCE_BYTES = 32 << 10
_MAX_FORMATIONS = MAX_ACTIONS - len(FORMATIONS)
_ARGUMENTS = "player, world, chassis, playbook"
DISPATCHER = "__play_by_code"


class RoleFile:
    """A parsed role file. The constructor raises RoleFileError outside the language subset."""

    def __init__(self, file_name: str, source: str) -> None:
        self.file_name, self.source = file_name, source
        self.checksum = zlib.crc32(source.encode()) >> 2
        # The transpiler and numba's cache read the source by this name, which no real file has.
        self.path = f"roles-{self.checksum:x}/{file_name}"
        module = parse_source(source, file_name)
        validate_subset(module, file_name)
        self._functions = [
            node
            for node in module.body
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
        ]
        self._check_roles(has_formations=any(map(is_formations, module.body)))
        defined_names = list(dict.fromkeys(node.name for node in self._functions))
        self.role_names = tuple(dict.fromkeys((*ROLE_NAMES, *defined_names)))
        self.codes = {name: self.role_names.index(name) for name in defined_names}
        self.formations = self._read_formations(module)

    @property
    def requires_network(self) -> bool:
        """Whether a formation names the built-in role `policy`."""
        return POLICY_NAME not in self.codes and any(POLICY_NAME in row for row in self.formations)

    def _check_roles(self, has_formations: bool) -> None:
        max_role_count = CHOOSE_OWN_ROLE - len(ROLE_NAMES)
        if not (self._functions or has_formations) or len(self._functions) > max_role_count:
            raise RoleFileError(
                self.file_name, None, f"it must define 1 to {max_role_count} roles, or `play`"
            )
        for node in self._functions:
            if len(node.args.args) != len(_ARGUMENTS.split()):
                cause = f"a role takes ({_ARGUMENTS}), and a helper's name starts with _"
                raise RoleFileError(self.file_name, node.lineno, cause)

    def _read_formations(self, module: ast.Module) -> tuple[Formation, ...]:
        """Return FORMATIONS or, by default, one formation for each new role."""
        assignments = [node for node in module.body if is_formations(node)]
        if not assignments:
            new_names = self.role_names[len(ROLE_NAMES) :][:_MAX_FORMATIONS]
            return tuple(_pad_formation(["goalkeeper", "attacker", name]) for name in new_names)
        node = assignments[-1]
        try:
            rows = [_pad_formation(row.split()) for row in ast.literal_eval(node.value)]
        except ValueError, TypeError, AttributeError:
            rows = []
        if not 0 < len(rows) <= _MAX_FORMATIONS:
            cause = f"FORMATIONS must list 1 to {_MAX_FORMATIONS} strings of 2 to 5 role names"
            raise RoleFileError(self.file_name, node.lineno, cause)
        known_names = (*self.role_names, POLICY_NAME)
        for name in (name for row in rows for name in row if name not in known_names):
            raise RoleFileError(self.file_name, node.lineno, format_unknown_role(name, known_names))
        return tuple(rows)

    def format_dispatcher(
        self, prologue: str = "pass", leading_arguments: str = "", epilogue: str = "pass"
    ) -> str:
        """Return the source of DISPATCHER, whose own names cannot hide a role's."""
        arguments = "__player, __world, __chassis, __playbook"
        branches = "".join(
            f"    if __role == {code}:\n        {name}({leading_arguments}{arguments})\n"
            for name, code in self.codes.items()
        )
        return f"def {DISPATCHER}(__role, {arguments}):\n    {prologue}\n{branches}    {epilogue}\n"

    def load_unchecked_dispatcher(self) -> Any:
        """Define the functions with no run-time checks, and return DISPATCHER."""
        source = f"{self.source}\n{self.format_dispatcher()}"
        register_source(self.path, source)
        module = ast.parse(source)
        scope = {"__builtins__": BUILT_INS, "__name__": __name__}
        for node in list(module.body):
            if isinstance(node, ast.ImportFrom):
                scope |= {alias.name: getattr(toolkit, alias.name) for alias in node.names}
            if isinstance(node, ast.ImportFrom) or is_formations(node):
                module.body.remove(node)
            if isinstance(node, ast.FunctionDef):  # annotations were not checked, so must not run
                node.returns = None
                for argument in node.args.args:
                    argument.annotation = None
        exec(compile(module, self.path, "exec"), scope)
        return scope[DISPATCHER]


def register_source(path: str, source: str) -> None:
    """Store `source` in `linecache`, for the transpiler and numba's cache.

    Unlike `splitlines`, Python counts only newlines as line ends.
    """
    linecache.cache[path] = (len(source), None, io.StringIO(source, None).readlines(), path)


def is_formations(node: ast.stmt) -> TypeGuard[ast.Assign]:
    """Return whether `node` assigns FORMATIONS."""
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FORMATIONS"


def _pad_formation(row: list[str]) -> Formation:
    if not 2 <= len(row) <= MAX_ROBOTS:
        raise ValueError
    return (*row, *("defender", "supporter", "defender")[len(row) - 2 :])


_get_role_file = cache(RoleFile)


class OwnRoles(Spec):
    """A role file's name and source, as stored in a team file."""

    file_name: str = Field(
        max_length=255, pattern=r"^[^\x00-\x1f/]+$", description="The name shown in error messages."
    )
    # Migrating a version 1 file's field names can lengthen its source by half.
    source: str = Field(max_length=MAX_SOURCE_BYTES * 3 // 2, description="The role file's text.")

    @property
    def file(self) -> RoleFile:
        """The parsed file."""
        return _get_role_file(self.file_name, self.source)

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        _get_role_file(self.file_name, self.source)
        return self
