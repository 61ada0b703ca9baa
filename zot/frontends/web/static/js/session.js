// Which session is open. The address names it, so that reloading, going back and `zot attach` all find it.

import { holderOf, token } from "./access.js";
import { button, byId, complain, fill } from "./dom.js";
import { Link } from "./link.js";

const inAddress = () => new URLSearchParams(location.hash.slice(1)).get("session_id") ?? "";

export class Session {
  /** The latest `state` frame. */
  state = null;
  isEmpty = true;
  /** The id of the session that this one stands in for, if that was gone or has gone on in a fork. */
  standsInFor = "";
  link = new Link(() => this.#wanted());
  #opening = {}; // how it was opened: an empty one is not on disk, and may have to be made again
  #sought = "";
  #isLost = false;
  #person;

  constructor(person) {
    this.#person = person;
    this.link.on({
      snapshot: (snapshot) => this.#arrive(snapshot),
      state: (state) => this.#hold(state),
      user_message: () => (this.isEmpty = false),
      offline: () => this.#offline(),
      refused: ({ message }) => this.#refused(message),
    });
    addEventListener("hashchange", () => {
      if (!inAddress() || inAddress() === this.id) return;
      this.open({ session_id: inAddress() }).catch(({ message }) => {
        if (this.id) history.replaceState(null, "", `#session_id=${this.id}`);
        complain(message);
      });
    });
  }

  get id() {
    return this.state?.session_id;
  }

  /** Takes the arguments of `open_session`. */
  async open(wanted) {
    await this.link.ask("open_session", wanted);
    this.#opening = wanted.session_id ? {} : wanted;
  }

  #wanted() {
    this.#sought = inAddress();
    if (this.#sought && !this.#isLost) return { session_id: this.#sought };
    const { session_id, habits } = JSON.parse(sessionStorage.getItem("zot.habits")) ?? {};
    return session_id === this.#sought ? { ...this.#opening, habits } : this.#opening;
  }

  /** If the session is lost, the one in its place is to be as careful, also after a reload. */
  #hold(state) {
    this.state = state;
    sessionStorage.setItem("zot.habits", JSON.stringify({ session_id: state.session_id, habits: state.habits }));
  }

  #arrive({ state, messages }) {
    const isExpected = this.#sought || !this.state || state.session_id.startsWith(inAddress());
    const wasEmpty = this.isEmpty;
    this.standsInFor = state.session_id.startsWith(this.#sought) ? "" : this.#sought;
    if (state.session_id !== this.id && !this.#sought) this.#opening = {};
    this.state = state;
    this.isEmpty = !messages.length;
    this.#sought = "";
    this.#isLost = false;
    history[isExpected || wasEmpty ? "replaceState" : "pushState"](null, "", `#session_id=${this.id}`);
    if (this.isEmpty) sessionStorage.setItem("zot.empty", this.id); // if it is gone after a reload, that is no news
    fill(byId("connection"));
  }

  async #offline() {
    fill(byId("connection"), "Reconnecting… Work on the server goes on.");
    const person = await holderOf(token()).catch(() => this.#person);
    if (JSON.stringify(person) !== JSON.stringify(this.#person)) location.reload();
  }

  #refused(message) {
    if (this.#sought && !this.#isLost) {
      const wasEmpty = this.isEmpty && sessionStorage.getItem("zot.empty") === this.#sought;
      if (!wasEmpty) complain(message);
      this.#isLost = true;
      return this.link.connect();
    }
    this.#isLost = false;
    this.#opening = {};
    fill(byId("connection"), message, button("", "Try again", () => this.link.connect()));
  }
}
