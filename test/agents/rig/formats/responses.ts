const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
const textOf = (content) => (typeof content === "string" ? content : content.map(({ text = "" }) => text).join("\n"));
const isInstruction = ({ role }) => role === "developer" || role === "system";

function partOf(item) {
  if (item.output !== undefined) return { role: "tool", text: textOf(item.output) };
  return { role: item.role ?? "assistant", text: textOf(item.content ?? item.arguments ?? item.input ?? "") };
}

const message = (id, content) => ({ type: "message", role: "assistant", id: `msg_${id}`, content });
const created = (id) => event("response.created", { response: { id } });
const finished = (id, item) =>
  event("response.output_item.done", { item }) +
  event("response.completed", { response: { id, usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } } });

export const responses = {
  path: /\/v1\/responses$/,
  read(body) {
    const parts = body.input.map(partOf);
    const wantsJson = body.text?.format?.type === "json_schema";
    return {
      side: wantsJson,
      wantsJson,
      system: [body.instructions ?? "", ...parts.filter(isInstruction).map(({ text }) => text)].join("\n"),
      parts,
    };
  },
  open: (id) => created(id) + event("response.output_item.added", { item: message(id, []) }),
  text: (id, delta) => event("response.output_text.delta", { item_id: `msg_${id}`, delta }),
  close: (id, text) => finished(id, message(id, [{ type: "output_text", text }])),
  call(id, name, input) {
    // A tool such as apply_patch takes plain text.
    const call =
      typeof input === "string"
        ? { type: "custom_tool_call", input }
        : { type: "function_call", arguments: JSON.stringify(input) };
    return (
      created(id) +
      finished(id, { ...call, call_id: `call_${id}`, name: name.split(".").at(-1), namespace: name.split(".").at(-2) })
    );
  },
  refuse: (final) =>
    final
      ? Response.json(
          { error: { type: "usage_limit_reached", resets_at: Math.round(Date.now() / 1000) + 3600 } },
          { status: 429 },
        )
      : new Response(
          event("response.failed", {
            response: {
              error: { code: "rate_limit_exceeded", message: "Rate limit reached. Please try again in 5s." },
            },
          }),
          { headers: { "content-type": "text/event-stream" } },
        ),
};
