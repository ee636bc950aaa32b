// A WebSocket client for a Unix socket, which Bun's and Deno's own clients do not reach in the same way.
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { createConnection } from "node:net";

const [FINAL, MASKED] = [0x80, 0x80];
const [TEXT, CLOSE, PING, PONG] = [1, 8, 9, 10];
/** In place of a length, these say that it follows in two bytes, or in eight. */
const [MEDIUM, LONG] = [126, 127];
const HEAD_END = "\r\n\r\n";

export interface TextSocket {
  send(text: string): void;
  close(): void;
  /** Aborted once the connection has ended, for whatever reason. */
  ended: AbortSignal;
}

/** A client must mask what it sends, for the sake of proxies. There is none here, so the mask is all zeros. */
function frameOf(opcode: number, payload: Buffer): Buffer {
  const size = payload.length;
  const extra = Buffer.alloc(size < MEDIUM ? 0 : size <= 0xffff ? 2 : 8);
  if (extra.length === 2) extra.writeUInt16BE(size);
  if (extra.length === 8) extra.writeBigUInt64BE(BigInt(size));
  const length = extra.length === 0 ? size : extra.length === 2 ? MEDIUM : LONG;
  return Buffer.concat([Buffer.of(FINAL | opcode, MASKED | length), extra, Buffer.alloc(4), payload]);
}

/** Nothing, until all of it has come. */
function firstFrame(bytes: Buffer): { opcode: number; isFinal: boolean; payload: Buffer; end: number } | undefined {
  const [first = 0, length = 0] = bytes;
  const start = length === LONG ? 10 : length === MEDIUM ? 4 : 2;
  if (bytes.length < start) return undefined;
  const end = start + (start === 10 ? Number(bytes.readBigUInt64BE(2)) : start === 4 ? bytes.readUInt16BE(2) : length);
  if (bytes.length < end) return undefined;
  return { opcode: first & 0x0f, isFinal: first >= FINAL, payload: bytes.subarray(start, end), end };
}

export async function openWebSocket(path: string, onText: (text: string) => void): Promise<TextSocket> {
  const [socket, ending] = [createConnection(path), new AbortController()];
  socket.on("error", (error) => ending.abort(error)).on("close", () => ending.abort());
  let [unread, isOpen, parts]: [Buffer, boolean, Buffer[]] = [Buffer.alloc(0), false, []];
  socket.on("data", (chunk: Buffer) => {
    unread = Buffer.concat([unread, chunk]);
    if (!isOpen) {
      if (!unread.includes(HEAD_END)) return;
      if (!unread.toString().startsWith("HTTP/1.1 101")) return void socket.destroy();
      [unread, isOpen] = [unread.subarray(unread.indexOf(HEAD_END) + HEAD_END.length), true];
      socket.emit("upgraded");
    }
    for (let frame = firstFrame(unread); frame; frame = firstFrame(unread)) {
      unread = unread.subarray(frame.end);
      if (frame.opcode === CLOSE) socket.destroy();
      if (frame.opcode === PING) socket.write(frameOf(PONG, frame.payload));
      if (frame.opcode >= CLOSE) continue;
      parts.push(frame.payload);
      if (frame.isFinal) onText(Buffer.concat(parts.splice(0)).toString());
    }
  });
  const key = Buffer.from(crypto.getRandomValues(new Uint8Array(16))).toString("base64");
  const headers = ["Host: localhost", "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"];
  socket.write(["GET / HTTP/1.1", ...headers, `Sec-WebSocket-Key: ${key}`].join("\r\n") + HEAD_END);
  await once(socket, "upgraded", { signal: ending.signal });
  return {
    send: (text) => void socket.write(frameOf(TEXT, Buffer.from(text))),
    close: () => void socket.destroy(),
    ended: ending.signal,
  };
}
