"""A FastMCP client and server, which each make spans of every call."""

import asyncio

import billing
from fastmcp import Client, FastMCP
from opentelemetry import trace

tracer = billing.start_tracing()
server = FastMCP("billing")


@server.tool
def create_invoice(order: str, api_key: str) -> dict[str, str]:
    # FastMCP puts neither arguments nor results on its spans.
    span = trace.get_current_span()
    span.set_attribute("billing.order", order)
    invoice = billing.create_invoice(order, api_key)
    span.set_attribute("billing.invoice", invoice["id"])
    return invoice


async def main() -> None:
    with tracer.start_as_current_span("job"):
        async with Client(server) as client:
            for call in billing.CALLS:
                await client.call_tool("create_invoice", call, raise_on_error=False)


asyncio.run(main())
