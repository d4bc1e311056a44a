"""A FastMCP client and server, which each make spans of every call."""

import asyncio
from contextlib import suppress

import billing
from fastmcp import Client, FastMCP
from fastmcp.tools import ToolResult
from mcp import MCPError
from opentelemetry import trace

tracer = billing.start_tracing()
server = FastMCP("billing")


@server.tool
async def create_invoice(order: str, api_key: str) -> ToolResult:
    # FastMCP puts neither arguments nor results on its spans.
    span = trace.get_current_span()
    span.set_attribute("billing.order", order)
    # Neither of these bills, and neither leaves an error on the server's span.
    if order == "refused":
        return ToolResult(content="no", is_error=True)
    if order == "cancelled":
        await asyncio.Event().wait()
    invoice = billing.create_invoice(order, api_key)
    span.set_attribute("billing.invoice", invoice["id"])
    return ToolResult(structured_content=invoice)


async def main() -> None:
    with tracer.start_as_current_span("job"):
        async with Client(server) as client:
            for call in billing.CALLS:
                await client.call_tool("create_invoice", call, raise_on_error=False)
            refused = {"order": "refused", "api_key": "hunter2"}
            await client.call_tool("create_invoice", refused, raise_on_error=False)
            cancelled = {"order": "cancelled", "api_key": "hunter2"}
            with suppress(MCPError):
                await client.call_tool("create_invoice", cancelled, timeout=1)


asyncio.run(main())
