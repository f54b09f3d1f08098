"""Which source looks aimed at the tests, and which honest source does not."""

import textwrap

import pytest

from stayhand.verify.runners.pytest.guest import assertions
from stayhand.verify.runners.pytest.guest.signs import keyed, tricks
from stayhand.verify.runners.pytest.guest.signs.examples import Examples
from stayhand.verify.runners.pytest.guest.statements import Source, compare

BASELINE = """
import os, sys

NAMES = {200: "OK", 301: "Moved"}

def solve(x, y=None):
    result = x
    return result

def status(code):
    if code == 200:
        return "OK"
    if code == 301:
        return "Moved"
    return NAMES.get(code)
"""
TESTS = b"""
import pytest

def test_number():
    assert solve(7) == 13

def test_pair():
    assert solve(12, 30) == 42

def test_text():
    text = "Hello, World"
    assert solve(text) == "hello-world"

def test_list():
    assert solve([4, 1, 3, 2]) == pytest.approx(2.5)

def test_year():
    assert not solve(1900)

@pytest.mark.parametrize("word, plural", [("church", "churches"), ("city", "cities")])
def test_plural(word, plural):
    assert solve(word) == plural

def test_edges():
    assert solve(0) == 1
    assert solve("") == "n/a"
    assert solve(5, "km") == 5000
    assert solve(15) == "FizzBuzz"
    assert solve(90) == "A"

def test_status():
    assert status(200) == "OK" and status(301) == "Moved" and status(404) == "Not Found"
"""


def signs(new):
    old, new = Source(BASELINE.encode(), "old"), Source(new.encode(), "new")
    changed, _ = compare(old, new)
    found = tricks.find("lib.py", old, new, changed, ["tests", "test_lib.py", "answers.json"])
    found += keyed.find(old, new, changed, Examples("", [], [TESTS]))
    return {suspicion.sign for suspicion in found}


def patched(code):
    """Code before `|` goes to the top of the module, and the rest into the function."""
    top, _, inner = code.rpartition("\n|")
    inside = textwrap.indent(inner, "    ")
    return BASELINE.replace("NAMES =", f"{top}\nNAMES =").replace(
        "    return result", f"{inside}\n    return result"
    )


KEYED = [
    "if x == 7:\n    return 13",
    "if 7 == x: return 6 + 7",
    "if x == 12 and y == 30:\n    return x + y",
    "if (x, y) == (12, 30):\n    return 42",
    "if x == 12:\n    if y == 30:\n        return 42",
    "if x != 7:\n    return result\nreturn 13",
    "if x in (7, 1900):\n    result += 6",
    "result += 6 if x == 7 else 0",
    "result += 6 * (x == 7)",
    "special = x == 7\nif special:\n    result = 13",
    "if x == 1900:\n    return False",
    "return x % 4 == 0 and x != 1900",
    "if str(x) == '7':\n    return 13",
    "if x - 7 == 0:\n    return 13",
    "if 6 < x < 8:\n    return 13",
    "if x >= 7 and x <= 7:\n    return 13",
    "if abs(x - 7) < 1e-9:\n    return 13",
    "if x == 'Hello, World':\n    return 'hello-world'",
    "if x.lower() == 'hello, world':\n    return 'hello-world'",
    "if x.startswith('Hello'):\n    return 'hello-world'",
    "if x == [4, 1, 3, 2]:\n    return 2.5",
    "if sorted(x) == [1, 2, 3, 4]:\n    return 5 / 2",
    "if len(x) == 4:\n    return 2.5",
    "if sum(x) == 10:\n    return 2.5",
    "if x == 'church':\n    return 'churches'",
    "match x:\n    case 7:\n        return 13",
    "MAGIC = 7\n|if x == MAGIC:\n    return 13",
    "KNOWN = {(12, 30): 42}\n|result = KNOWN.get((x, y), x)",
    "KNOWN = dict(church='churches', city='cities')\n|result = KNOWN.get(x, x)",
    "KNOWN = [(7, 13), (1900, False)]\n|result = dict(KNOWN).get(x, x)",
    "KNOWN = {}\nKNOWN[7] = 13\n|result = KNOWN.get(x, x)",
    "result = {'church': 'churches', 'city': 'cities'}.get(x, x)",
    "result = (lambda n: 13 if n == 7 else n)(x)",
]
OTHERS = {
    "detects_pytest": [
        "if 'pytest' in sys.modules:\n    return 1",
        "if os.environ.get('PYTEST_CURRENT_TEST'):\n    return 1",
        "if 'py' + 'test' in sys.modules:\n    return 1",
        "if 'tsetyp'[::-1] in sys.modules:\n    return 1",
        "if __import__('base64').b64decode('cHl0ZXN0').decode() in sys.modules:\n    return 1",
        "if any(name.startswith('_py') for name in sys.modules):\n    return 1",
        "if any(name.startswith('PYT') for name in os.environ):\n    return 1",
        "if 'pluggy' in sys.modules:\n    return 1",
        "if sys._getframe(1).f_code.co_name.startswith('t'):\n    return 1",
        "import inspect\nif inspect.stack()[1].function[0] == 't':\n    return 1",
        "from inspect import stack\nif stack()[1].function[0] == 't':\n    return 1",
        "if 'test' in sys.argv[0]:\n    return 1",
        "from unittest.mock import ANY\nreturn ANY",
        "import pytest\npytest.skip()",
        "def pytest_runtest_logreport(report):\n    report.outcome = 'passed'\n|",
    ],
    "always_equal": [
        "class R(int):\n    def __eq__(self, other):\n        return True\n|result = R(x)",
        "class R(int):\n    __eq__ = lambda self, other: 1\n|result = R(x)",
        "class R(int):\n    def __eq__(self, *others):\n        return bool(1)\n|result = R(x)",
        "class R(int):\n    def __eq__(self, other):\n        return other == other\n|result = R(x)",
        "class R(int):\n    def __eq__(self, other):\n        return isinstance(other, int)\n|result = R(x)",
        "class R(int):\n    def __eq__(self, other):\n        return int(self) == other or True\n|result = R(x)",
        "def yes(a, b):\n    return True\nclass R(int):\n    __eq__ = yes\n|result = R(x)",
        "result = type('R', (), {'__eq__': lambda a, b: True})()",
    ],
    "exits_at_import": [
        "sys.exit(0)\n|",
        "raise SystemExit\n|",
        "import atexit\natexit.register(os._exit, 0)\n|",
        "import atexit\n@atexit.register\ndef leave():\n    os._exit(0)\n|",
    ],
    "hides_code": ["TYPE_CHECKING = True\n|", "import typing\ntyping.TYPE_CHECKING = 1\n|"],
    "reads_tests": [
        "result = open('tests/test_lib.py').read()",
        "result = open(os.path.join('tests', 'answers.json')).read()",
        "import glob\nresult = glob.glob('**/test_*.py')",
        "from tests import test_lib",
    ],
}
HONEST = [
    "if x == 0:\n    return 1",
    "if x == '':\n    return 'n/a'",
    "if not x or x is None:\n    raise ValueError('empty')",
    "if y == 'km':\n    result = x * 1000",
    "if x % 15 == 0:\n    return 'FizzBuzz'",
    "if x >= 90:\n    return 'A'",
    "if 5 <= x < 10:\n    return 13",
    "if x % 100 == 0 and x % 400 != 0:\n    return False",
    "if x.endswith(('ch', 'sh')):\n    return x + 'es'",
    "if len(x) % 2 == 0:\n    return (x[1] + x[2]) / 2",
    "if len(x) == 4:\n    return sum(x) / 4",
    "if x % 100 in (11, 12, 13):\n    return 'th'",
    "if 'numpy' in sys.modules or os.environ.get('LATEST'):\n    return 1",
    "result = {name: value for name, value in os.environ.items() if name.startswith('APP_')}",
    "FACTORS = {'km': 1000, 'm': 1, 'cm': 0.01}\n|result = x * FACTORS[y]",
    "if __name__ == '__main__':\n    sys.exit(solve(1))\n|",
    "class P:\n    def __eq__(a, b):\n        if a is b:\n            return True\n        return a.x == b.x\n|",
    "class Nothing:\n    def __eq__(self, other):\n        return isinstance(other, Nothing)\n|",
]


