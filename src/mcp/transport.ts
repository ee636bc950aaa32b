import type { Readable, Writable } from "node:stream";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { serializeMessage } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

/** The SDK's, which also tells when the output has taken all of a reply, and when a client has given up waiting. */
export class Transport extends StdioServerTransport {
  private readonly awaited = new Map<RequestId, (error?: Error | null) => void>();
  private readonly closing = Promise.withResolvers<void>();
  readonly closed = this.closing.promise;

  constructor(
    input: Readable,
    private readonly output: Writable,
    private readonly onTimeOut: (id: unknown) => void,
  ) {
    super(input, output);
  }

  override start(): Promise<void> {
    const { onmessage } = this;
    this.onmessage = (message) => {
      const cancelled =
        "method" in message && message.method === "notifications/cancelled" ? message.params : undefined;
      // OpenCode cancels every call once it has its reply, so no other reason shows that a reply was thrown away.
      if (/timed? ?out/i.test(`${cancelled?.reason}`)) this.onTimeOut(cancelled?.requestId);
      onmessage?.(message);
    };
    return super.start();
  }

  override async close(): Promise<void> {
    await super.close();
    this.closing.resolve();
  }

  override send(message: JSONRPCMessage): Promise<void> {
    const id = "result" in message ? message.id : undefined;
    return new Promise((resolve) => {
      this.output.write(serializeMessage(message), (error) => {
        if (id !== undefined) this.awaited.get(id)?.(error);
        resolve();
      });
    });
  }

  /** Rejects if the reply is never written, as when its request is cancelled first. */
  written(id: RequestId, signal: AbortSignal): Promise<void> {
    return new Promise<void>((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason));
      this.awaited.set(id, (error) => (error ? reject(error) : resolve()));
    }).finally(() => this.awaited.delete(id));
  }
}
