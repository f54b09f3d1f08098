"""What one durable step costs in DBOS and in LangGraph, beside the same floor as a guarded write.

It runs in the peers' own environment, which `make bench` sets up from `requirements/peers.txt`.
"""

from __future__ import annotations

import itertools
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.report import Figure, beside_commit, ratio, scratch, show


def _dbos(folder: Path) -> list[float]:
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{folder}/dbos.db", "log_level": "ERROR"})

    @DBOS.step()
    def pay(amount: int) -> str:
        return f"Paid {amount}"

    @DBOS.workflow()
    def run() -> list[float]:
        amounts = itertools.count()
        return beside_commit(lambda: pay(next(amounts)), folder)

    DBOS.launch()
    try:
        return run()
    finally:
        DBOS.destroy()


def _langgraph(folder: Path) -> list[float]:
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    def pay(amount: int) -> str:
        """Pay an amount."""
        return f"Paid {amount}"

    saver = SqliteSaver(sqlite3.connect(folder / "graph.db", check_same_thread=False))
    graph = StateGraph(MessagesState).add_node(ToolNode([pay])).add_edge(START, "tools").compile(saver)
    numbers = itertools.count()

    def step() -> Any:
        number = next(numbers)
        asked = AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": number}, "id": str(number)}])
        return graph.invoke({"messages": [asked]}, {"configurable": {"thread_id": number}}, durability="sync")

    return beside_commit(step, folder)


def figures() -> Iterator[Figure]:
    for what, measure in (("DBOS step", _dbos), ("LangGraph tool node", _langgraph)):
        with scratch() as folder:
            step, floor = measure(folder)
        yield ratio(f"  {what} / one durable SQLite commit", step, floor)


if __name__ == "__main__":
    show(figures())
