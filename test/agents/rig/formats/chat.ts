const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map(({ text = "" }) => text).join("\n");
const isInstruction = ({ role }) => role === "developer" || role === "system";

const partOf = ({ role, content, tool_calls = [] }) => ({
  role,
  text: textOf(content) + tool_calls.map((call) => call.function.arguments).join("\n"),
});

function chunk(id, delta, finish_reason = null, usage = undefined) {
  const choices = [{ index: 0, delta, finish_reason }];
  return `data: ${JSON.stringify({ id, object: "chat.completion.chunk", created: 1, model: "mock", choices, usage })}\n\n`;
}

const closing = (id, reason) =>
  chunk(id, {}, reason, { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 }) + "data: [DONE]\n\n";

export const chat = {
  path: /\/v1\/chat\/completions$/,
  read(body) {
    const parts = body.messages.map(partOf);
    return {
      side: !body.tools?.length,
      system: parts
        .filter(isInstruction)
        .map(({ text }) => text)
        .join("\n"),
      parts: isInstruction(parts[0]) ? parts.slice(1) : parts,
    };
  },
  open: (id) => chunk(id, { role: "assistant", content: "" }),
  text: (id, content) => chunk(id, { content }),
  close: (id) => closing(id, "stop"),
  call(id, name, input) {
    const call = { index: 0, id: `call_${id}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
    return chunk(id, { role: "assistant", tool_calls: [call] }) + closing(id, "tool_calls");
  },
  refuse: (final) =>
    Response.json(
      { error: { type: final ? "insufficient_quota" : "rate_limit_exceeded", message: "Usage limit reached" } },
      {
        status: 429,
        headers: final
          ? { "x-should-retry": "false", "retry-after": "0", "retry-after-ms": "1" }
          : { "retry-after": "5" },
      },
    ),
};
