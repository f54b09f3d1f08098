"""Nothing that a user can type or be told is missing from the manual."""

import re

import pytest

from stayhand.doors.cli.app import COMMANDS
from tests.docs import codes, reference
from tests.support import ROOT

LEAVES = [context for name in COMMANDS for context in reference.leaves(name)]


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "Run `make reference`."


@pytest.mark.parametrize("context", LEAVES, ids=lambda context: context.command_path)
def test_every_command_has_help_an_example_and_the_common_options(context):
    assert context.command_path in context.command.help.partition("Example")[2]
    assert [option.name for option in reference.own_options(context) if not option.help] == []
    assert {"json", "yes"} <= {option.name for option in context.command.params}


def test_every_code_is_explained_and_no_other():
    explained = {code for meanings in reference.MEANINGS.values() for code in meanings}

    assert explained == codes.raised().keys()


def test_every_variable_is_on_the_configuration_page():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py") if "verify" not in path.parts)
    page = (ROOT / "docs" / "configuration.md").read_text()

    assert {name for name in re.findall(r'"(STAYHAND_[A-Z_]+)"', source) if f"`{name}`" not in page} == set()
