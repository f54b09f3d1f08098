"""Workspaces, dependencies, missing tools, and the other doors to a verification."""

import json
import os
import shutil
import subprocess

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from stayhand import verify_repo
from stayhand.core.errors import InputError
from tests.support import STAYHAND, stayhand, stayhand_json
from tests.verify.node.shops import JEST, TOOLS, break_discount, fix, manifest
from tests.verify.repos import kinds, outcome


def workspace(library, wanted):
    """A library with tests on Jest, and an app on Vitest whose test alone checks the discount."""
    return {
        ".gitignore": "node_modules\ndist\npackage-lock.json\npnpm-lock.yaml\n",
        "package.json": manifest(name="all", workspaces=["packages/*"], scripts={"test": "pnpm -r test"}),
        "pnpm-workspace.yaml": "packages: [packages/*]\n",
        "packages/shop/package.json": manifest(name="@acme/shop", **library),
        "packages/shop/src/shop.js": JEST["src/shop.js"],
        "packages/shop/test/shop.test.js": """
            const { shipping } = require("../src/shop");
            it("charges", () => expect(shipping(10)).toBe(5));
            """,
        "packages/app/package.json": manifest(
            name="app", scripts={"test": "vitest"}, dependencies={"@acme/shop": wanted}
        ),
        "packages/app/app.test.mjs": """
            import shop from "@acme/shop";
            import { expect, it } from "vitest";
            it("sells", () => expect(shop.discount(200, 15)).toBe(170));
            """,
    }


def install(repo, *command):
    """With no registry to ask: the packages need only each other. The runners are put back afterwards."""
    modules, aside = repo.path / "node_modules", repo.path.parent / "runners"
    modules.rename(aside)
    home = {"HOME": str(repo.path.parent), "PATH": os.environ["PATH"]}
    subprocess.run(
        [*command, "install", "--offline"], cwd=repo.path, env=home, check=True, capture_output=True
    )
    for runner in aside.iterdir():
        runner.rename(modules / runner.name)


def test_an_npm_workspace_is_linked_into_the_copy_from_a_worktree(make_project, tmp_path):
    repo = make_project(workspace({"main": "src/shop.js", "scripts": {"test": "jest"}}, "*"))
    install(repo, "npm", "--no-audit")
    repo.git("worktree", "add", "--quiet", str(tmp_path / "task"))
    repo.path = tmp_path / "task"
    break_discount(repo)
    result = repo.verify()
    assert result["decision"] == "block"
    assert "packages/app/app.test.mjs::sells" in result["reason"]


def test_a_pnpm_package_is_built_afresh_for_those_that_load_its_dist(make_project):
    scripts = {"test": "jest", "build": "mkdir dist && cp src/shop.js dist"}
    repo = make_project(workspace({"main": "./dist/shop.js", "scripts": scripts}, "workspace:*"))
    install(repo, "node", TOOLS / "pnpm/bin/pnpm.cjs")
    shutil.copytree(repo.path / "packages/shop/src", repo.path / "packages/shop/dist")
    break_discount(repo)
    result = repo.verify()
    assert (result["decision"], "wrong_tree" in kinds(result)) == ("block", False)
    assert "packages/app/app.test.mjs::sells" in result["reason"]


def test_a_dependent_whose_tests_did_not_run_is_unmeasured(make_project):
    files = workspace({"main": "src/shop.js", "scripts": {"test": "jest"}}, "*")
    files = {
        name.replace("packages/app", "packages/tests"): text.replace('"test": "vitest"', '"test": "mocha"')
        for name, text in files.items()
    }
    repo = make_project(files)
    break_discount(repo)
    assert "bears on packages/tests, whose tests did not run" in repo.verify()["reason"]


def test_a_stale_dist_is_no_pass(make_project):
    repo = make_project(workspace({"main": "dist/shop.js"}, "*"))
    (repo.path / "node_modules/@acme").mkdir()
    (repo.path / "node_modules/@acme/shop").symlink_to(repo.path / "packages/shop")
    shutil.copytree(repo.path / "packages/shop/src", repo.path / "packages/shop/dist")
    break_discount(repo)
    result = repo.verify()
    assert (result["decision"], "wrong_tree" in kinds(result)) == ("inconclusive", True)
    assert "packages/shop/dist/shop.js" in result["reason"]


def test_an_alias_that_leads_out_of_the_copy_is_the_wrong_tree(vitest):
    vitest.replace("vitest.config.mjs", 'new URL("./src", import.meta.url).pathname', f'"{vitest.path}/src"')
    vitest.commit()
    fix(vitest)
    assert "wrong_tree" in kinds(vitest.verify())


def test_a_dependency_is_tested_only_if_it_is_installed(jest):
    wanted = {"typescript": ">=4 <99", "ts-jest": "^1.2.3", "left-pad": "1"}
    jest.replace("package.json", '"scripts"', f'"devDependencies": {json.dumps(wanted)}, "scripts"')
    result = jest.verify()
    assert outcome(result) == ("inconclusive", {"dependencies_changed"})
    assert [name in result["reason"] for name in wanted] == [False, True, True]


def test_what_is_missing_is_named_with_its_fix(jest, tmp_path, monkeypatch):
    def refusal(**options):
        with pytest.raises(InputError) as raised:
            verify_repo(jest.path, **options)
        return raised.value.code, raised.value.message

    fix(jest)
    (jest.path / "node_modules/jest").unlink()
    code, message = refusal()
    assert (code, "Install jest" in message) == ("NO_NODE_MODULES", True)
    (jest.path / "node_modules/vitest").unlink()
    assert "Install vitest" in refusal(runner="vitest")[1]
    shutil.rmtree(jest.path / "node_modules")
    code, message = refusal()
    assert (code, "npm install" in message) == ("NO_NODE_MODULES", True)

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert refusal()[0] == "NO_NODE"


def test_a_task_is_proven_through_mcp(jest):
    task = stayhand_json("task", "add", "Ship fifty free", "--proof", "verify", cwd=jest.path)["id"]
    stayhand("task", "claim", task, cwd=jest.path)
    fix(jest)

    async def verify():
        server = StdioServerParameters(command=STAYHAND, args=["mcp"], cwd=jest.path, env=dict(os.environ))
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return await session.call_tool(
                "verify_repo", {"claims": ["test/shop.test.js > ships fifty free [boundary]"]}
            )

    assert anyio.run(verify).structured_content["fix_proven"]
    assert stayhand_json("task", "done", task, "--note", "Mended.", cwd=jest.path)["state"] == "DONE"
