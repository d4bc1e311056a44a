"""LangChain with a scripted model, traced by OpenInference's instrumentor."""

from contextlib import suppress

import billing
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import chain
from langchain_core.tools import tool
from openinference.instrumentation.langchain import LangChainInstrumentor

billing.start_tracing()
LangChainInstrumentor().instrument()
create_invoice = tool(billing.create_invoice)
model = FakeMessagesListChatModel(
    responses=[
        AIMessage("", tool_calls=[{"name": "create_invoice", "args": call, "id": f"call-{number}"}])
        for number, call in enumerate(billing.CALLS)
    ]
)


@chain
def agent(task: str) -> None:
    for _ in billing.CALLS:
        with suppress(TimeoutError):
            create_invoice.invoke(model.invoke(task).tool_calls[0])


agent.invoke("Bill the orders")
