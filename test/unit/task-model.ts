// Where each task must be, worked out from what agents and the operator have done and been told, and from git.
import { roleOf } from "../../src/protocol/formats/roles-tsv.ts";

export class TaskModel {
  /** By name. `mail` is the handoff that has the task, and `before` the one that its sender had. */
  tasks = new Map();
  /** By worker: the ids of its current work. */
  current = {};

  constructor(roles, { gate, maxReturns, isMerged }) {
    Object.assign(this, { roles, gate, maxReturns, isMerged });
  }

  all = (isWanted = () => true) => [...this.tasks.values()].filter(isWanted);
  at = (place, role) => this.all((task) => task.place === place && (role === undefined || task.role === role));
  isOver = (task) => task.finish !== undefined && task.place !== "cancelled" && this.isMerged(task.finish);

  create(name, after, priority) {
    const waitsFor = after.filter((other) => !this.isOver(other));
    const place = waitsFor.length > 0 ? "waiting" : "sent";
    const task = {
      name,
      place,
      role: this.roles[0],
      mail: `start ${name}`,
      waitsFor,
      priority,
      returns: 0,
      commits: [],
      unsent: [],
      doneBy: {},
    };
    this.tasks.set(name, task);
  }

  /** The tasks whose mail this worker could take. `keeper` is the one worker that may, if there is such. */
  claimable(worker) {
    const mayTake = ({ finish, keeper }) => (finish ? worker === this.roles[0] : (keeper ?? worker) === worker);
    return this.at("queued", roleOf(worker)).filter(mayTake);
  }

  claimed(worker, ids) {
    this.current[worker] = ids;
    for (const task of this.claimable(worker).filter(({ mail }) => ids.includes(mail))) {
      // What another worker had begun stays on that one's branch.
      Object.assign(task, { place: "working", worker, unsent: task.worker === worker ? task.unsent : [] });
    }
  }

  heldBy = (worker) => this.at("working").filter((task) => task.worker === worker);

  /** The tasks that a worker must hand on. */
  inHand = (worker) => this.heldBy(worker).filter(({ finish }) => !finish);

  sent(tasks, worker, to, mail, commit, isReturn) {
    const from = roleOf(worker);
    const finishing = !isReturn && from === this.roles.at(-1) ? commit : undefined;
    for (const task of tasks)
      Object.assign(task, {
        place: "sent",
        from,
        role: to,
        before: task.mail,
        mail,
        isReturn,
        finishing,
        isApproved: false,
      });
  }

  completed(worker) {
    this.current[worker] = [];
    for (const task of this.heldBy(worker)) task.place = "dropped";
  }

  keeperIfAny = (worker) => (this.current[worker] ? worker : undefined);

  /** What had come back for it is anyone's. */
  away(worker) {
    for (const task of this.at("queued")) if (task.keeper === worker) task.keeper = undefined;
  }

  removed(worker) {
    for (const task of this.heldBy(worker)) Object.assign(task, { place: "queued", keeper: undefined });
    this.away(worker);
    delete this.current[worker];
  }

  isPool = (role) => Object.keys(this.current).filter((worker) => roleOf(worker) === role).length > 1;

  arrived(task) {
    const { from, role, worker, isReturn, finishing, returns } = task;
    if (from) task.doneBy[from] = worker;
    task.commits.push(...task.unsent.splice(0));
    const keeper = isReturn && this.isPool(role) ? this.keeperIfAny(task.doneBy[role]) : undefined;
    Object.assign(task, { place: "queued", finish: finishing, keeper, returns: returns + Number(isReturn ?? 0) });
  }

  deliver() {
    for (const task of this.at("waiting")) if (task.waitsFor.every(this.isOver)) task.place = "sent";
    for (const task of this.at("sent")) {
      const isHeld = task.from === this.gate || (task.isReturn && task.returns + 1 >= this.maxReturns);
      if (isHeld && !task.isApproved) task.place = "held";
      else this.arrived(task);
    }
  }

  approve(mail) {
    for (const task of this.at("held"))
      if (task.mail === mail) Object.assign(task, { place: "sent", isApproved: true });
  }

  /** `followed` are the ids of the work that the handoff came of. */
  reject(mail, worker, followed) {
    const [role, current] = [roleOf(worker), this.current[worker]];
    if (current?.length === 0 && !this.isPool(role)) this.current[worker] = followed;
    const isCurrent = this.current[worker]?.some((id) => followed.includes(id));
    const keeper = this.isPool(role) ? this.keeperIfAny(worker) : undefined;
    for (const task of this.at("held").filter((own) => own.mail === mail))
      Object.assign(task, { place: isCurrent ? "working" : "queued", role, mail: task.before, keeper });
  }

  retry({ place, mail, role, worker }) {
    const keeper = place === "dropped" && this.isPool(role) ? this.keeperIfAny(worker) : undefined;
    for (const task of this.at(place, role))
      if (task.mail === mail) Object.assign(task, { place: place === "waiting" ? "sent" : "queued", keeper });
  }

  /** As `status` must show it. */
  placeOf(task) {
    const { place, role, from, finish } = task;
    if (place === "cancelled") return place;
    if (finish && (place !== "dropped" || this.isMerged(finish))) return "done";
    return place === "held" ? `held ${from}` : `${place === "sent" ? "queued" : place} ${role}`;
  }

  needsPerson() {
    const isBlocked = ({ place, waitsFor }) =>
      place === "waiting" && waitsFor.some((other) => other.place === "cancelled");
    return this.all().some((task) => /^(held|dropped)/.test(this.placeOf(task)) || isBlocked(task));
  }
}
