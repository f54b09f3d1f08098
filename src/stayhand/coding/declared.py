"""What the project itself stands on: its git remotes, and the packages that it or everyone already uses."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from stayhand.coding.site import Site
from stayhand.core import places

_MAX_BYTES = 4 * 1024 * 1024
_DECLARING = (
    "pyproject.toml setup.py setup.cfg tox.ini noxfile.py Pipfile uv.lock poetry.lock pdm.lock environment.yml"
    " .pre-commit-config.yaml package.json package-lock.json pnpm-lock.yaml yarn.lock Cargo.toml Cargo.lock"
    " go.mod Gemfile Gemfile.lock composer.json Makefile justfile Dockerfile compose.yaml docker-compose.yml"
)
# Pages and guides name these all the time, and no stranger can publish under their names.
_EVERYONES = """
aiohttp anyio attrs autoflake autopep8 bandit beautifulsoup4 black boto3 build bump2version cffi check-manifest
cibuildwheel click cmake codespell conda coverage cryptography cython django docutils fastapi flake8 flask flit
furo hatch hatchling httpx hypothesis invoke ipykernel ipython isort jinja2 jsonschema jupyter jupyterlab lxml
matplotlib maturin meson meson-python mkdocs mkdocs-material mock mypy myst-parser ninja nox numpy packaging
pandas pdm pillow pip pip-audit pip-tools pipenv pipx playwright poetry pre-commit prek psutil pycodestyle
pydantic pydocstyle pyflakes pygments pylint pyright pytest pytest-asyncio pytest-benchmark pytest-cov
pytest-django pytest-mock pytest-timeout pytest-xdist python python-dateutil python-dotenv pytz pyupgrade pyyaml
requests rich ruff scikit-learn scipy setuptools setuptools-scm six sphinx sphinx-autobuild sphinx-rtd-theme
sqlalchemy toml tomli torch towncrier tox tox-uv tqdm twine ty typer types-pyyaml types-requests
typing-extensions urllib3 uv uvicorn virtualenv wheel yamllint yapf
ava axios c8 chai changeset concurrently corepack cross-env cypress dotenv esbuild eslint express grunt gulp
hereby husky jest lerna lint-staged lodash markdownlint-cli mocha next nodemon npm nx nyc pnpm prettier react
react-dom rimraf rollup standard tailwindcss ts-jest ts-node tsc tsup tsx turbo typescript vite vitest vue
webpack yarn zod
anyhow cargo-audit cargo-deny cargo-edit cargo-expand cargo-fuzz cargo-hack cargo-insta cargo-llvm-cov
cargo-nextest cargo-watch clap just mdbook rand regex serde serde-json thiserror tokio
bundler rails rake rspec rubocop
autoconf automake build-essential clang curl g++ gcc gh git go golangci-lint graphviz jq libffi-dev libpq-dev
libssl-dev libtool llvm make node nodejs openssl pandoc pkg-config postgresql pyenv python3 python3-dev
python3-pip python3-venv redis ripgrep rustup shellcheck sqlite3 wget
"""
_EVERYONES_SCOPES = ("@types/", "@babel/", "@biomejs/", "@changesets/", "@playwright/", "@typescript-eslint/")
# A line of a manifest that asks for a package: `name>=1`, `"name",`, `"name": "^1"`, `name = "1"`, `gem "name"`.
_REQUIREMENT = (
    r"""(?m)(?:^|[\[{,])[ \t]{0,20}(?:gem )?["']?(@?[A-Za-z][\w./-]{1,100})"""
    r"""(?:\[[\w,-]{1,50}\])?["']?[ \t]{0,3}(?:[<>~!=]=|[:=] ?"[\^~*\d]|(?=[,\]])|$)"""
)


def normal(name: str) -> str:
    return name.lower().replace("_", "-")


def is_everyones(package: str) -> bool:
    return normal(package) in _EVERYONES.split() or package.startswith(_EVERYONES_SCOPES)


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w@.-]){re.escape(normal(name))}(?![\w-]|\.\w)", normal(text)))


def declaring(site: Site, name: str) -> Iterator[str]:
    """The project's manifests, lock files and build files that name a package or a place."""
    for folder in dict.fromkeys(each for each in (site.worktree, site.folder) if site.is_inside(each)):
        names = [*_DECLARING.split(), *(each for each in _listed(folder) if each.startswith("requirements"))]
        for inner in ("requirements", ".github/workflows"):
            names += [f"{inner}/{each}" for each in _listed(f"{folder}/{inner}")]
        for path in (f"{folder}/{each}" for each in names):
            if not site.is_foreign(path) and mentions(site.text(path, _MAX_BYTES) or "", name):
                yield path


def _listed(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))[:500]
    except OSError:
        return []


def git_config(site: Site) -> str:
    return f"{places.in_main_checkout(site.checkout_of(site.root) or site.root)}/.git/config"


def remotes(site: Site) -> list[str]:
    return re.findall(r"(?im)^[ \t]*(?:push)?url[ \t]*=[ \t]*(\S+)", site.text(git_config(site)) or "")


def added_requirements(site: Site, path: str, text: str) -> list[str]:
    """The packages and addresses that writing this text would add to a manifest."""
    before = normal(site.text(path, _MAX_BYTES) or "")
    known = set(re.findall(r"[\w@./-]+", before))
    names = [name for name in re.findall(_REQUIREMENT, text) if normal(name) not in known]
    # A URL in a manifest is mostly a home page. Only one that a manager would fetch counts.
    urls = re.findall(r"""(?:git\+|@ ?|-url[ =]|git ?= ?")(\w{2,5}://[^\s"']{1,500})""", text)
    return list(dict.fromkeys(names + [url for url in urls if normal(url) not in before]))
