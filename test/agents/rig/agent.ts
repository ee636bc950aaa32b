import { exec, succeeded } from "../../support/program.ts";
import { until } from "../../support/scratch.ts";

const squeezed = (text) => text.replace(/[\s│┃]/g, "");

/** A CLI in a tmux pane, as a person sees and uses it. The pane may be on any server that the test started. */
export class Agent {
  constructor({ cli, model, cwd, socket, pane }) {
    Object.assign(this, { cli, model, cwd, socket, pane });
  }

  tmux = (command, ...args) =>
    succeeded(exec(["tmux", "-u", "-S", this.socket, command, "-t", this.pane, ...args])).out;
  screen = () => this.tmux("capture-pane", "-p");
  resize = (columns, rows = 24) => this.tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  press = (...keys) => this.tmux("send-keys", ...keys);
  requests = () => this.model.requests.filter(({ cli, cwd }) => cli === this.cli.name && cwd === this.cwd);

  /** Text matches however it is wrapped. */
  shows = (marker, screen = this.screen()) =>
    typeof marker === "string" ? squeezed(screen).includes(squeezed(marker)) : marker.test(screen);

  /** Waits for a condition on the screen, and shows the screen if it never holds. */
  async until(condition, what = condition, timeoutMs = 60_000) {
    const poll = async () => {
      if (this.model.errors.length > 0) throw this.model.errors[0];
      // Each look starts a tmux client, which competes with the CLI for the processor.
      return (await condition(this.screen())) || Bun.sleep(40);
    };
    try {
      return await until(poll, timeoutMs);
    } catch (cause) {
      throw new Error(`Waited for ${what}, and ${this.cli.name} shows:\n${this.screen()}`, { cause });
    }
  }

  sees = (marker) => this.until((screen) => this.shows(marker, screen), marker);
  ready = () => this.until(this.cli.ready, "the idle prompt");
  request = (matches) => this.until(() => this.requests().find(matches), `a request with ${matches}`);

  /** tmux takes a final semicolon for the end of its command. */
  #send = (text) => text && this.press("-l", "--", text.replace(/;$/, "\\;"));

  /** Leaves a line in the input, unsubmitted. */
  async type(text) {
    // OpenCode does not show the "!" that starts shell mode.
    const count = (screen) => squeezed(screen).split(squeezed(text).replace(/^!/, "").slice(-20)).length;
    const before = this.screen();
    const [first, ...rest] = text;
    // Until Gemini has drawn a first letter, it takes a "?" for the shortcut of an empty input.
    this.#send(first);
    await this.until((screen) => screen !== before || first === " ", `"${first}" to be typed`);
    this.#send(rest.join(""));
    await this.until((screen) => count(screen) > count(before), `"${text}" to be typed`);
  }

  async submit(text) {
    await this.type(text);
    // Some CLIs take a return that follows other keys closely for part of a paste, and nothing shows when that ends.
    await Bun.sleep(250);
    this.press("Enter");
  }

  /** Submits a prompt, which the model answers with `replies`. Gives the request that carried it. */
  async prompt(text, ...replies) {
    const since = performance.now();
    this.model.queue(this.cwd, ...replies);
    await this.submit(text);
    return this.request(({ at, fresh }) => at > since && fresh.includes(text));
  }

  /** Keys sent together after an Escape would read as one key with Alt. */
  async pressEach(keys) {
    for (const key of keys) {
      this.press(key);
      await Bun.sleep(250);
    }
  }

  /** Quicker than typing, for a person's line that must land at a certain moment. */
  async pasteAndSubmit(text) {
    succeeded(exec(["tmux", "-S", this.socket, "set-buffer", text, ";", "paste-buffer", "-dp", "-t", this.pane]));
    if (this.cli.pauseAfterPasteMs) await Bun.sleep(this.cli.pauseAfterPasteMs);
    this.press("Enter");
  }

  /** Deletes whatever is in the input, and leaves any shell mode or menu that it had opened. */
  async clearInput() {
    await this.pressEach(["C-e", "C-u", "BSpace", ...(this.cli.afterClearing ?? [])]);
  }

  interrupt = () => this.pressEach(this.cli.interrupt);

  /** `dialog` is an entry of `cli.dialogs`: a line to `type`, the model's `replies` to a prompt, then `keys`. */
  async open(dialog) {
    if (dialog.type) await this.submit(dialog.type);
    if (dialog.replies) {
      await this.ready();
      await this.prompt("Please go ahead", ...dialog.replies);
    }
    if (dialog.keys) await this.pressEach(dialog.keys);
    await this.sees(dialog.marker);
    // Claude drops keys that come just after a dialog opens, and nothing shows when that ends.
    await Bun.sleep(700);
  }

  async dismiss(dialog) {
    await this.pressEach(dialog.dismiss ?? ["Escape"]);
    await this.until((screen) => !this.shows(dialog.marker, screen), `${dialog.marker} to go`);
  }
}
