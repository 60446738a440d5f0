import pytest

from support import ROOT
from support.reference import GENERATORS, generate_page


@pytest.mark.parametrize("name", GENERATORS)
def test_reference_page_matches_code(name, request):
    path, expected = ROOT / "docs/reference" / f"{name}.md", generate_page(name)
    if request.config.getoption("--update-reference"):
        path.write_text(expected, "utf-8")
    assert "| None |" not in expected, "a field has no description"
    assert path.read_text("utf-8") == expected, "run the tests with --update-reference"
