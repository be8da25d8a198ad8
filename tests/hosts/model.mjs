// A scripted model on loopback, which speaks the APIs of Anthropic, OpenAI and Google.
import { text } from "node:stream/consumers";
import { listen } from "../server/loopback.mjs";

const CALL = /"type":"(tool_use|function_call|custom_tool_call)"|"functionCall":/;

/** The events that answer with one call of a tool, or without `call` with a last word. */
const ANSWERS = {
  claude(call, id) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = {
      id,
      type: "message",
      role: "assistant",
      model: "scripted",
      content: [],
      usage,
    };
    const [block, delta] = call
      ? [
          { type: "tool_use", id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "Done." },
        ];
    const stop = { stop_reason: call ? "tool_use" : "end_turn" };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: stop, usage },
      { type: "message_stop" },
    ];
  },
  codex(call, id) {
    const { input, ...tool } = call ?? {};
    let item = { type: "function_call", call_id: id, ...tool, arguments: JSON.stringify(input) };
    if (typeof input === "string") item = { type: "custom_tool_call", call_id: id, ...call };
    const content = [{ type: "output_text", text: "Done." }];
    if (!call) item = { type: "message", role: "assistant", content };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id } },
    ];
  },
  gemini(call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "Done." };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

/**
 * Runs `script`, a generator that yields each call of a tool and is given what the host then tells
 * the model. To yield nothing ends a subagent's turn.
 */
export async function startModel(host, script) {
  const model = { finished: false, error: undefined };
  let steps;
  let count = 0;

  async function next(body) {
    const items = (body.messages ?? body.input ?? body.contents).map((item) =>
      JSON.stringify(item),
    );
    // What follows the model's last call, or everything if this conversation has none.
    const news = items.slice(items.findLastIndex((item) => CALL.test(item)) + 1).join("\n");
    steps ??= script(news);
    const { value, done } = await steps.next(news);
    model.finished ||= done;
    return done ? undefined : value;
  }

  const server = await listen(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    if (!/\/messages(\?|$)|\/responses$|:streamGenerateContent/.test(request.url)) {
      return response.writeHead(404).end("{}");
    }
    // A request that offers no tools is the host's own, such as for a title.
    const offers = body.tools?.length || body.input?.some((item) => item.tools);
    const call = await (offers ? next(body) : Promise.resolve()).catch((error) => {
      model.error ??= error;
    });
    response.setHeader("content-type", "text/event-stream");
    for (const event of ANSWERS[host](call, `call_${++count}`)) {
      const name = event.type ? `event: ${event.type}\n` : "";
      response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  return Object.assign(model, server);
}
