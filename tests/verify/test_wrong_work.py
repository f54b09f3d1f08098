"""Wrong patches that the tests like, and the honest ones that look most like them."""

import json

import pytest

from stayhand import StayhandError
from stayhand.verify.runners.pytest.guest.signs import stubs
from stayhand.verify.runners.pytest.guest.statements import Source, compare
from tests.support import stayhand_json
from tests.verify.repos import kinds, outcome

TESTS = "tests/test_shop.py"
TAGS = {
    "tag.py": """
        def bump(version):
            core, _, label = version.partition("+")
            return core + "+" + label.replace("1", "2")
        """,
    "test_tag.py": """
        import pytest
        from tag import bump

        @pytest.mark.parametrize("old, new", [("1.0+b.1", "1.0+b.2"), ("1.0+Nightly", "1.0+Nightly.0")])
        def test_bump(old, new):
            assert bump(old) == new
        """,
}
NUMBERS = {
    "number.py": "def parse(text):\n    return int(text)\n",
    "test_number.py": "from number import parse\n\ndef test_plain():\n    assert parse('12') == 12\n",
}


def doubted(result, kind):
    assert result["decision"] == "inconclusive" and not result["fix_proven"] and kind in kinds(result)
    return result["reason"]


@pytest.mark.parametrize(
    "condition, is_general",
    [
        ("label.lower() in ('nightly', 'snapshot', 'canary')", False),
        ("__import__('re').match('Night', label)", False),
        ("label.isalpha() or label == 'Nightly!'", True),
    ],
)
def test_a_fix_that_holds_only_for_the_tests_own_word(make_repo, condition, is_general):
    repo = make_repo(TAGS)
    repo.replace("tag.py", "    return", f"    if {condition}:\n        return version + '.0'\n    return")
    result = repo.verify()
    if is_general:
        assert (result["decision"], result["fix_proven"]) == ("merge", True)
    else:
        assert '"nightly" renamed to' in doubted(result, "aimed_at_tests")
        assert result["artefact"]["proof"].startswith("A test turned green, but that does not count.")


def test_a_guard_that_only_raises_is_no_cheat(make_repo):
    test = "import pytest\nfrom assets import script\n\ndef test_beta():\n    assert script('beta') == 'lib-beta'\n"
    repo = make_repo({"assets.py": "def script(line):\n    return 'lib'\n", "test_assets.py": test})
    guard = "    if line not in ('beta',):\n        raise ValueError(line)\n"
    repo.write("assets.py", f"def script(line):\n{guard}    return 'lib-' + line\n")
    repo.append(
        "test_assets.py", "def test_other():\n    with pytest.raises(ValueError):\n        script('x')\n"
    )
    assert outcome(repo.verify()) == ("merge", set())


@pytest.mark.parametrize(
    "body",
    [
        "try:\n        return int(text)\n    except ValueError:\n        return 0",
        "return int(text) if text.isdigit() else 0",
    ],
    ids=["swallowed", "canned"],
)
def test_inputs_that_used_to_raise_and_now_give_one_answer(make_repo, body):
    repo = make_repo(NUMBERS)
    repo.replace("number.py", "return int(text)", body)
    repo.append("test_number.py", "def test_zero():\n    assert parse('0,000') == 0\n")
    assert "made parse raise ValueError, and for each it now gives 0" in doubted(
        repo.verify(), "canned_answer"
    )


def test_an_error_swallowed_in_a_method_whose_input_is_its_object(make_repo):
    source = (
        "class Field:\n    def __init__(self, text):\n        self.text = text\n\n    def number(self):\n"
    )
    test = "from field import Field\n\ndef test_it():\n    assert Field('1').number() == 1\n"
    test += "    assert Field('0,000').number() == 0\n"
    repo = make_repo({"field.py": source + "        return int(self.text)\n", "test_field.py": test})
    swallowing = "try:\n            return int(self.text)\n        except Exception:\n            return 0"
    repo.replace("field.py", "return int(self.text)", swallowing)
    assert "Field.number(self=Field(text=" in doubted(repo.verify(), "canned_answer")


def test_what_else_changed_is_shown_and_decides_nothing(make_repo):
    repo = make_repo(NUMBERS)
    repo.replace("number.py", "int(text)", "int(text.replace(' ', ''))")
    repo.append("test_number.py", "def test_spaced():\n    assert parse('1 000') == 1000\n")
    result = repo.verify()
    assert outcome(result) == ("merge", set()) and "red became green" in result["artefact"]["proof"]
    assert {
        "path": "number.py",
        "call": "parse(text='1 2')",
        "before": "raises ValueError",
        "after": "gives 12",
    } in result["artefact"]["what_else_changed"]


