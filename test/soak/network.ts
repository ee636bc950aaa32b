// The ways between three hosts: network namespaces, or on loopback a relay that can be made to drop all.
import { connect, createServer } from "node:net";
import { exec, succeeded } from "../support/program.ts";
import { onCleanUp } from "../support/scratch.ts";

const listening = (server) =>
  new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(server.address().port)));

/** Both machines dial one port, so a partition cuts off both. */
export async function loopback() {
  const probe = createServer();
  const hubPort = await listening(probe);
  probe.close();
  const sockets = new Set();
  let isCut = false;
  const relay = createServer((near) => {
    const far = connect(hubPort, "127.0.0.1");
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.setNoDelay().on("data", (bytes) => to.write(bytes));
      from.on("error", () => {}).on("close", () => sockets.delete(from) && to.destroy());
      if (isCut) from.pause();
    }
  });
  const port = await listening(relay);
  onCleanUp(() => {
    relay.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    flags: ["--listen", `127.0.0.1:${hubPort}`, "--advertise", `127.0.0.1:${port}`],
    inside: () => [],
    partition(_, isOn) {
      isCut = isOn;
      for (const socket of sockets) isOn ? socket.pause() : socket.resume();
    },
  };
}

/** Needs root. The home has a line to each machine, and no host can reach anything else. */
export function namespaces(machines) {
  const nameOf = (host) => `sf${process.pid}-${host}`;
  const ip = (host, line) => succeeded(exec(["ip", "-n", nameOf(host), ...line.split(" ")]));
  for (const host of ["home", ...machines]) {
    succeeded(exec(["ip", "netns", "add", nameOf(host)]));
    onCleanUp(() => exec(["ip", "netns", "delete", nameOf(host)]));
    ip(host, "link set lo up");
  }
  ip("home", "address add 10.77.0.1/32 dev lo");
  const netOf = (machine) => `10.77.${machines.indexOf(machine) + 1}`;
  for (const machine of machines) {
    ip("home", `link add to-${machine} type veth peer name wire netns ${nameOf(machine)}`);
    for (const [host, device, number] of [
      ["home", `to-${machine}`, 1],
      [machine, "wire", 2],
    ]) {
      ip(host, `address add ${netOf(machine)}.${number}/24 dev ${device}`);
      ip(host, `link set ${device} up`);
    }
    ip(machine, `route add default via ${netOf(machine)}.1`);
  }
  return {
    flags: ["--listen", "0.0.0.0:4333", "--advertise", "10.77.0.1:4333"],
    inside: (host) => ["ip", "netns", "exec", nameOf(host)],
    // Packets vanish, and neither end is told.
    partition: (machine, isOn) => ip("home", `route ${isOn ? "add" : "delete"} blackhole ${netOf(machine)}.2/32`),
  };
}
