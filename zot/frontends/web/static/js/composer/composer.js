// The editor's keys and buttons: send, queue, steer and stop.

import { byId, isTouch } from "../dom.js";
import { Offline } from "../link.js";
import { Completion } from "./completion.js";
import { Draft } from "./draft.js";
import { acceptImages } from "./images.js";
import { Outbox } from "./outbox.js";

export class Composer {
  draft;
  #outbox;
  #completion;
  #session;
  #commands;
  #scroller;

  constructor(session, commands, scroller, account) {
    [this.#session, this.#commands, this.#scroller] = [session, commands, scroller];
    this.draft = new Draft(session, account);
    this.#outbox = new Outbox(session, this.draft, account);
    this.#completion = new Completion(commands, this.draft);
    acceptImages(this.draft);
    byId("editor").addEventListener("keydown", (event) => this.#press(event) && event.preventDefault());
    byId("send").onclick = () => this.#send("prompt");
    byId("steer").onclick = () => this.#send("steer");
    byId("stop").onclick = () => this.stop();
    session.link.on({
      state: ({ running }) => {
        byId("send").ariaLabel = byId("send").title = running ? "Queue" : "Send";
        byId("editor").placeholder = running ? "Queue a message" : "Message zot";
      },
    });
  }

  /** What waits is withdrawn, and so comes back into the editor. */
  stop() {
    this.#commands.cancel();
    if (!this.#session.state?.running) return;
    this.#outbox.hold(this.#session.state.queued);
    this.#session.link.ask("abort", { all: true });
  }

  #press(event) {
    if (event.isComposing || event.keyCode === 229) return false; // Safari ends the composition first
    if (this.#completion.press(event)) return true;
    const isModified = event.ctrlKey || event.metaKey;
    const queued = this.#session.state?.queued.at(-1);
    if (event.key === "ArrowUp" && this.draft.isEmpty && queued) this.#outbox.withdraw(queued);
    else if (event.key !== "Enter" || event.shiftKey || (isTouch() && !isModified)) return false;
    else this.#send(isModified ? "steer" : "prompt");
    return true;
  }

  async #send(type) {
    const line = this.draft.text.trim();
    if (this.draft.isEmpty) return;
    if (!this.#session.link.isOpen || !this.#session.state) throw new Offline();
    this.#scroller.toEnd();
    if (!this.#commands.isCommand(this.draft.text)) return this.#outbox.send(type);
    this.draft.text = "";
    if (!(await this.#commands.run(line))) this.draft.restore({ text: line });
  }
}
