import { linesOf } from "../support/swarm.ts";

/** Only a wake names the command like this. The prompt has it in backticks. */
export const isWake = ({ fresh }) => /\brun (swarmforge claim|ready_for_next\.sh)/i.test(fresh);

const OURS = {
  claim: "swarmforge claim",
  merge: "swarmforge merge",
  submit: "swarmforge submit",
  complete: "swarmforge complete",
};
const UPSTREAM = {
  claim: "ready_for_next.sh",
  merge: "merge_and_process.sh",
  submit: "swarm_handoff.sh",
  complete: "done_with_current.sh",
};

/** What upstream's prompts have an agent make of its work. */
function upstreamSteps(names, result, task, instructions) {
  const [, sender, commit] = /^merge_and_process\S* (\S+) (\S+)/m.exec(result) ?? [];
  const isFinished = instructions.includes(`FROM ${sender} is finished work`) || result.includes("The inbound tree is");
  const next = task && !isFinished && /--to (\w+) --task TASK_NAME/.exec(instructions)[1];
  const sending = next ? [`${names.submit} --to ${next} --task ${task}`] : [];
  return { first: commit ? [`${names.merge} ${sender} ${commit}`] : [], after: [...sending, names.complete] };
}

/** A model's script that does nothing until it is woken, and then what its instructions and the commands' output say. */
export class Follower {
  /** By folder: the replies that are left of the work in hand. */
  #steps = new Map();
  #names = new Map();

  /** What the agent in a folder knows, besides its conversation. */
  instructionsFor = () => "";

  script = (request) => {
    const { cwd, result = "" } = request;
    const steps = this.#steps.get(cwd) ?? [];
    if (request.result === undefined || (isWake(request) && steps.length === 0 && !/^TASK: /m.test(result))) {
      if (!isWake(request)) return undefined;
      this.#names.set(
        cwd,
        request.fresh.includes("run ready_for_next.sh") || request.fresh.includes("Run ready_for_next.sh")
          ? UPSTREAM
          : OURS,
      );
      this.#steps.set(cwd, []);
      return { run: this.#names.get(cwd).claim };
    }
    if (/^TASK: /m.test(result)) this.#steps.set(cwd, this.#plan(request));
    else if (/^MAIL_WAITING/m.test(result)) this.#steps.set(cwd, [{ run: this.#names.get(cwd).claim }]);
    else if (/^COMPLETED: /m.test(result)) this.#steps.set(cwd, []);
    else if (/^AUDIT_REQUIRED/m.test(result)) return steps.last;
    const left = this.#steps.get(cwd) ?? [];
    left.last = left.shift();
    return left.last;
  };

  #plan({ cwd, result, system, all }) {
    const [names, instructions] = [this.#names.get(cwd), `${system}\n${all}\n${this.instructionsFor(cwd)}`];
    const task = /^TASK_NAME: (.*)/m.exec(result)?.[1];
    const { first, after } = /^THEN: /m.test(result)
      ? { first: linesOf(result, "FIRST"), after: linesOf(result, "THEN") }
      : upstreamSteps(names, result, task, instructions);
    const [merging, closing] = [first, after].map((lines) => lines.map((run) => ({ run })));
    const next = /--to (\w+)/.exec(after[0])?.[1];
    if (!next) return [...merging, ...closing];
    const file = `${task}-for-${next}.txt`;
    return [
      ...merging,
      { write: file, text: "Done\n" },
      ...["git status", `git add ${file}`, "git diff --cached", `git commit -m ${task}-for-${next}`, "git log -1"].map(
        (run) => ({ run }),
      ),
      ...closing,
    ];
  }
}
