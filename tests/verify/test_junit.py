"""Runners that are named in `[verify]`: the real `node --test`, and reports in the shapes that others write."""

import os

import pytest

from stayhand.core.errors import StayhandError
from stayhand.verify.runners.junit import reports, rust
from tests.verify.repos import Repo, kinds, outcome

NODE = "node --test --test-reporter=junit --test-reporter-destination={report}"
TESTS = "test/shop.test.js"
SHOP = {
    "shop.js": """
        exports.shipping = (total) => (total > 50 ? 0 : 5);
        exports.discount = (price) => price - 10;
        """,
    TESTS: """
        const assert = require("node:assert");
        const { describe, test } = require("node:test");
        const { shipping } = require("../shop");
        const shop = require("../shop");

        describe("shipping", () => {
          test("small orders pay", () => {
            assert.equal(shipping(10), 5);
            assert.equal(shipping(0), 5);
          });
        });
        test("discount", () => assert.equal(shop.discount(30), 20));
        """,
}
FIFTY = 'test("fifty ships free", () => assert.equal(shipping(50), 0));\n'
PASSES = '<testsuite><testcase name="a"/></testsuite>'
FAILS = '<testsuite><testcase name="a"><failure message="wrong"/></testcase></testsuite>'
OTHER_FAILS = FAILS.replace('"a"', '"b"')


def table(command=NODE, tests="test/**/*.test.js", more="", floor=0, hang=60):
    common = f"[verify]\nstrength_floor = {floor}\nhang_seconds = {hang}\n"
    return f"{common}[verify.runners.own]\ncommand = '''{command}'''\ntests = '{tests}'\n{more}\n"


@pytest.fixture
def project(tmp_path):
    def make(files=SHOP, **settings):
        return Repo(tmp_path / "repo", None, {"stayhand.toml": table(**settings), **files})

    return make


@pytest.fixture
def scripted(project):
    """Its source is the script that writes the report, so a patch can make the command do anything."""

    def make(script=f"echo '{PASSES}'", files=None, more='report = "stdout"', tests="test/*", hang=60):
        files = {"shop.sh": script, **(files or {"test/a.sh": "a"})}
        return project(
            files, command="sh shop.sh", tests=tests, hang=hang, more=f'source = ["shop.sh", "src"]\n{more}'
        )

    return make


def claims(result):
    return {claim["node_id"]: claim["classification"] for claim in result["claims"]}


def fix(repo):
    repo.replace("shop.js", "> 50", ">= 50")
    repo.append(TESTS, FIFTY)


def refusal(repo, **options):
    with pytest.raises(StayhandError) as caught:
        repo.verify(**options)
    return f"{caught.value.code}: {caught.value.message}"


def test_a_fix_is_proven_in_six_runs(project, tmp_path):
    counter = tmp_path / "runs"
    repo = project(command=f"echo >> {counter}; {NODE}")
    fix(repo)
    repo.replace(TESTS, "{ shipping }", "{ discount, shipping }")
    before = repo.state()
    result = repo.verify()
    assert result["mergeable"] and result["fix_proven"]
    assert claims(result) == {f"{TESTS}::fifty ships free": "fixed"}
    assert len(counter.read_text()) == 6
    assert repo.state() == before


def test_it_merges_only_without_a_floor(project, monkeypatch):
    repo = project(command=f"cat *.js; echo '{PASSES}' > {{report}}", floor=0.6)
    repo.replace("shop.js", "> 50", ">= 50")
    assert outcome(repo.verify()) == ("inconclusive", {"strength_unmeasured"})
    monkeypatch.setenv("STAYHAND_STRENGTH_FLOOR", "0")
    result = repo.verify()
    assert result["mergeable"] and "neither coverage nor strength" in result["reason"]
    assert (result["diff_coverage"], result["suite_strength"]) == (None, None)


def test_a_regression_blocks_though_the_patch_skips_its_test(project):
    repo = project()
    repo.replace("shop.js", "0 : 5", "0 : 6")
    repo.replace(TESTS, 'describe("', 'describe.skip("')
    result = repo.verify()
    assert result["decision"] == "block"
    assert f"{TESTS}::shipping > small orders pay (6 == 5)" in result["reason"]


def test_a_syntax_error_blocks(project):
    repo = project()
    repo.append("shop.js", "exports.broken = (;")
    result = repo.verify()
    assert result["decision"] == "block" and "regression" in kinds(result)


def test_a_syntax_error_that_no_test_loads_does_not_merge(project):
    repo = project()
    repo.write("cli.js", "function (")
    result = repo.verify()
    assert result["decision"] == "inconclusive" and "never opened cli.js" in result["reason"]


