const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const textOf = (content) =>
  blocksOf(content)
    .map(({ text = "" }) => text)
    .join("\n");

function partOf(role, block) {
  if (block.type === "tool_result") return { role: "tool", text: textOf(block.content) };
  return { role, text: block.text ?? JSON.stringify(block.input ?? "") };
}

function opening(id, content_block) {
  const usage = { input_tokens: 10, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage };
  return event("message_start", { message }) + event("content_block_start", { index: 0, content_block });
}

const delta = (delta) => event("content_block_delta", { index: 0, delta });
const closing = (stop_reason) =>
  event("content_block_stop", { index: 0 }) +
  event("message_delta", { delta: { stop_reason }, usage: { output_tokens: 5 } }) +
  event("message_stop");

export const anthropic = {
  path: /\/v1\/messages$/,
  read: (body) => ({
    side: !body.tools?.length,
    wantsJson: true,
    system: textOf(body.system),
    parts: body.messages.flatMap(({ role, content }) => blocksOf(content).map((block) => partOf(role, block))),
  }),
  open: (id) => opening(id, { type: "text", text: "" }),
  text: (_id, text) => delta({ type: "text_delta", text }),
  close: () => closing("end_turn"),
  call: (id, name, input) =>
    opening(id, { type: "tool_use", id: `toolu_${id}`, name, input: {} }) +
    delta({ type: "input_json_delta", partial_json: JSON.stringify(input) }) +
    closing("tool_use"),
  refuse: (final) =>
    Response.json(
      { type: "error", error: { type: "rate_limit_error", message: "Usage limit reached" } },
      { status: 429, headers: final ? { "x-should-retry": "false" } : { "retry-after": "5" } },
    ),
};
