"""Pydantic AI: a deferred tool call, answered in Stayhand's inbox and resumed in another process.

python with_pydantic_ai.py start
stayhand approvals approve req_...
python with_pydantic_ai.py resume
"""

import sys
from pathlib import Path

from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import stayhand

project = stayhand.Project()
PROMPT = "Pay 98.70 to DE89370400440532013000"
SAVED = Path("pydantic-run.json")


def script(messages, info):
    """Stands in for the model: it calls `pay`, then repeats what it was told."""
    if (last := messages[-1].parts[-1]).part_kind == "tool-return":
        return ModelResponse([TextPart(f"The tool said: {last.model_response_str()}")])
    return ModelResponse([ToolCallPart("pay", {"iban": "DE89370400440532013000", "amount": 98.7}, "call_1")])


agent = Agent(FunctionModel(script), output_type=[str, DeferredToolRequests])


def pause_if_pending(refusal: stayhand.Refusal) -> stayhand.Refusal:
    if refusal.code == "PENDING":
        raise ApprovalRequired(metadata={"request": refusal.request_id})
    return refusal


@agent.tool
@project.tool(ask=True, wait=False, on_refusal=pause_if_pending, operation_key="ctx.tool_call_id")
def pay(ctx: RunContext, iban: str, amount: float) -> dict:
    """Send money to an account."""
    with open("payments.txt", "a") as payments:
        print(iban, amount, file=payments)
    return {"paid": amount}


def main(command: str) -> None:
    with project.run(agent="billing", id="pydantic-example", prompt=PROMPT):
        if command == "start":
            result = agent.run_sync(PROMPT)
        else:
            history = ModelMessagesTypeAdapter.validate_json(SAVED.read_bytes())
            # This only lets the framework make the calls again. Whether they run is the person's answer.
            again = DeferredToolResults(
                approvals={call.tool_call_id: True for call in history[-1].tool_calls}
            )
            result = agent.run_sync(message_history=history, deferred_tool_results=again)
    if not isinstance(result.output, DeferredToolRequests):
        print(result.output)
        return
    if command == "start":
        SAVED.write_bytes(result.all_messages_json())
    for paused in result.output.metadata.values():
        print("Paused for", paused["request"])


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "start")
