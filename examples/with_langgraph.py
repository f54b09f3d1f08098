"""LangGraph: `interrupt()`, answered in Stayhand's inbox and resumed in another process.

python with_langgraph.py start
stayhand approvals approve req_...
python with_langgraph.py crash      # optional: pays, then dies before LangGraph saves the step
python with_langgraph.py resume     # replays the node, which does not pay twice
"""

import os
import sys

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command, interrupt
from langsmith import tracing_context

import stayhand

project = stayhand.Project()
PROMPT = "Pay 98.70 to DE89370400440532013000"


def pause_if_pending(refusal: stayhand.Refusal) -> stayhand.Refusal:
    # A loop, because on a resume `interrupt` first returns the earlier values, and only then pauses again.
    while refusal.code == "PENDING":
        interrupt(refusal.request_id)
    return refusal


@tool
@project.tool(ask=True, wait=False, on_refusal=pause_if_pending, operation_key="runtime.tool_call_id")
def pay(iban: str, amount: float, runtime: ToolRuntime) -> dict:
    """Send money to an account."""
    with open("payments.txt", "a") as payments:
        print(iban, amount, file=payments)
    return {"paid": amount}


def model(state: MessagesState) -> dict:
    """Stands in for the model: it calls `pay`, then repeats what it was told."""
    if (last := state["messages"][-1]).type == "tool":
        reply = AIMessage(f"The tool said: {last.content}")
    else:
        call = {"name": "pay", "args": {"iban": "DE89370400440532013000", "amount": 98.7}, "id": "call_1"}
        reply = AIMessage("", tool_calls=[call])
    return {"messages": [GenericFakeChatModel(messages=iter([reply])).invoke(state["messages"])]}


def die_after_the_call(request, execute):
    execute(request)
    os._exit(1)


def main(command: str) -> None:
    graph = StateGraph(MessagesState)
    graph.add_node("model", model)
    graph.add_node(
        "tools", ToolNode([pay], wrap_tool_call=die_after_the_call if command == "crash" else None)
    )
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    with (
        tracing_context(enabled=False),
        SqliteSaver.from_conn_string("langgraph-run.sqlite") as saver,
        project.run(agent="billing", id="langgraph-example", prompt=PROMPT),
    ):
        given = {"messages": [PROMPT]} if command == "start" else Command(resume=True)
        result = graph.compile(saver).invoke(given, {"configurable": {"thread_id": "1"}})
    for paused in result.get("__interrupt__", ()):
        print("Paused for", paused.value)
    if "__interrupt__" not in result:
        print(result["messages"][-1].content)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "start")
