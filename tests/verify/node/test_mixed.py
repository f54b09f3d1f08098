"""A repository with Python at the top and TypeScript in a folder."""

import shutil

import pytest

from stayhand.core.errors import InputError
from tests.verify.node import shops
from tests.verify.repos import SHOP, claims, kinds, outcome


@pytest.fixture
def both(make_project, python):
    repo = make_project(shops.VITEST, "web")
    repo.python = python
    for name, text in (SHOP | {"stayhand.toml": shops.VITEST["stayhand.toml"]}).items():
        repo.write(name, text)
    repo.commit()
    return repo


def verdicts(result):
    return {runner["name"]: runner["decision"] for runner in result["artefact"]["runners"]}


def test_a_fix_in_each_language_is_judged_by_each_runner(both):
    both.fix()
    shops.fix(both)
    named = ["tests", "web/test/shop.test.ts > ships fifty free [boundary]"]
    result = both.verify(claims=named)
    assert outcome(result) == ("merge", set())
    assert verdicts(result) == {"pytest": "merge", "vitest": "merge"}
    fixed = {name for name, kind in claims(result).items() if kind == "fixed"}
    assert fixed == {"test_fifty_ships_free", r"ships fifty free \[boundary]"}
    covered = {file["path"] for file in result["artefact"]["files"] if file["covered_lines"]}
    assert covered == {"shop.py", "web/src/shop.ts"}


def test_a_runner_that_the_patch_does_not_concern_need_not_be_installed(both):
    shutil.rmtree(both.path / "web" / "node_modules")
    both.fix()
    assert verdicts(both.verify()) == {"pytest": "merge"}
    shops.break_discount(both)
    with pytest.raises(InputError) as refusal:
        both.verify()
    assert refusal.value.code == "NO_NODE_MODULES"
    alone = both.verify(runner="pytest")
    assert alone["decision"] == "inconclusive"
    assert "unmeasured_file" in kinds(alone)


def test_a_file_that_only_the_other_language_reads_brings_in_its_runner_whose_block_stands(both):
    both.write("rates.json", '{"fee": 5}')
    both.replace("web/src/shop.ts", "? 0 : 5", "? 0 : rates.fee")
    both.append("web/src/shop.ts", 'import rates from "../../rates.json";\n')
    both.commit()
    both.write("rates.json", '{"fee": 6}')
    both.fix()
    result = both.verify()
    assert verdicts(result) == {"pytest": "merge", "vitest": "block"}
    assert (result["decision"], result["fix_proven"]) == ("block", False)


def test_an_unknown_runner_names_the_known_ones(both):
    with pytest.raises(InputError, match=r"pytest, vitest, jest.*\[verify\.runners\]") as refusal:
        both.verify(runner="mocha")
    assert refusal.value.code == "UNKNOWN_RUNNER"


def test_code_with_no_runner_says_how_to_name_one(make_project):
    repo = make_project({"package.json": shops.manifest(scripts={"test": "mocha"}), "index.js": "f();\n"})
    repo.write("index.js", "g();\n")
    result = repo.verify()
    assert (result["decision"], result["fix_proven"]) == ("inconclusive", False)
    assert [found["kind"] for found in result["artefact"]["findings"]] == ["unknown_runner"]
    assert result["artefact"]["reviewable"]
    assert "index.js" in result["reason"] and "[verify.runners]" in result["reason"]
    repo.write("package.json", '{"scripts": {"test": "jest"},}')
    repo.commit()
    assert "package.json is not valid JSON" in repo.verify()["reason"]
