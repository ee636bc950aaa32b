// One worker's commands, over MCP.

import type { Readable, Writable } from "node:stream";
import type { CallToolResult, RequestId } from "@modelcontextprotocol/server";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import type { Answer } from "../app/answer.ts";
import { failureOf } from "../app/failure-of.ts";
import type { Caller } from "../project/discovery.ts";
import { withQueue } from "../store/locks.ts";
import { markUnseen } from "../store/mail/marks.ts";
import { currentWork } from "../store/mail/work.ts";
import { usageError } from "../system/failure.ts";
import { linesToText } from "../text/lines.ts";
import { oneLine, quoted } from "../text/wording.ts";
import { adviceForTools, callOf, stepsForTools } from "./advice.ts";
import type { Tool } from "./tools.ts";
import { asWorker } from "./tools.ts";
import { Transport } from "./transport.ts";

const INSTRUCTIONS =
  "These tools pass work between agents. Wherever you are told to run swarmforge claim, merge, submit, return, complete or status, you may call the tool of that name. When you are told of mail, call claim.";

interface Document {
  /** Of the work that it shows. */
  path?: string;
  first_commands?: string[];
  then_commands?: string[];
}

function resultOf({ text, notices: given = [] }: Answer, document: Document): CallToolResult {
  const notices = given.map(adviceForTools);
  const whole = stepsForTools(linesToText(text())) + linesToText(notices.map((notice) => `Notice: ${notice}`));
  const calls = { first_calls: document.first_commands?.map(callOf), then_calls: document.then_commands?.map(callOf) };
  return {
    content: [{ type: "text", text: whole }],
    // Some clients show their model only this.
    structuredContent: { text: whole, ...document, ...calls, notices: notices.length > 0 ? notices : undefined },
  };
}

function refusalOf(error: unknown, caller: Caller): CallToolResult {
  const { code, message: given, details } = failureOf(error, caller);
  const message = adviceForTools(given);
  return {
    isError: true,
    content: [{ type: "text", text: message }],
    structuredContent: { error: { code, message, ...details } },
  };
}

/**
 * Work counts as shown once its reply is written. A call that was made before then knows nothing of that work, so the
 * work stays unseen until such calls have their answers: a `complete` among them then shows it, rather than finish it.
 */
class Calls {
  private readonly unfinished = new Set<Promise<unknown>>();
  /** Those that could complete work, until their answers are known. */
  private readonly running = new Set<Promise<unknown>>();
  /** What a call that is made now must come after. */
  private readonly settling = new Set<Promise<unknown>>();
  private lastShown: { id: RequestId; path: string } | undefined;
  readonly transport: Transport;

  constructor(
    private readonly caller: Caller,
    input: Readable,
    output: Writable,
  ) {
    this.transport = new Transport(input, output, (id) => this.timedOut(id));
  }

  answer(tool: Tool, input: unknown, id: RequestId, signal: AbortSignal): Promise<CallToolResult> {
    const caller = { ...this.caller, signal };
    const { promise: answered, resolve } = Promise.withResolvers<CallToolResult>();
    const tell = async (answer: Answer): Promise<void> => {
      const document: Document = answer.json();
      const { path } = document;
      if (path === undefined) return resolve(resultOf(answer, document));
      // A turn of the event loop, in which calls that are on their way already are read.
      await new Promise(setImmediate);
      const written = this.transport.written(id, signal);
      resolve(resultOf(answer, document));
      await written;
      this.lastShown = { id, path };
      this.track(this.settling, finished);
      await Promise.all(this.running);
    };
    const before = tool.isReadOnly ? [] : [...this.settling];
    const finished: Promise<void> = Promise.all(before)
      .then(() => tool.run(caller, input as never, tell))
      .catch((error) => resolve(refusalOf(error, caller)));
    if (tool.mayComplete) this.track(this.running, answered);
    this.track(this.unfinished, finished);
    return answered;
  }

  /** A client's time-out can cross its reply, which it then throws away. */
  private timedOut(id: unknown): void {
    const { lastShown } = this;
    if (!lastShown || lastShown.id !== id) return;
    const forgetting = async (): Promise<void> => {
      const { project, worker } = asWorker(this.caller);
      const isIt = ({ path }: { path: string }): boolean => path === lastShown.path;
      await withQueue(project.root, () => currentWork(worker).filter(isIt).forEach(markUnseen));
    };
    this.track(
      this.settling,
      Promise.all(this.settling)
        .then(forgetting)
        .catch(() => {}),
    );
  }

  settled(): Promise<unknown> {
    return Promise.all([...this.unfinished, ...this.settling]);
  }

  private track(set: Set<Promise<unknown>>, promise: Promise<unknown>): void {
    set.add(promise);
    void promise.then(() => set.delete(promise));
  }
}

function checkedInput(name: string, { input }: Tool, given: Record<string, unknown> = {}): unknown {
  // Some models write null for an argument that they leave out.
  const { data, error } = input.safeParse(
    Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)),
  );
  if (!error) return data;
  const known = Object.keys(input.shape).join(", ") || "none";
  const problems = error.issues.map(({ path: [key], message }) =>
    key === undefined ? message : `'${String(key)}'${given[String(key)] == null ? " is required" : `: ${message}`}`,
  );
  throw usageError(`Nothing was done. ${problems.join(". ")}. The arguments of ${name}: ${known}.`);
}

function serverOf(tools: Record<string, Tool>, calls: Calls, caller: Caller): Server {
  const server = new Server(
    { name: manifest.name, version: manifest.version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler("tools/list", () => ({
    tools: Object.entries(tools).map(([name, { description, input: schema, isReadOnly = false }]) => ({
      name,
      description,
      inputSchema: { ...(z.toJSONSchema(schema, { target: "draft-7" }) as object), type: "object" as const },
      annotations: { readOnlyHint: isReadOnly, destructiveHint: false, openWorldHint: false },
    })),
  }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: given } }, { mcpReq: { id, signal } }) => {
    try {
      const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
      if (!tool) throw usageError(`There is no tool ${quoted(name)}. The tools: ${Object.keys(tools).join(", ")}.`);
      return calls.answer(tool, checkedInput(name, tool, given), id, signal);
    } catch (error) {
      return refusalOf(error, caller);
    }
  });
  return server;
}

/** Until the input ends, or the output breaks. */
export async function serveMcp(
  tools: Record<string, Tool>,
  caller: Caller,
  input: Readable,
  output: Writable,
  warn: (text: string) => void,
): Promise<void> {
  const calls = new Calls(caller, input, output);
  serveStdio(() => serverOf(tools, calls, caller), {
    transport: calls.transport,
    onerror(error) {
      // A broken pipe is only the client going.
      if (!("syscall" in error)) warn(`A message was ignored: ${oneLine(error.message).slice(0, 200)}`);
    },
  });
  await calls.transport.closed;
  await calls.settled();
}
