// The socket, which docs/web-protocol.md describes. It connects again by itself, and follows the same session.

import { token } from "./access.js";

const CLOSED_FOR_CAUSE = 4000;
const FIRST_WAIT = 250;
const LONGEST_WAIT = 5_000;
const PULSE = 15_000;
const MOST_SILENCE = 3; // pulses; a network that has changed may never close the socket

/** How much of a conversation is fetched at a time. */
export const PAGE = { max_messages: 60, max_bytes: 1_000_000 };

/** The command may or may not have been carried out. */
export class Offline extends Error {
  message = "The server is out of reach.";
}

/** Beside the server's frames, listeners get `offline`, and `refused` with a `message`. */
export class Link {
  #socket = null;
  #listeners = new Map();
  #asked = new Map();
  #ids = 0;
  #wait = FIRST_WAIT;
  #retry;
  #silence = 0;
  #wanted;

  /** `wanted()` gives the arguments of `open_session` for each connection. */
  constructor(wanted) {
    this.#wanted = wanted;
    const hurry = () => this.#retry && !document.hidden && this.connect();
    addEventListener("online", hurry);
    document.addEventListener("visibilitychange", hurry);
    setInterval(() => this.#takePulse(), PULSE);
  }

  get isOpen() {
    return this.#socket?.readyState === WebSocket.OPEN;
  }

  /** Takes a function for each type of frame. */
  on(listeners) {
    for (const [type, listener] of Object.entries(listeners)) {
      this.#listeners.set(type, [...(this.#listeners.get(type) ?? []), listener]);
    }
  }

  /** Resolves with the response's data. */
  ask(type, fields = {}, id = `${++this.#ids}`) {
    return new Promise((resolve, reject) => {
      if (!this.isOpen) throw new Offline();
      this.#asked.set(id, { resolve, reject });
      this.#socket.send(JSON.stringify({ type, id, ...fields }));
    });
  }

  /** For a command that may take long. If `signal` or the user cancels it, it resolves with null. */
  async askUntil(signal, type, fields) {
    if (signal.aborted) return null;
    const request = `${++this.#ids}`;
    const cancel = () => this.ask("cancel", { request }).catch(() => {}); // it may just have ended
    signal.addEventListener("abort", cancel);
    try {
      const data = await this.ask(type, fields, request);
      return signal.aborted ? null : data;
    } catch (error) {
      if (signal.aborted || error.message === "cancelled") return null;
      throw error;
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  connect() {
    this.#drop();
    const address = new URL(`rpc?${new URLSearchParams({ token: token(), ...this.#wanted() })}`, location);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address));
    let [cause, isFollowing] = ["", false];
    socket.onopen = () => this.ask("follow", PAGE).catch(() => {}); // `onclose` deals with that
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      this.#silence = 0;
      if (frame.type === "error") cause = frame.message;
      isFollowing ||= frame.type === "snapshot"; // earlier events are not in the form for screens, and it covers them
      if (isFollowing || frame.type === "response") this.#receive(frame);
    };
    socket.onclose = ({ code }) => {
      this.#drop();
      this.#emit({ type: "offline" });
      if (code === CLOSED_FOR_CAUSE) return this.#emit({ type: "refused", message: cause });
      this.#retry = setTimeout(() => this.connect(), this.#wait);
      this.#wait = Math.min(this.#wait * 2, LONGEST_WAIT);
    };
  }

  #receive(frame) {
    if (frame.type === "response") {
      const asked = this.#asked.get(frame.id);
      this.#asked.delete(frame.id);
      return frame.success ? asked?.resolve(frame.data) : asked?.reject(new Error(frame.error));
    }
    this.#emit(frame);
    if (frame.type === "snapshot") {
      this.#wait = FIRST_WAIT;
      for (const missed of frame.backlog) this.#emit(missed);
      this.#emit({ type: "state", ...frame.state });
    }
  }

  #emit(frame) {
    for (const listener of this.#listeners.get(frame.type) ?? []) listener(frame);
  }

  #drop() {
    clearTimeout(this.#retry);
    if (this.#socket) Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = this.#retry = null;
    this.#silence = 0;
    for (const { reject } of this.#asked.values()) reject(new Offline());
    this.#asked.clear();
  }

  #takePulse() {
    if (!this.isOpen || this.#socket.bufferedAmount) return;
    if (this.#silence++ >= MOST_SILENCE) return this.#socket.onclose({});
    this.ask("ping").catch(() => {});
  }
}
