const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 };
const answer = (part, finishReason) => ({
  candidates: [{ content: { role: "model", parts: [part] }, finishReason }],
  usageMetadata,
});
const chunk = (part, finishReason) => `data: ${JSON.stringify(answer(part, finishReason))}\n\n`;

function partOf(role, { text, functionCall, functionResponse }) {
  if (functionResponse) {
    const { output, error } = functionResponse.response;
    return { role: "tool", text: output ?? error ?? "" };
  }
  return { role: role === "model" ? "assistant" : "user", text: text ?? JSON.stringify(functionCall?.args ?? "") };
}

const DAILY_QUOTA = {
  "@type": "type.googleapis.com/google.rpc.QuotaFailure",
  violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
};
const RETRY_SOON = { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "5s" };

// One object answers both the model router and the checks for loops and for who speaks next.
const SIDE_ANSWER = JSON.stringify({
  reasoning: "None",
  model_choice: "flash",
  complexity_reasoning: "None",
  complexity_score: 1,
  next_speaker: "user",
  unproductive_state_analysis: "None",
  unproductive_state_confidence: 0,
});

export const gemini = {
  path: /:(streamG|g)enerateContent$/,
  read: (body, path) => ({
    side: !body.tools?.length,
    whole: path.endsWith(":generateContent") && answer({ text: SIDE_ANSWER }, "STOP"),
    system: (body.systemInstruction?.parts ?? []).map(({ text }) => text).join("\n"),
    parts: body.contents.flatMap(({ role, parts }) => parts.map((part) => partOf(role, part))),
  }),
  open: () => "",
  text: (_id, text) => chunk({ text }),
  close: () => chunk({ text: "" }, "STOP"),
  call: (_id, name, args) => chunk({ functionCall: { name, args } }, "STOP"),
  refuse(final) {
    const details = [final ? DAILY_QUOTA : RETRY_SOON];
    const error = { code: 429, status: "RESOURCE_EXHAUSTED", message: "Usage limit reached", details };
    return Response.json({ error }, { status: 429 });
  },
};
