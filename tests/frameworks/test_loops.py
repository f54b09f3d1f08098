"""Guarded tools inside each framework's real agent loop, with its own scripted model."""

from __future__ import annotations

import asyncio
from typing import Annotated, Literal

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolCallId
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.decorator.guarding import sqlite_only

pytestmark = sqlite_only


class Receipt(BaseModel):
    number: int


class Payee(BaseModel):
    name: str


def openai_loop(function, args):
    model = ScriptedModel([[function_call(function.__name__, args, call_id="c1")], [assistant_message("ok")]])
    agent = agents.Agent(name="a", tools=[agents.function_tool(function)], model=model)
    asyncio.run(agents.Runner.run(agent, "go", context=object()))
    return model.calls[-1].input[-1]["output"]


def pydantic_loop(function, args):
    def script(messages, info):
        if len(messages) == 1:
            return ModelResponse([ToolCallPart(function.__name__, args)])
        part = messages[-1].parts[-1]
        said = part.model_response_str() if part.part_kind == "tool-return" else part.model_response()
        return ModelResponse([TextPart(said)])

    agent = pydantic_ai.Agent(FunctionModel(script), tools=[function])
    return asyncio.run(agent.run("go", deps=object())).output


THREAD = {"configurable": {"thread_id": "1"}}


def tool_graph(tool, args):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([tool])).add_edge(START, "tools")
    message = AIMessage("", tool_calls=[{"name": tool.name, "args": args, "id": "c1"}])
    return graph.compile(InMemorySaver()), {"messages": [message]}


def langgraph_loop(function, args):
    graph, given = tool_graph(langchain_tool(function), args)
    return asyncio.run(graph.ainvoke(given, THREAD))["messages"][-1].content


def openai_pay(ctx: agents.RunContextWrapper[object], to: Payee, amount: float = 1.5) -> Receipt:
    """Pay."""
    return Receipt(number=7)


def pydantic_pay(ctx: pydantic_ai.RunContext[object], to: Payee, amount: float = 1.5) -> Receipt:
    """Pay."""
    return Receipt(number=7)


def langgraph_pay(
    to: Payee,
    runtime: ToolRuntime,
    config: RunnableConfig,
    state: Annotated[dict, InjectedState],
    call_id: Annotated[str, InjectedToolCallId],
    amount: float = 1.5,
) -> Receipt:
    """Pay."""
    return Receipt(number=7)


LOOPS = [openai_loop, pydantic_loop, langgraph_loop]
SCHEMAS = [
    lambda f: (lambda t: (t.name, t.description, t.params_json_schema))(agents.function_tool(f)),
    lambda f: pydantic_ai.Tool(f).tool_def,
    lambda f: langchain_tool(f, parse_docstring=True).tool_call_schema.model_json_schema(),
]


@pytest.mark.parametrize("schema", SCHEMAS, ids=["openai", "pydantic", "langgraph"])
def test_the_schema_is_unchanged(project, schema):
    async def pay(
        to: Payee, amount: Annotated[float, Field(gt=0)], unit: Literal["EUR", "USD"] = "EUR"
    ) -> Receipt:
        """Send money.

        Args:
            to: Who gets it.
            amount: How much.
            unit: The currency.
        """

    assert schema(project.tool(ask=True)(pay)) == schema(pay)


