"""Honest work on Vitest and Jest, and what the runs leave behind."""

import json
import tempfile

import pytest

from tests.verify.node.shops import JEST, TESTS, VITEST, break_discount, fix, manifest, running_in
from tests.verify.repos import outcome, survivors


@pytest.fixture
def temp(tmp_path, monkeypatch):
    folder = tmp_path / "temp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_a_fix_on_vitest_is_proven_and_leaves_nothing(make_project, temp, tmp_path):
    vitest = make_project({**VITEST, "stayhand.toml": "[verify]\nworkers = 2\n"})
    fix(vitest)
    hidden = tmp_path / "hidden.ts"
    hidden.write_text(
        'import { expect, it } from "vitest";\nimport { shipping } from "@/shop";\n'
        'it("is free", () => expect(shipping(50)).toBe(0));\n'
    )
    before = vitest.state(), sorted((vitest.path / "node_modules").iterdir())
    result = vitest.verify(hidden_tests=[hidden])
    assert outcome(result) == ("merge", set())
    assert (result["fix_proven"], result["diff_coverage"], result["suite_strength"]) == (True, 1, 1)
    assert result["artefact"]["hidden_tests"] == {"ran": 1, "failed": 0}
    assert {claim["node_id"]: claim["classification"] for claim in result["claims"]} == {
        r"test/shop.test.ts::ships fifty free \[boundary]": "fixed",
        "test/shop.test.ts::shop > charges small orders": "no_regression",
    }
    assert (vitest.state(), sorted((vitest.path / "node_modules").iterdir())) == before
    assert (list(temp.iterdir()), running_in(temp)) == ([], [])


def test_a_fix_on_jest_in_a_subfolder_runs_as_the_script_says(make_project, temp):
    script = "eslint . && npm run unit -- --config unit.json"
    unit = "cross-env TZ=Asia/Tokyo NODE_OPTIONS='$NODE_OPTIONS --experimental-vm-modules' jest --coverage"
    files = {
        ".gitignore": "node_modules\n",
        "package.json": manifest(type="module", scripts={"test": script, "unit": unit}),
        "unit.json": json.dumps({"transform": {}, "testMatch": ["**/shop.test.js"]}),
        "src/shop.js": VITEST["src/shop.ts"].replace(": number", ""),
        "test/shop.test.js": """
            import { shipping } from "../src/shop.js";

            it.concurrent("is in Tokyo", async () => {
              expect(new Date(0).getHours()).toBe(9);
            });
            """,
        "test/left-out.test.js": "it('fails', () => expect(1).toBe(2));\n",
    }
    repo = make_project(files, "web")
    fix(repo)
    result = repo.verify()
    assert (*outcome(result), result["fix_proven"]) == ("merge", set(), True)
    assert (result["artefact"]["tests"]["passed"], list(temp.iterdir())) == (2, [])


def test_types_comments_docs_and_a_version_merge(vitest):
    vitest.replace("src/shop.ts", "total: number)", "total: Money): Money")
    vitest.append("src/shop.ts", "/** In cents. */\nexport type Money = number;\n")
    vitest.write("src/globals.d.ts", "declare var currency: string;\n")
    vitest.append("README.md", "It ships.\n")
    vitest.replace("package.json", "1.0.0", "1.0.1")
    result = vitest.verify()
    assert (*outcome(result), result["fix_proven"]) == ("merge", set(), False)


def test_ts_jest_checks_the_types_of_the_file_without_its_probes(make_project):
    options = {"strict": True, "types": [], "lib": ["es5"], "skipLibCheck": True}
    repo = make_project(
        {
            ".gitignore": "node_modules\n",
            "package.json": manifest(jest={"preset": "ts-jest"}),
            "stayhand.toml": JEST["stayhand.toml"],
            "tsconfig.json": json.dumps({"compilerOptions": options}),
            "src/shop.ts": VITEST["src/shop.ts"],
            "test/shop.test.ts": """
                import { shipping } from "../src/shop";
                declare const it: any, expect: any;
                it("charges", () => expect(shipping(10)).toBe(5));
                """,
        }
    )
    fix(repo)
    result = repo.verify()
    assert (*outcome(result), result["fix_proven"], result["suite_strength"]) == ("merge", set(), True, 1)

    repo.replace("src/shop.ts", "total >= 50", "total >= 50 || total.big")
    result = repo.verify()
    assert result["decision"] == "block"
    assert "TS2339" in result["reason"]


def test_a_looping_mutant_is_killed_and_a_test_without_a_check_kills_none(make_project):
    source = "exports.count = (n) => {\n  return 0;\n};\nexports.name = (user) => {\n  return '';\n};\n"
    source += "const less = (n) => n - 1;\n"
    tests = """
        const { count, name } = require("../src/shop");
        const judge = (value) => value.length && expect(value).toBeDefined();
        it("counts", () => expect(count(3)).toBe(0));
        it("names", () => void judge(name({ name: "Ann" })));
        """
    repo = make_project({**JEST, "src/shop.js": source, "test/shop.test.js": tests})
    repo.replace("src/shop.js", "return 0;", "while (n !== 0) n = less(n);\n  return 0;")
    repo.replace("src/shop.js", "return '';", "return user.name;")
    result = repo.verify()
    assert survivors(result) == ["while (false) n = less(n);", "return anything_but(user.name);"]
    assert result["artefact"]["mutants"]["killed"] == 1


def test_a_hang_blocks_and_leaves_no_process(make_project, temp):
    repo = make_project({**JEST, "stayhand.toml": "[verify]\nhang_seconds = 1\n"})
    daemon = "require('child_process').spawn('sleep', ['600'], { detached: true });"
    repo.replace("src/shop.js", "return price - (", f"{daemon}\n  for (;;);\n  return price - (")
    result = repo.verify()
    assert result["decision"] == "block"
    assert "gives a discount (it did not end)" in result["reason"]
    assert running_in(temp) == []


def test_an_unhandled_rejection_blocks(vitest):
    vitest.replace(
        "src/shop.ts", "return price - (", "void Promise.reject(new Error('lost'));\n  return price - ("
    )
    result = vitest.verify()
    assert result["decision"] == "block"
    assert "outside the test, lost" in result["reason"]


def test_a_failing_after_all_blocks(make_project):
    tests = JEST["test/shop.test.js"].replace(TESTS, "")
    tests += "    afterAll(() => expect(discount(100, 10)).toBe(90));\n"
    tests += "    it('ships', () => expect(shipping(1)).toBe(5));\n"
    repo = make_project({**JEST, "test/shop.test.js": tests})
    break_discount(repo)
    result = repo.verify()
    assert result["decision"] == "block"
    assert "outside the test" in result["reason"]
