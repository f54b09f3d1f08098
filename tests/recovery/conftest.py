import pytest

from bench.bank import Bank
from stayhand.recovery import retries
from tests.decorator.guarding import allowed, guard

__all__ = ["allowed", "guard"]


@pytest.fixture
def bank(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    with Bank() as running:
        yield running