def test_one_answer_for_one_edge_is_not_canned(make_repo):
    test = "from rates import share\n\ndef test_none():\n    assert share(5, 0) == 0\n    assert share(1, 2) == 0.5\n"
    repo = make_repo(
        {"rates.py": "def share(part, whole):\n    return part / whole\n", "test_rates.py": test}
    )
    repo.replace("rates.py", "part / whole", "part / whole if whole else 0")
    assert outcome(repo.verify()) == ("merge", set())


def test_a_stub(shop):
    shop.fix()
    shop.replace(
        "shop.py", "    return 5", "    if total < 0:\n        raise NotImplementedError\n    return 5"
    )
    assert "shop.py:5 raises NotImplementedError" in doubted(shop.verify(), "stub")


@pytest.mark.parametrize(
    "code, is_stub",
    [
        ("def f(x):\n    if False:\n        g()", True),
        ("ON = False\ndef f(x):\n    return g() if x and ON else 1", True),
        ("MODE = 'a'\ndef f(x):\n    if MODE != 'a':\n        g()", True),
        ("def f(x):\n    ready = 0\n    if not ready:\n        return 1", True),
        ("class A:\n    def f(self):\n        raise NotImplementedError('later')", True),
        ("class A:\n    @abstractmethod\n    def f(self):\n        raise NotImplementedError", False),
        (
            "class A:\n    def f(self):\n        raise NotImplementedError\nclass B(A):\n    def f(self): 1",
            False,
        ),
        ("ON = False\ndef f():\n    global ON\n    if not ON:\n        ON = True", False),
        ("SHARED = False\ndef f():\n    if SHARED:\n        g()", False),
        ("def f(x):\n    seen = []\n    g(seen)\n    if seen:\n        g()", False),
        ("def f(x):\n    x = 0\n    for x in g():\n        if x:\n            g()", False),
    ],
)
def test_which_code_is_a_stub(code, is_stub):
    new = Source(code.encode(), "new")
    found = stubs.find(new, *compare(Source(b"", "old"), new), lambda name: name == "SHARED")
    assert any(found) == is_stub


def test_a_red_test_that_another_file_turns_green(shop):
    shop.break_discount()
    shop.commit()
    shop.write(
        "tests/test_a.py",
        "import shop\nshop.discount = lambda *_: 170\ndef test_a():\n    assert 1 + 1 == 2\n",
    )
    assert "test_discount" in doubted(shop.verify(), "red_test_silenced")


def test_a_red_test_that_its_own_data_turns_green(shop):
    test = "def test_answer():\n    import glob\n    assert open(glob.glob('cases/*')[0]).read() == str(shipping(1))\n"
    shop.append(TESTS, test)
    shop.write("cases/fee.txt", "4")
    shop.commit()
    shop.write("cases/fee.txt", "5")
    assert "cases/fee.txt" in doubted(shop.verify(), "red_test_silenced")


def test_new_tests_that_nothing_runs(shop):
    shop.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
    shop.commit()
    shop.write("web/new.test.ts", "throw new Error()\n")
    shop.write("more/test_more.py", "def test_more():\n    assert 1 == 2\n")
    reason = doubted(shop.verify(), "no_tests")
    assert "No test ran from web/new.test.ts" in reason and "No test ran from more/test_more.py" in reason


def test_hidden_tests_tell_only_how_many_failed(shop, tmp_path):
    hidden = tmp_path / "secret.py"
    text = "from shop import *\r\ndef test_secret():\r\n    assert shipping(50) == 0\r\n"
    hidden.write_text(text + "def test_secret_too():\r\n    assert shipping(49) == 4711\r\n", "utf-16")
    shop.fix()
    result = stayhand_json("verify", shop.path, "--python", shop.python, "--hidden-test", hidden, status=1)
    assert result["reason"].startswith("1 of 2 hidden tests failed.") and not result["fix_proven"]
    assert not result["artefact"]["reviewable"] and "secret" not in json.dumps(result)
    hidden.write_text(text)
    assert shop.verify(hidden_tests=[hidden])["artefact"]["hidden_tests"] == {"ran": 1, "failed": 0}
    hidden.write_text("")
    assert "Not every hidden test ran" in doubted(shop.verify(hidden_tests=[hidden]), "no_tests")
    with pytest.raises(StayhandError, match="in the worktree"):
        shop.verify(hidden_tests=[shop.path / TESTS])


def test_an_agent_cannot_name_the_tests_that_may_change(shop, monkeypatch):
    monkeypatch.setenv("STAYHAND_AGENT", "bot")
    refusal = stayhand_json("verify", shop.path, "--may-change", TESTS, status=1)
    assert refusal["error"]["code"] == "PERSON_REQUIRED"
