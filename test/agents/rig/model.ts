import { resolve } from "node:path";
import { onCleanUp } from "../../support/scratch.ts";
import { CLIS } from "./clis.ts";

const events = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });
const joined = (parts) => parts.map(({ text }) => text).join("\n");
const newId = () => crypto.randomUUID().replaceAll("-", "");

function said(format, text) {
  const id = newId();
  return events(format.open(id) + format.text(id, text) + format.close(id, text));
}

/** Sends a line at a time until `end` settles, and keeps `request.stream` at "open", "done" or "cut". */
function trickled(format, end, request) {
  const id = newId();
  let text = "";
  request.stream = "open";
  return events(
    new ReadableStream({
      start(controller) {
        const sendLine = () => {
          // Loop detectors stop text that repeats.
          const line = `Streaming ${newId().slice(0, 12)}\n\n`;
          text += line;
          controller.enqueue(format.text(id, line));
        };
        controller.enqueue(format.open(id));
        sendLine();
        this.timer = setInterval(sendLine, 250);
        end.finally(() => {
          clearInterval(this.timer);
          if (request.stream === "cut") return;
          request.stream = "done";
          controller.enqueue(format.close(id, text));
          controller.close();
        });
      },
      cancel() {
        clearInterval(this.timer);
        if (request.stream === "open") request.stream = "cut";
      },
    }),
  );
}

const lastOf = (parts, wanted) => parts.findLastIndex(({ role }) => role === wanted);

/** The model's last message, the tool result that followed it, and what else did. */
function lastExchange(cli, parts) {
  const start = lastOf(parts, "assistant");
  const recent = parts.slice(start + 1);
  const result = recent[lastOf(recent, "tool")]?.text;
  return {
    before: parts.slice(0, Math.max(start, 0)),
    fresh: recent.filter(({ role }) => role !== "tool"),
    output: result && cli.output(result),
    poll: result && cli.keepWaiting?.(parts[start].text, result),
  };
}

function neutral(cli, { system, parts }, body, at) {
  const last = lastExchange(cli, parts);
  let { fresh, output } = last;
  // The script never saw the rig's polls of a slow command, so it gets what they brought.
  for (let earlier = lastExchange(cli, last.before); earlier.poll; earlier = lastExchange(cli, earlier.before)) {
    fresh = [...earlier.fresh, ...fresh];
    if (output !== undefined) output = earlier.output + output;
  }
  const all = joined(parts);
  const request = {
    cli: cli.name,
    cwd: [...`${system}\n${all}`.matchAll(cli.cwd)].at(-1)?.[1],
    at,
    fresh: joined(fresh),
    result: output?.trim(),
  };
  // Not enumerable, or a failed assertion would print thousands of lines.
  return Object.defineProperties(request, { system: { value: system }, all: { value: all }, body: { value: body } });
}

function respond(cli, reply, request) {
  const { format } = cli;
  if ("say" in reply) return said(format, reply.say);
  if (reply.stream) return trickled(format, reply.stream, request);
  if (reply.limit) return format.refuse(reply.limit !== "retry");
  if (reply.run) return respond(cli, cli.run(reply.run), request);
  if (reply.write) return respond(cli, cli.write(resolve(request.cwd, reply.write), reply.text), request);
  if (reply.tool) return events(format.call(newId(), reply.tool, reply.input));
  throw new Error(`Not a reply: ${JSON.stringify(reply)}`);
}

/**
 * A model for all five CLIs. `script(request)` gives each reply: `{say}`, `{run}`, `{write, text}`, `{stream}`,
 * `{limit: true}`, `{limit: "retry"}` or `{tool, input}`. With no reply, the model says that it is done.
 */
export class Model {
  requests = [];
  /** What the script threw. A CLI would only retry, so the rig fails the test. */
  errors = [];
  /** For a request that does not name its folder, as Claude's first does not when a hook starts it. */
  cwdOf = () => undefined;
  #queued = [];

  constructor(script = () => {}) {
    this.script = script;
    // A script may keep a request waiting for as long as it likes.
    const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: (http) => this.#answer(http) });
    this.url = `http://127.0.0.1:${server.port}`;
    onCleanUp(() => void server.stop(true));
  }

  /** Replies, or functions of the request, for the next requests from a folder. They come before the script. */
  queue(cwd, ...replies) {
    this.#queued.push(...replies.map((reply) => ({ cwd, reply })));
  }

  #replyTo(request) {
    const index = this.#queued.findIndex(({ cwd }) => cwd === request.cwd);
    const reply = index < 0 ? this.script : this.#queued.splice(index, 1)[0].reply;
    return typeof reply === "function" ? reply(request) : reply;
  }

  async #answer(http) {
    const at = performance.now();
    const path = new URL(http.url).pathname;
    // Two CLIs share a format, so each has a URL of its own.
    const cli = CLIS[path.split("/")[1]];
    if (!cli?.format.path.test(path)) return new Response("Not found", { status: 404 });
    const body = await http.json();
    try {
      const conversation = cli.format.read(body, path);
      if (conversation.whole) return Response.json(conversation.whole);
      if (conversation.side) return said(cli.format, conversation.wantsJson ? '{"title":"A test"}' : "A test");
      const { poll } = lastExchange(cli, conversation.parts);
      if (poll) return respond(cli, poll);
      const request = neutral(cli, conversation, body, at);
      request.cwd ??= this.cwdOf(request);
      const number = this.requests.push(request);
      request.reply = (await this.#replyTo(request)) ?? { say: `Done with request ${number}.` };
      return respond(cli, request.reply, request);
    } catch (error) {
      this.errors.push(error);
      return new Response(String(error), { status: 400 });
    }
  }
}
