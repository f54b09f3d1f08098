import pytest


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    """Nothing may leave the machine, whatever the caller's environment says."""
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
