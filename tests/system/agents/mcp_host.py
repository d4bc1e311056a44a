"""The official Python client. Usage: mcp_host.py CALLS COMMAND...

CALLS is a JSON list of `name`, `arguments` and perhaps `timeout` in seconds. It prints the result
or the error of each, after using the server's resources and prompts."""

import asyncio
import json
import os
import sys

from mcp import Client, MCPError, StdioServerParameters, types


async def accept(context: object, question: object) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"name": "on-call"})


async def sample(context: object, request: object) -> types.CreateMessageResult:
    text = types.TextContent(type="text", text="sampled")
    return types.CreateMessageResult(role="assistant", content=text, model="scripted")


async def progress(*_: object) -> None:
    pass


async def call(client: Client, step: dict) -> dict:
    try:
        result = await client.call_tool(
            step["name"], step["arguments"], step.get("timeout"), progress
        )
    except MCPError as error:
        return {"error": str(error)}
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[2], args=sys.argv[3:], env=dict(os.environ))
    async with Client(server, elicitation_callback=accept, sampling_callback=sample) as client:
        await client.list_tools()
        if client.server_capabilities.resources:
            for resource in (await client.list_resources()).resources[:1]:
                await client.read_resource(resource.uri)
        if client.server_capabilities.prompts:
            for prompt in (await client.list_prompts()).prompts[:1]:
                await client.get_prompt(prompt.name)
        results = [await call(client, step) for step in json.loads(sys.argv[1])]
    print(json.dumps(results))


asyncio.run(main())
