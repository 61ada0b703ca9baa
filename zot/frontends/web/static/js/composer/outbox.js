// Keeps each prompt until it is in the transcript. One that never gets there goes back into the editor.

import { byId, complain, el, fill, iconButton } from "../dom.js";
import { Offline } from "../link.js";
import { load, save } from "../storage.js";

export class Outbox {
  #underway = new Set(); // the ids of prompts that the server has yet to accept
  #queue = "";
  #session;
  #draft;
  #key;

  constructor(session, draft, account) {
    [this.#session, this.#draft, this.#key] = [session, draft, `outbox.${account}`];
    const ended = new Set(); // they go back together, so as to keep their order
    session.link.on({
      snapshot: (snapshot) => this.#reconcile(snapshot),
      state: ({ queued }) => {
        if (ended.size) for (const { id } of this.#held().toReversed()) if (ended.has(id)) this.#giveBack(id);
        ended.clear();
        this.#drawQueue(queued);
      },
      user_message: ({ prompt_id }) => this.#remove(prompt_id),
      withdrawn: ({ prompt_id }) => ended.add(prompt_id),
      done: ({ prompt_id }) => ended.add(prompt_id),
    });
  }

  /** Sends the draft. `type` is `prompt` or `steer`. */
  async send(type) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const { text, images } = this.#draft.take();
    save(this.#key, [...this.#held(), { id, session: this.#session.id, isFirst: this.#session.isEmpty, text, images }]);
    this.#underway.add(id);
    try {
      await this.#session.link.ask(type, { message: text, images, prompt_id: id, wait: false });
    } catch (error) {
      if (error instanceof Offline) return; // the next snapshot tells whether it arrived
      this.#giveBack(id);
      complain(error.message);
    } finally {
      this.#underway.delete(id);
    }
  }

  /** Takes a queued prompt back to edit. */
  async withdraw(work) {
    this.hold([work]);
    await this.#session.link.ask("withdraw", { prompt_id: work.prompt_id });
    byId("editor").focus();
  }

  /** Before they are withdrawn: so that those come back too which a command made, or which came from elsewhere. */
  hold(queued) {
    const held = queued.map(({ prompt_id: id, label, message = "" }) => {
      return this.#remove(id) ?? { id, session: this.#session.id, text: label ?? message };
    });
    save(this.#key, [...this.#held(), ...held]);
  }

  #held() {
    return load(this.#key, []);
  }

  #remove(id) {
    const held = this.#held();
    save(this.#key, held.filter((prompt) => prompt.id !== id));
    return held.find((prompt) => prompt.id === id);
  }

  #giveBack(id) {
    const prompt = this.#remove(id);
    if (prompt) this.#draft.restore(prompt);
  }

  #reconcile({ state, prompt_ids }) {
    const heard = new Set(prompt_ids);
    const waiting = new Set([state.running, ...state.queued].map((work) => work?.prompt_id));
    for (const { id, session } of this.#held().toReversed()) {
      const isHere = session === state.session_id || session === this.#session.standsInFor;
      if (heard.has(id)) this.#remove(id);
      else if (isHere && !waiting.has(id) && !this.#underway.has(id)) this.#giveBack(id);
    }
    this.#rescue();
  }

  /** A session whose first prompt never arrived is in no list, so nobody would come back to it. */
  async #rescue() {
    const strays = this.#held().filter(({ isFirst, session }) => isFirst && session !== this.#session.id);
    const listing = strays.length && (await this.#session.link.ask("list_sessions").catch(() => null));
    for (const { id, session } of listing ? strays.toReversed() : []) {
      if (!listing.sessions.some(({ session_id }) => session_id === session)) this.#giveBack(id);
    }
  }

  #drawQueue(queued) {
    if (this.#queue === JSON.stringify(queued)) return;
    this.#queue = JSON.stringify(queued);
    const row = (work) =>
      el(
        "li",
        {},
        el("small", {}, work.steer ? "Steering" : "Queued"),
        el("span", {}, work.compact ? "/compact" : (work.label ?? work.message)),
        iconButton("pencil", "Take back to edit", () => this.withdraw(work)),
      );
    fill(byId("queue"), queued.map(row));
  }
}
