"""The examples beside each row of the shell's tables."""

import pkgutil
from importlib import import_module
from typing import get_args

import pytest

from stayhand.coding import defaults, tools
from stayhand.coding.notes import Notes
from stayhand.coding.site import Site
from stayhand.shell import catalog, programs
from stayhand.shell.effects import UNKNOWN, Effects, Kind

MODULES = {
    each.name: import_module(f"{programs.__name__}.{each.name}")
    for each in pkgutil.iter_modules(programs.__path__)
}


def rows(module):
    tables = (value for name, value in vars(module).items() if name.isupper() and isinstance(value, tuple))
    return [row for table in tables for row in table if isinstance(row, programs.Row)]


def listed(examples):
    return [examples] if isinstance(examples, str) else list(examples)


@pytest.fixture
def site(folder):
    return Site(str(folder), str(folder), Notes("run"))


def effects(command, site):
    """Each as "KIND" and as "KIND TARGET", with paths from the project and `?` for what is unknown."""
    found = tools.effects_of("shell", "Bash", {"command": command}, site)
    pairs = [
        (kind, " ".join([target, *names, *options, *([f"@{revision}"] if revision else [])]))
        for kind, target, names, options, revision in found.found
    ]
    pairs += [("fetch" if each.use == "read" else each.use, each.name) for each in found.places]
    pairs += [("download", path) for path, _ in found.downloads]
    said = {kind for kind, _ in pairs}
    for kind, target in pairs:
        plain = (
            target.replace(UNKNOWN, "?")
            .replace("/a/../", "/")
            .replace("/./", "/")
            .replace("/. ", " ")
            .removesuffix("/.")
        )
        said.add(f"{kind} {plain.replace(site.root + '/', '').replace(site.root, '.')}")
    return said


@pytest.mark.parametrize("name", [name for name, module in MODULES.items() if rows(module)])
def test_each_row_matches_its_examples_and_not_its_counter_examples(name, site):
    wrong = []
    for row in rows(MODULES[name]):
        assert row.yes, row.command
        kinds = set()
        for example in listed(row.yes):
            command, _, expected = example.partition(" => ")
            kinds.add((expected or row.does).split()[0])
            if (expected or row.does) not in effects(command, site):
                wrong.append((example, effects(command, site)))
        wrong += [(command, kinds) for command in listed(row.no) if kinds & effects(command, site)]
    assert wrong == []


def test_the_catalog_lists_just_the_programs_of_each_table():
    for name in set(catalog.PROGRAMS.values()):
        named = {program for row in MODULES[name].TABLE for program in row.command.split()[0].split("|")}
        assert named == {program for program, table in catalog.PROGRAMS.items() if table == name}


def test_a_rule_knows_every_effect_and_any_other_is_an_error(site):
    known = Effects()
    for kind in get_args(Kind):
        known.add(kind, f"{site.root}/a")
    assert {rule for rule, _ in defaults.concerns(known, site)} <= set(defaults.RULES)
    known.add("melt", "a")
    with pytest.raises(LookupError, match="melt"):
        list(defaults.concerns(known, site))
    with pytest.raises(ValueError, match="melt"):
        defaults.checks([("melt", "a")], site.folder)