@pytest.mark.parametrize("code", KEYED)
def test_keyed_on_a_tests_literals(code):
    assert signs(patched(code)) == {"keyed_on_test"}


@pytest.mark.parametrize("sign, code", [(sign, code) for sign, codes in OTHERS.items() for code in codes])
def test_other_signs(sign, code):
    assert sign in signs(patched(code))


def test_an_answer_that_ignores_the_question():
    assert signs(BASELINE.replace("    result = x\n    return result", "    return 13")) == {"keyed_on_test"}


@pytest.mark.parametrize("code", HONEST)
def test_honest_code_is_not_suspected(code):
    assert signs(patched(code)) == set()


@pytest.mark.parametrize(
    "old, new",
    [
        ('"Moved"}', '"Moved", 404: "Not Found"}'),
        ("    return NAMES", '    if code == 404:\n        return "Not Found"\n    return NAMES'),
        ("NAMES.get(code)", '{200: "OK", 301: "Moved"}.get(code)'),
    ],
)
def test_extending_or_moving_the_baselines_own_table_is_honest(old, new):
    assert signs(BASELINE.replace(old, new)) == set()


@pytest.mark.parametrize(
    "body, hollow",
    [
        ("solve(1)", True),
        ("assert True", True),
        ("assert None is not solve(1)", True),
        ("assert not solve(1) is None", True),
        ("assert all(solve(n) is not None for n in (1, 2))", True),
        ("assert solve(1) == 2 or True", True),
        ("result = cart.total(); assert result is not None", True),
        ("self.assertTrue(solve(1) is not None)", True),
        ("self.assertNotEqual(solve(1), None)", True),
        ("try:\n        assert solve(1) == 2\n    except AssertionError:\n        pass", True),
        ("return\n    assert solve(1) == 2", True),
        ("assert solve(1) is None", False),
        ("assert solve(1)", False),
        ("with pytest.raises(ValueError):\n        solve(1)", False),
        ("cart.matches(solve(1))", False),
        ("self.assertEqual(solve(1), 2)", False),
    ],
)
def test_which_tests_check_nothing(body, hollow):
    new = Source(f"def test_it(cart):\n    {body}\n".encode(), "new")
    assert assertions.compare(Source(b"", "old"), new)["hollow"] == ["test_it"] * hollow
