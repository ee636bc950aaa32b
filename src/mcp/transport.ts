import type { Readable, Writable } from "node:stream";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/sdk/types.js";

/** The SDK's, which also tells when the output has taken all of a reply, and of each cancellation. */
export class Transport extends StdioServerTransport {
  private readonly awaited = new Map<RequestId, (error?: Error | null) => void>();

  constructor(
    input: Readable,
    private readonly output: Writable,
    private readonly onCancel: (id: unknown) => void,
  ) {
    super(input, output);
  }

  override start(): Promise<void> {
    const { onmessage } = this;
    this.onmessage = (message) => {
      if ("method" in message && message.method === "notifications/cancelled") this.onCancel(message.params?.requestId);
      onmessage?.(message);
    };
    return super.start();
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