@pytest.mark.parametrize(
    ("loop", "pay"), list(zip(LOOPS, [openai_pay, pydantic_pay, langgraph_pay], strict=True))
)
def test_context_objects_stay_out_of_the_hash(project, loop, pay):
    guarded, args = project.tool(ask=True, wait=False)(pay), {"to": {"name": "Ada"}}
    with project.run(agent="billing", subject="ada"):
        assert "PENDING" in loop(guarded, args)
        (request,) = project.approvals.list()
        assert (request["agent"], request["subject"]) == ("billing", "ada")
        assert request["args"] == {"to": {"name": "Ada"}, "amount": 1.5}
        project.approvals.approve(request["id"])
        assert loop(guarded, args) in ("number=7", '{"number":7}')


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("returns", [None, int, list[dict], Receipt])
@pytest.mark.parametrize("nature", ["sync", "async"])
def test_a_refusal_reaches_the_model_whatever_the_return_type(project, configure, loop, returns, nature):
    configure('[[rule]]\ndecision = "block"\nmessage = "Not today."')

    def pay(amount: int):
        """Pay."""

    async def pay_async(amount: int):
        """Pay."""

    function = pay if nature == "sync" else pay_async
    function.__annotations__["return"] = returns
    said = loop(project.tool(function), {"amount": 1})
    assert said.startswith("BLOCKED")
    assert "Not today." in said


def test_a_refusal_reaches_the_model_from_a_tool_with_an_artifact(project):
    @langchain_tool(response_format="content_and_artifact")
    @project.tool(ask=True, wait=False, on_refusal=lambda refusal: (refusal, None))
    def pay(amount: int) -> tuple[str, dict]:
        """Pay."""

    graph, given = tool_graph(pay, {"amount": 1})
    assert graph.invoke(given, THREAD)["messages"][-1].content.startswith("PENDING")


def test_model_retry_passes_through_and_is_not_unknown(project):
    @project.tool
    def pay(amount: int) -> str:
        raise pydantic_ai.ModelRetry("Use cents.")

    with project.run(prompt="Pay 1"):
        assert "Use cents." in pydantic_loop(pay, {"amount": 1})
    assert [each["outcome"] for each in project.operations.list()] == ["failed"]


@pytest.mark.parametrize("signal", [pydantic_ai.ApprovalRequired, pydantic_ai.CallDeferred])
def test_deferring_passes_through_and_is_not_unknown(project, signal):
    @project.tool
    def pay(amount: int) -> str:
        raise signal

    with project.run(prompt="Pay 1"), pytest.raises(signal):
        pay(1)
    assert project.operations.list(unknown=True) == []


def test_a_model_retry_after_a_timeout_cannot_pay_twice(project):
    @project.tool
    def pay(amount: int) -> str:
        try:
            raise TimeoutError
        except TimeoutError:
            raise pydantic_ai.ModelRetry("Try again.") from None

    with project.run(prompt="Pay 1"):
        with pytest.raises(pydantic_ai.ModelRetry):
            pay(1)
        assert pay(1).code == "OUTCOME_UNKNOWN"


def test_an_interrupt_inside_a_tool_passes_through_and_resumes(project):
    @langchain_tool
    @project.tool(operation_key="runtime.tool_call_id")
    def pay(amount: int, runtime: ToolRuntime) -> str:
        """Pay."""
        return f"paid from {interrupt('Which account?')}"

    graph, given = tool_graph(pay, {"amount": 1})
    with project.run(prompt="Pay 1"):
        assert graph.invoke(given, THREAD)["__interrupt__"][0].value == "Which account?"
        assert project.operations.list(unknown=True) == []
        assert graph.invoke(Command(resume="savings"), THREAD)["messages"][-1].content == "paid from savings"


def test_a_refusal_in_a_graphs_state_survives_its_checkpoint(project):
    @project.tool(ask=True, wait=False)
    def pay(amount: int) -> str: ...

    graph = StateGraph(dict).add_node("pay", lambda state: {"said": pay(1)}).add_edge(START, "pay")
    graph = graph.compile(InMemorySaver())
    graph.invoke({}, THREAD)
    assert graph.get_state(THREAD).values["said"].startswith("PENDING")


def test_a_frameworks_pause_passes_through_a_plan(project):
    def pause(*_):
        raise pydantic_ai.CallDeferred

    tool = project.tool(pause, effect="read")
    for requires in (None, pause):
        with pytest.raises(pydantic_ai.CallDeferred):
            project.plan("p").step("a", tool, requires=requires).run()
