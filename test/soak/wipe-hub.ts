// Empties the hub's streams, or deletes them, with the home's key. It is a program so that it can run in the home's namespace.
import { jetstreamManager } from "@nats-io/jetstream";
import { Host } from "../support/machines.ts";

const [root, how, ...machines] = process.argv.slice(2);
for (const machine of machines) {
  const nats = await new Host(root).admin(machine);
  await (await jetstreamManager(nats)).streams[how]("MAIL");
  await nats.close();
}