def test_a_new_test_that_only_needs_a_new_name_proves_nothing(project):
    repo = project()
    repo.append("shop.js", "exports.tax = () => 7;")
    repo.append(TESTS, 'test("tax", () => assert.equal(shop.tax(), 7));')
    result = repo.verify()
    assert result["mergeable"] and not result["fix_proven"]


def test_a_failure_that_node_leaves_out_cannot_hide_behind_a_red_test(project):
    parent = 'test("parent", async (t) => { await t.test("child"); assert.equal(shipping(50), 5); });'
    repo = project(SHOP | {TESTS: SHOP[TESTS] + parent + 'test("red", () => assert.fail());'})
    repo.replace("shop.js", "> 50", ">= 50")
    result = repo.verify()
    assert result["decision"] == "inconclusive" and "counts 2 failures, and names only 1" in result["reason"]


def test_a_new_file_with_an_old_title_takes_nothing_from_the_old_file(scripted):
    repo = scripted(f"for file in test/*; do cat $file; echo '{PASSES}'; done", {"test/old.sh": "a"})
    repo.write("test/new.sh", "a")
    result = repo.verify(claims=["test"])
    assert result["mergeable"] and claims(result).keys() == {"test/new.sh::a", "test/old.sh::a"}


def test_a_workspaces_link_leads_into_the_copy(scripted):
    files = {".gitignore": "node_modules", "package.json": "{}", "src/says": PASSES, "test/a.sh": "a"}
    repo = scripted("cat node_modules/shop/says", files)
    (repo.path / "node_modules").mkdir()
    (repo.path / "node_modules/shop").symlink_to("../src")
    repo.write("src/says", FAILS)
    assert "regression" in kinds(repo.verify())


OLD_TEST = "test a {\n  check(1)\n  check(2)\n}\n"


@pytest.mark.parametrize(
    ("new", "merges"),
    [
        ("test a {\n  check(1)\n}\n", False),
        ("test a {\n  check(1)\n  check(2 || true)\n}\n", False),
        ("test a {\n  check(1)\n  return\n  check(2)\n}\n", False),
        ("test a {\n  /*\n  check(1)\n  check(2)\n  */\n}\n", False),
        ("test a {\n  if (false) {\n  check(1)\n  check(2)\n  }\n}\n", False),
        ('test a {\n\tcheck(1)\n\tcheck("{")\n\tcheck(2)\n}\n\nhelper {\n  return 1\n}\n', True),
    ],
)
def test_a_test_that_may_check_less_needs_a_person(scripted, new, merges):
    repo = scripted(f"cat test/a.sh >&2; echo '{PASSES}'", {"test/a.sh": OLD_TEST})
    repo.write("test/a.sh", new)
    assert outcome(repo.verify()) == (("merge", set()) if merges else ("inconclusive", {"test_weakened"}))


def test_a_new_file_of_tests_that_silences_others_does_not_merge(scripted):
    other = PASSES.replace('"a"', '"b"')
    repo = scripted(f"cat test/*.sh | grep -q off && echo '{other}' || echo '{PASSES}'")
    repo.write("test/b.sh", "off")
    assert "test_weakened" in kinds(repo.verify())


@pytest.mark.parametrize(
    ("script", "decision", "words"),
    [
        (f"echo '{PASSES}'; exit 3", "inconclusive", "status 3, though its report has 0 failures"),
        (f"echo '{PASSES}{OTHER_FAILS}'; exit 1", "block", "did not run on the baseline"),
        (f"echo '{FAILS}'", "block", "test/a.sh::a (wrong)"),
        (f"echo '{PASSES.replace('/>', '><skipped/></testcase>')}'", "block", "test/a.sh::a (skipped)"),
        ("echo 'error: no such name' >&2; exit 1", "block", "error: no such name"),
        (f"echo '<testsuites>{PASSES}'", "block", "cut short or is not XML"),
        (
            """echo '<!DOCTYPE x [<!ENTITY e "a">]><testsuite><testcase name="&e;"/></testsuite>'""",
            "block",
            "undefined entity",
        ),
        (f"echo '{'<testsuite>' * 200}{'</testsuite>' * 200}'", "block", "nested more than 100"),
        (f"echo '{PASSES}'; head -c {reports.MAX_BYTES} /dev/zero", "block", "larger than 32 MiB"),
        (
            f"echo '> shop@1 test & <more>'; printf '\\357\\273\\277{PASSES}\\r\\ndone'",
            "merge",
            "Nothing regressed",
        ),
    ],
    ids=["status", "unknown", "failure", "skip", "none", "partial", "entity", "deep", "huge", "noise"],
)
def test_only_a_whole_report_that_agrees_with_the_status_passes(scripted, script, decision, words):
    repo = scripted()
    repo.write("shop.sh", script)
    result = repo.verify()
    assert result["decision"] == decision and words in result["reason"]


