// The official TypeScript client, used as mcp_host.py is. A call with `task` asks for one.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [calls, command, ...args] = process.argv.slice(2);
const capabilities = { elicitation: {}, sampling: {} };
const client = new Client({ name: "scripted", version: "1" }, { capabilities });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "on-call" } }));
client.setRequestHandler(CreateMessageRequestSchema, () => ({
  role: "assistant",
  content: { type: "text", text: "sampled" },
  model: "scripted",
}));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

await client.listTools();
if (client.getServerCapabilities().resources) {
  for (const { uri } of (await client.listResources()).resources.slice(0, 1)) await client.readResource({ uri });
}
if (client.getServerCapabilities().prompts) {
  for (const { name } of (await client.listPrompts()).prompts.slice(0, 1)) await client.getPrompt({ name });
}

async function call({ timeout = 60, task, ...params }) {
  if (!task) return client.callTool(params, undefined, { timeout: timeout * 1000, onprogress() {} });
  for await (const message of client.experimental.tasks.callToolStream(params, undefined, { task })) {
    if (message.type === "error") throw message.error;
    if (message.type === "result") return message.result;
  }
}

const results = [];
for (const step of JSON.parse(calls)) results.push(await call(step).catch((error) => ({ error: error.message })));
await client.close();
console.log(JSON.stringify(results));
