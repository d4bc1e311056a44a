// An agent of the Vercel AI SDK with a scripted model: a duplicate, a failure and a clean call.
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

const provider = new NodeTracerProvider({
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();

const script = ["twice", "twice", "fails", "once"];
const model = new MockLanguageModelV3({
  doGenerate: async () => ({
    content: [
      {
        type: "tool-call",
        toolCallId: `call-${script.length}`,
        toolName: "create_invoice",
        input: JSON.stringify({ order: script.shift(), api_key: "hunter2" }),
      },
    ],
    finishReason: { unified: "tool-calls" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  }),
});

let invoices = 0;
const createInvoice = tool({
  inputSchema: z.object({ order: z.string(), api_key: z.string() }),
  execute: async ({ order }) => {
    if (order === "fails") throw new Error("billing did not answer");
    return { id: `inv-${++invoices}`, note: "only in the result" };
  },
});

await generateText({
  model,
  prompt: "Bill the orders",
  tools: { create_invoice: createInvoice },
  stopWhen: stepCountIs(script.length),
  experimental_telemetry: { isEnabled: true },
});
await provider.shutdown();
