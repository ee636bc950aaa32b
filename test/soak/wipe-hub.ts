// Empties the hub's stream, or deletes it, with the home's key. It is a program so that it can run in the home's namespace.
import { jetstreamManager } from "@nats-io/jetstream";
import { Host } from "../support/machines.ts";

const [root, how] = process.argv.slice(2);
const nats = await new Host(root).admin();
await (await jetstreamManager(nats)).streams[how]("MAIL");
await nats.close();
