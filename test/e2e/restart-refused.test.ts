import { expect, test } from "bun:test";
import { chmodSync, existsSync } from "node:fs";
import { dirname } from "node:path";
import { launchable } from "../support/launched.ts";
import { read, until } from "../support/scratch.ts";
import { NO_TMUX } from "../support/tmux.ts";

test.skipIf(NO_TMUX)("restarts that cannot even begin are given up, with an alert that says why", async () => {
  const swarm = launchable();
  const alerts = `${swarm.root}/alerts`;
  swarm.configure({ alertCommand: 'echo "$SWARMFORGE_ROLE $SWARMFORGE_CAUSE $SWARMFORGE_REASON" >> alerts' });
  swarm.ok("up");
  chmodSync(dirname(read(swarm.state("tmux-socket")).trim()), 0o755);
  swarm.tmux("kill-server");
  await until(() => existsSync(alerts) && read(alerts).includes("TMUX_TMPDIR"), 100_000);
  expect(read(alerts)).toMatch(/^\w+ gone .*must be a folder of your own/s);
});