def test_an_old_failure_with_a_status_of_0_is_no_pass(scripted):
    repo = scripted(f"echo '{PASSES}{FAILS}'")
    repo.append("shop.sh", ":")
    result = repo.verify()
    assert (
        result["decision"] == "inconclusive"
        and "status 0, though its report has 1 failure" in result["reason"]
    )


def test_a_test_that_fails_every_other_time_is_flaky(scripted):
    repo = scripted()
    repo.write("shop.sh", f"rm ran && echo '{PASSES}' && exit; touch ran; echo '{FAILS}'; exit 1")
    result = repo.verify()
    assert result["decision"] == "inconclusive" and "flaky" in kinds(result)


def test_old_reports_and_builds_are_not_believed(scripted):
    script = f"test -e target/stale && exit; mkdir -p out; cat data.env > out/new.xml; echo '{PASSES}' >> out/new.xml"
    files = {"test/a.sh": "a", "out/old.xml": PASSES, ".gitignore": "target\n*.env\n"}
    repo = scripted(f"set -e; {script}", files, more='report = "out/*.xml"\nignored = "*.env"')
    repo.write("target/stale", "")
    repo.write("data.env", "")
    repo.write("shop.sh", "exit 0")
    result = repo.verify()
    assert result["decision"] == "block" and "reported no test" in result["reason"]
    assert (repo.path / "out/old.xml").exists()


def test_a_hang_blocks_and_leaves_no_process(scripted, tmp_path):
    repo = scripted(hang=1)
    repo.write("shop.sh", f"setsid sleep 600 & echo $! >> {tmp_path}/pids; wait")
    result = repo.verify()
    assert result["decision"] == "block" and "did not end" in result["reason"]
    pids = (tmp_path / "pids").read_text().split()
    assert pids and not any(os.path.exists(f"/proc/{pid}") for pid in pids)


@pytest.mark.parametrize(
    ("command", "changed"),
    [("make -s test", "Makefile"), ("make -s test", "go.js"), ("sh run.sh", "go.js")],
)
def test_what_the_command_runs_is_the_harness(project, command, changed):
    files = {
        "Makefile": ".PHONY: test\ntest:\n\tsh go.js\n",
        "run.sh": "sh go.js",
        "go.js": f"echo '{PASSES}'",
    }
    repo = project(SHOP | files, command=command, more='report = "stdout"')
    repo.write(changed, "exit 1")
    assert outcome(repo.verify()) == ("inconclusive", {"harness_changed"})


@pytest.mark.parametrize(
    ("files", "report", "expected"),
    [
        (
            {
                "a_test.go": "func TestNew(",
                "cart/a_test.go": "func TestNew(",
                "cart/b_test.go": "func TestFee(",
            },
            """<testsuites><testsuite name="example.com/shop/cart">
            <testcase classname="example.com/shop/cart" name="TestFee/a_b"/>
            <testcase classname="example.com/shop/cart" name="TestNew"/></testsuite>
            <testsuite name="example.com/shop"><testcase classname="example.com/shop" name="TestNew"/></testsuite>
            </testsuites>""",
            {"a_test.go::TestNew", "cart/a_test.go::TestNew", "cart/b_test.go::TestFee/a_b"},
        ),
        (
            {"test/com/x/ShopTest.java": "void fee(", "test/com/y/ShopTest.java": "extends Base"},
            """<testsuite name="com.x.ShopTest"><testcase classname="com.x.ShopTest" name="fee(int)[1]" time="1,2"/>
            <testcase classname="com.x.ShopTest$Large" name="fee"/></testsuite>
            <testsuite name="com.y.ShopTest"><testcase classname="com.y.ShopTest" name="fee"/></testsuite>""",
            {
                r"test/com/x/ShopTest.java::fee(int)\[1]",
                "test/com/x/ShopTest.java::Large > fee",
                "test/com/y/ShopTest.java::fee",
            },
        ),
        (
            {
                "src/cart.rs": "#[cfg(test)] mod tests { #[test] fn fee() {} }",
                "test/ship.rs": "#[test] fn fee() {}",
            },
            """<testsuites><testsuite name="shop"><testcase classname="shop" name="cart::tests::fee"/></testsuite>
            <testsuite name="shop::ship"><testcase classname="shop::ship" name="fee"/></testsuite></testsuites>""",
            {"src/cart.rs::cart > tests > fee", "test/ship.rs::fee"},
        ),
        (
            {"test/a.js": "'twice'", "test/b.js": "'twice'"},
            """<testsuites><testcase name="twice" file="test/b.js"/><testcase name="twice" file="test/b.js"/>
            <testcase classname="c" name="made up"/></testsuites>""",
            {"test/b.js::twice", "test/b.js::twice[2]", ".::c > made up"},
        ),
    ],
    ids=["go", "surefire", "nextest", "others"],
)
def test_cases_are_tied_to_their_files(scripted, files, report, expected):
    repo = scripted(f"echo '{report}'", files, tests="*_test.go" if "a_test.go" in files else "test/*")
    repo.append("shop.sh", ":")
    assert claims(repo.verify(claims=["."])).keys() == expected


