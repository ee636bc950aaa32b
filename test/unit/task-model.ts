// Where each task must be, worked out from what agents and the operator have done and been told, and from git.

export class TaskModel {
  /** By name. `mail` is the handoff that has the task, and `before` the one that its sender had. */
  tasks = new Map();
  /** By role: the ids of its current work. */
  current = {};

  constructor(roles, { gate, maxReturns, isMerged }) {
    Object.assign(this, { roles, gate, maxReturns, isMerged });
    for (const role of roles) this.current[role] = [];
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
    };
    this.tasks.set(name, task);
  }

  claimed(role, ids) {
    this.current[role] = ids;
    for (const task of this.at("queued", role)) if (ids.includes(task.mail)) task.place = "working";
  }

  /** The tasks that a role must hand on. */
  inHand = (role) => this.at("working", role).filter(({ finish }) => !finish);

  sent(tasks, from, to, mail, commit, isReturn) {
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

  completed(role) {
    this.current[role] = [];
    for (const task of this.at("working", role)) task.place = "dropped";
  }

  deliver() {
    for (const task of this.at("waiting")) if (task.waitsFor.every(this.isOver)) task.place = "sent";
    for (const task of this.at("sent")) {
      const isHeld = task.from === this.gate || (task.isReturn && task.returns + 1 >= this.maxReturns);
      if (isHeld && !task.isApproved) task.place = "held";
      else
        Object.assign(task, {
          place: "queued",
          finish: task.finishing,
          returns: task.returns + Number(task.isReturn ?? 0),
        });
    }
  }

  approve(mail) {
    for (const task of this.at("held"))
      if (task.mail === mail) Object.assign(task, { place: "sent", isApproved: true });
  }

  /** `followed` are the ids of the work that the handoff came of. */
  reject(mail, from, followed) {
    const isCurrent = this.current[from].length === 0 || this.current[from].some((id) => followed.includes(id));
    if (this.current[from].length === 0) this.current[from] = followed;
    for (const task of this.at("held").filter((own) => own.mail === mail))
      Object.assign(task, {
        place: isCurrent ? "working" : "queued",
        role: from,
        mail: task.before,
        wasRejected: true,
      });
  }

  retry({ place, mail, role }) {
    for (const task of this.at(place, role))
      if (task.mail === mail) task.place = place === "waiting" ? "sent" : "queued";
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
