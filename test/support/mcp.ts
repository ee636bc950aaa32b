import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { ENV, PROGRAM } from "./program.ts";
import { onCleanUp } from "./scratch.ts";

/** The SDK's own client, on a server that runs in `cwd`. `call` gives the result, with its text as `text`. */
export async function mcpIn(cwd, { flags = [], protocol } = {}) {
  const [command, ...args] = [...PROGRAM, "mcp", ...flags];
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: protocol } });
  const transport = new StdioClientTransport({ command, args, cwd, env: ENV });
  await client.connect(transport);
  onCleanUp(() => client.close());
  const call = async (name, input = {}, options = undefined) => {
    const result = await client.callTool({ name, arguments: input }, options);
    return { ...result, text: result.content[0].text, json: result.structuredContent };
  };
  return { client, transport, call };
}
