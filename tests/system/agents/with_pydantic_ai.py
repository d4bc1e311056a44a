"""A Pydantic AI agent with a scripted model, which also makes one call that is not valid."""

import billing
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

script = iter([*billing.CALLS, {"order": "invalid"}])


def model(_messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
    call = next(script, None)
    return ModelResponse([ToolCallPart("create_invoice", call) if call else TextPart("done")])


billing.start_tracing()
Agent.instrument_all()
agent = Agent(FunctionModel(model), retries=5)


@agent.tool_plain
def create_invoice(order: str, api_key: str) -> dict[str, str]:
    try:
        return billing.create_invoice(order, api_key)
    except TimeoutError as error:
        raise ModelRetry(str(error)) from error


agent.run_sync("Bill the orders")
