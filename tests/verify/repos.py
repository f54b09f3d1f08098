"""Small real repositories and environments to verify."""

import subprocess
import textwrap
import venv
from importlib import metadata
from pathlib import Path

from stayhand import verify_repo

SHOP = {
    "shop.py": """
        def shipping(total):
            if total > 50:
                return 0
            return 5


        def discount(price, percent):
            return price - price * percent // 100
        """,
    "tests/test_shop.py": """
        from shop import discount, shipping


        def test_small_orders_pay():
            assert shipping(10) == 5


        def test_large_orders_ship_free():
            assert shipping(80) == 0


        def test_discount():
            assert discount(200, 15) == 170
        """,
    "README.md": "A shop.\n",
}
BOUNDARY_TEST = """
    def test_fifty_ships_free():
        assert shipping(50) == 0
    """


def make_environment(folder, *extras):
    """An environment that borrows just these packages from the running one, so that nothing is downloaded."""
    venv.create(folder, symlinks=True)
    packages = site_packages(folder)
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments", *extras):
        distribution = metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (packages / top).symlink_to(distribution.locate_file(top))
    return str(Path(folder, "bin", "python"))


def site_packages(environment):
    return next(Path(environment).glob("lib/python*/site-packages"))


def kinds(result):
    return {finding["kind"] for finding in result["artefact"]["findings"]}


def outcome(result):
    """The decision with the kinds behind it, which makes for a telling failure."""
    return result["decision"], kinds(result)


def claims(result):
    return {claim["test_id"]: claim["classification"] for claim in result["claims"]}


def survivors(result):
    return [mutant["after"].strip() for mutant in result["artefact"]["mutants"]["survivors"]]


def _tidy(text):
    return textwrap.dedent(text).removeprefix("\n")


class Repo:
    def __init__(self, path, python, files):
        self.path, self.python = path, python
        path.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        for name, text in files.items():
            self.write(name, text)
        if files:
            self.commit()

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        done = subprocess.run(
            ["git", *identity, *args], cwd=self.path, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else _tidy(text).encode())

    def append(self, name, text):
        self.write(name, (self.path / name).read_bytes() + b"\n\n" + _tidy(text).encode())

    def replace(self, name, old, new):
        data = (self.path / name).read_bytes()
        assert old.encode() in data
        self.write(name, data.replace(old.encode(), new.encode(), 1))

    def fix(self):
        """Mend the shop honestly, with a test."""
        self.replace("shop.py", "total > 50", "total >= 50")
        self.append("tests/test_shop.py", BOUNDARY_TEST)

    def break_discount(self):
        self.replace("shop.py", "price - price", "price + price")

    def verify(self, **options):
        return verify_repo(self.path, **{"python": self.python, **options})

    def state(self):
        """Every file, git's own included."""
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}