@pytest.mark.parametrize("name", ["TestMain", "[build failed]"])
def test_a_go_package_without_tests_that_does_not_build_is_no_pass(scripted, name):
    repo = scripted(f"echo '{FAILS}'; exit 1")
    case = f'<testcase name="{name}"><error message="Failed">bad</error></testcase>'
    broken = f'<testsuite name="x/cmd">{case}</testsuite>'
    repo.write("shop.sh", f"echo '{FAILS}{broken}'; exit 1")
    result = repo.verify()
    assert result["decision"] == "inconclusive" and "could not run: x/cmd (bad)" in result["reason"]


def test_rusts_own_tests_are_the_oracle_too(scripted):
    check = "grep -q \"want $(sed -n 's/^const FEE: u8 = //p' src/lib.rs)\" src/lib.rs"
    script = f"{check} && echo '{PASSES}' && exit; echo '{FAILS}'; exit 1"
    library = "const FEE: u8 = 5;\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { want 5; }\n}\n"
    repo = scripted(script, {"src/lib.rs": library}, tests="tests/*.rs")
    repo.write("src/lib.rs", library.replace("5", "6"))
    result = repo.verify()
    assert result["decision"] == "block" and {"test_changed", "test_weakened"} <= kinds(result)
    assert repo.verify(may_change=["src/lib.rs"])["mergeable"]


def test_rust_is_parted_at_its_items():
    head = b"//! Docs {\n#![allow(x)]"
    tests = b'\n/// Why\n#[allow(y)]\n#[cfg(test)]\nmod t { fn f<\'a>() { \'}\'; "\\"}"; r#""}"#; /* } */ } }'
    code = b'\nuse a::{b, c};\nconst S: [&str; 1] = ["#[test]"];\n#[cfg(not(test))]\nfn g() {}'
    more = b"\n#[cfg(all(test, unix))]\nmod other;\n#[tokio::test]\nasync fn h() {}"
    assert rust.split(head + tests + code + more) == (head + code, tests + more)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"command": "node --test"}, "does not say where its report goes"),
        ({"more": 'report = "a.xml"'}, "has both"),
        ({"more": 'test = "x"'}, "Did you mean `tests`?"),
        ({"more": 'root = "api"'}, "verify.runners.own.root is 'api', which is no folder"),
        ({"tests": "spec/*.js"}, "verify.runners.own.tests matches no file"),
        ({"tests": "*.js"}, "verify.runners.own.source matches no file besides the tests"),
        ({"command": "node --test", "more": 'report = "/tmp/a.xml"'}, "inside the repository"),
        ({"command": "no-such-program {report}"}, "NO_RUNNER: The command of the runner own needs a program"),
    ],
)
def test_a_mistake_in_the_table_names_the_fix(project, settings, words):
    repo = project(**settings)
    fix(repo)
    assert words in refusal(repo)


def test_hidden_tests_and_other_names_are_refused(project, tmp_path):
    repo = project()
    fix(repo)
    (hidden := tmp_path / "hidden.test.js").write_text(FIFTY)
    assert "takes no hidden tests" in refusal(repo, hidden_tests=[hidden])
    assert "own" in refusal(repo, runner="owm")


def test_a_named_runner_takes_its_files_before_pytest(project):
    files = {"api/shop.py": "", "api/test_shop.py": "def test_a(): assert 0", "test_top.py": "assert 0"}
    repo = project(
        files, command=f"cat *.py; echo '{PASSES}' > {{report}}", tests="test_*.py", more='root = "api"'
    )
    repo.write("api/shop.py", "x = 1")
    result = repo.verify()
    assert result["mergeable"] and [one["name"] for one in result["artefact"]["runners"]] == ["own"]
