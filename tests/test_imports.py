"""What import-linter's contracts in pyproject.toml cannot express."""

import ast
import importlib.util

from support import ROOT

SOURCES = [path.relative_to(ROOT) for path in (ROOT / "robot").rglob("*.py")]


def list_imports(source):
    package = ".".join(("fieldside", *source.parent.parts))
    for node in ast.walk(ast.parse((ROOT / source).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_controller_imports_no_library_or_board_module():
    imports = {
        name for source in SOURCES if "board" not in source.parts for name in list_imports(source)
    }
    external_imports = {
        name for name in imports if not name.startswith("fieldside.robot.") or ".board" in name
    }
    assert external_imports == {"array.array"}
