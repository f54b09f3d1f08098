"""The OpenAI Agents SDK: its approval pause, answered in Stayhand's inbox and resumed in another process.

python with_openai_agents.py start
stayhand approvals approve req_...
python with_openai_agents.py resume
"""

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled
from agents.function_schema import function_schema
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from agents.tool_context import ToolContext

import stayhand

set_tracing_disabled(True)
project = stayhand.Project()
PROMPT = "Pay 98.70 to DE89370400440532013000"
SAVED = Path("openai-run.json")


@project.tool(ask=True, wait=False, operation_key="ctx.tool_call_id")
async def pay(ctx: ToolContext, iban: str, amount: float) -> dict:
    """Send money to an account."""
    with open("payments.txt", "a") as payments:
        print(iban, amount, file=payments)
    return {"paid": amount}


async def open_request(args: dict, call_id: str) -> str | None:
    """The request that this call waits on, if any. The SDK pauses before a tool is called, so it asks ahead."""
    # As the SDK will pass them: the model's 100 becomes 100.0, and a request covers only its exact arguments.
    try:
        parsed = dict(function_schema(pay).params_pydantic_model(**args))
    except ValueError:
        return None  # the SDK tells the model what is wrong with them
    return await asyncio.to_thread(project.request, "pay", parsed, key=call_id)


async def needs_approval(ctx, args: dict, call_id: str) -> bool:
    return await open_request(args, call_id) is not None


def script(call):
    """Stands in for the model: it calls `pay`, then repeats what it was told."""
    if (last := call.input[-1]).get("type") == "function_call_output":
        return [assistant_message(f"The tool said: {last['output']}")]
    return [function_call("pay", {"iban": "DE89370400440532013000", "amount": 98.7}, call_id="call_1")]


tools = [function_tool(pay, needs_approval=needs_approval)]
agent = Agent(name="billing", tools=tools, model=ScriptedModel([ModelStep(responder=script)] * 2))


async def main(command: str) -> None:
    async with project.run(agent="billing", id="openai-example", prompt=PROMPT):
        if command == "start":
            result = await Runner.run(agent, PROMPT)
        else:
            state = await RunState.from_string(agent, SAVED.read_text())
            for paused in state.get_interruptions():
                # This only lets the SDK make the call. Whether it runs is the person's answer.
                if await open_request(json.loads(paused.arguments), paused.call_id) is None:
                    state.approve(paused)
            result = await Runner.run(agent, state)
        for paused in result.interruptions:
            SAVED.write_text(result.to_state().to_string())
            print("Paused for", await open_request(json.loads(paused.arguments), paused.call_id))
        if not result.interruptions:
            print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "start"))
