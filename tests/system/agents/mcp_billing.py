"""A server on the official Python SDK that asks before it bills, and is slow to answer."""

import time
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("billing")


class Approval(BaseModel):
    name: str


class Invoice(BaseModel):
    id: str


def ask() -> Elicit[Approval]:
    return Elicit("Who approves this?", Approval)


@server.tool()
def create_invoice(order: str, approval: Annotated[Approval, Resolve(ask)]) -> Invoice:
    with Path("invoices").open("a") as invoices:
        invoices.write(f"{order} by {approval.name}\n")
    time.sleep(4)
    return Invoice(id=f"inv-{len(Path('invoices').read_text().splitlines())}")


server.run()
