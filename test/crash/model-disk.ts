// A file system that keeps only what POSIX promises: bytes once their file is synced, and a change of names once
// every folder it touches is synced. Any other change may or may not survive, each on its own, unless it builds on
// one that did not.
import { chmodSync, linkSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

/** The real repository and its worktrees' links. The ones that shield `.swarmforge` are written by us, and modelled. */
const isUnmodelled = (folder, name) => name === ".git" && !folder.includes("/.swarmforge");

export class ModelDisk {
  /** Files and folders by number. `names` and `text` are what a process sees; `safe` is what a power cut leaves. */
  nodes = [];
  pending = [];

  constructor(root, nodes) {
    this.root = root;
    if (nodes) this.nodes = structuredClone(nodes);
    else this.load(root, new Map());
  }

  load(path, byInode) {
    const stats = lstatSync(path);
    if (byInode.has(stats.ino)) return byInode.get(stats.ino);
    const node = { mode: stats.mode & 0o777 };
    const id = this.nodes.push(node) - 1;
    byInode.set(stats.ino, id);
    if (!stats.isDirectory()) {
      node.text = node.safe = readFileSync(path, "latin1");
      return id;
    }
    const names = readdirSync(path).filter((name) => !isUnmodelled(path, name));
    node.names = Object.fromEntries(names.map((name) => [name, this.load(`${path}/${name}`, byInode)]));
    node.safe = { ...node.names };
    return id;
  }

  find(path) {
    const names = path.slice(this.root.length).split("/").filter(Boolean);
    return names.reduce((id, name) => this.nodes[id]?.names?.[name], 0);
  }

  /** One atomic change: each pair gives a path its node, or takes it away. */
  rename(...pairs) {
    const entries = pairs.map(([path, id]) => ({
      folder: this.find(path.slice(0, path.lastIndexOf("/"))),
      name: path.split("/").at(-1),
      id,
    }));
    const isSame = (a, b) => a.folder === b.folder && a.name === b.name;
    const needs = this.pending.filter((change) =>
      change.entries.some((old) => entries.some((entry) => isSame(old, entry))),
    );
    for (const entry of entries) setEntry(this.nodes[entry.folder].names, entry);
    this.pending.push({ entries, needs, unsynced: new Set(entries.map(({ folder }) => folder)) });
  }

  apply({ call, args: [path, second, mode] }) {
    const id = this.find(path);
    const text = (call === "create" || call === "overwrite") && Buffer.from(second).toString("latin1");
    if (call === "create" || (call === "overwrite" && id === undefined)) {
      this.rename([path, this.nodes.push({ text, safe: "", mode: mode ?? 0o644 }) - 1]);
    } else if (call === "overwrite") this.nodes[id].text = text;
    else if (call === "mkdir") this.rename([path, this.nodes.push({ names: {}, safe: {}, mode: 0o755 }) - 1]);
    else if (call === "link") this.rename([second, id]);
    else if (call === "rename") this.rename([path, undefined], [second, id]);
    else if (call === "unlink" || call === "rmdir") this.rename([path, undefined]);
    else if (this.nodes[id]?.names) this.syncFolder(id);
    else if (id !== undefined) this.nodes[id].safe = this.nodes[id].text;
  }

  syncFolder(id) {
    for (const change of this.pending) change.unsynced.delete(id);
    const settled = this.withNeeds(this.pending.filter(({ unsynced }) => unsynced.size === 0));
    for (const entry of settled.flatMap(({ entries }) => entries)) setEntry(this.nodes[entry.folder].safe, entry);
    this.pending = this.pending.filter((change) => !settled.includes(change));
  }

  withNeeds(changes) {
    const all = new Set(changes);
    for (const change of all) for (const need of change.needs) all.add(need);
    return this.pending.filter((change) => all.has(change));
  }

  /** The tree that a killed process leaves. */
  afterKill() {
    return this.flatten((id) => this.nodes[id].names, "text");
  }

  /** Trees that a power cut can leave: no unsynced change, all, each alone, and all but each. */
  afterPowerCuts() {
    const allBut = (lost) => this.pending.filter((change) => !this.withNeeds([change]).includes(lost));
    const survivors = [
      [],
      this.pending,
      ...this.pending.flatMap((change) => [this.withNeeds([change]), allBut(change)]),
    ];
    return survivors.map((changes) => {
      const namesOf = (id) => {
        const names = { ...this.nodes[id].safe };
        for (const entry of changes.flatMap(({ entries }) => entries)) if (entry.folder === id) setEntry(names, entry);
        return names;
      };
      return this.flatten(namesOf, "safe");
    });
  }

  flatten(namesOf, content, id = 0, prefix = "") {
    return Object.entries(namesOf(id))
      .sort()
      .flatMap(([name, child]) => {
        const [path, { names, mode, [content]: text }] = [`${prefix}/${name}`, this.nodes[child]];
        return names ? [{ path }, ...this.flatten(namesOf, content, child, path)] : [{ path, id: child, text, mode }];
      });
  }
}

function setEntry(names, { name, id }) {
  if (id === undefined) delete names[name];
  else names[name] = id;
}

function clear(folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = `${folder}/${entry.name}`;
    if (path.endsWith("/.worktrees") || folder.endsWith("/.worktrees")) clear(path);
    else if (!isUnmodelled(folder, entry.name)) rmSync(path, { recursive: true });
  }
}

/** Makes the real folder hold exactly this tree, hard links included. */
export function materialise(root, tree) {
  clear(root);
  const firstNames = new Map();
  for (const { path, id, text, mode } of tree) {
    if (id === undefined) mkdirSync(root + path, { recursive: true });
    else if (firstNames.has(id)) linkSync(firstNames.get(id), root + path);
    else {
      writeFileSync(root + path, text, "latin1");
      chmodSync(root + path, mode);
      firstNames.set(id, root + path);
    }
  }
}
