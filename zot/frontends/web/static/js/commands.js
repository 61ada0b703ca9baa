// Runs slash and shell commands, and shows their questions and progress above the editor.

import { byId, el, iconButton } from "./dom.js";
import { focusIn, questionForm } from "./questions.js";
import { remark, table } from "./transcript/entries.js";

const KEYS = [
  ["Enter", "send, or queue while the agent works"],
  ["Ctrl+Enter", "send to the running turn, after its current step"],
  ["Shift+Enter", "new line"],
  ["Esc", "stop"],
  ["↑", "in an empty editor, take the last queued prompt back"],
  ["Ctrl+K", "search the sessions"],
  ["Ctrl+Shift+O", "new session"],
  ["!command", "run a shell command; with !! the model does not see it"],
];
const HELP = { name: "help", summary: "list the commands and keys", usage: "", choices: [], aliases: [] };

export class Commands {
  /** To complete. A guest has none. */
  listed = [];
  #running = new Set(); // by the id of the request
  #cards = new Map(); // by the id of the question or the progress
  #ids = 0;
  #link;
  #transcript;
  #isOwner;

  constructor({ link }, transcript, isOwner) {
    [this.#link, this.#transcript, this.#isOwner] = [link, transcript, isOwner];
    link.on({
      snapshot: () => this.#list(),
      question: (question) => this.#ask(question),
      question_end: ({ question_id }) => this.#remove(question_id),
      progress: (progress) => this.#progress(progress),
      progress_end: ({ progress_id }) => this.#remove(progress_id),
      offline: () => this.#cards.forEach((_, id) => this.#remove(id)),
    });
  }

  /** As in the terminal: a prompt may well start with a path, a comment or an image, or with a space to say so. */
  isCommand(line) {
    return this.#isOwner && /^(\/[\p{L}\p{N}_][\p{L}\p{N}_:.-]*(\s|$)|!(?!\[))/u.test(line);
  }

  /** Resolves with false if it failed. */
  async run(line) {
    const id = `command-${++this.#ids}`;
    this.#transcript.scroller.toEnd();
    this.#running.add(id);
    try {
      if (line === "/help") this.#help();
      else await this.#link.ask("command", { line }, id);
      this.#list();
      return true;
    } catch ({ message }) {
      if (message !== "cancelled") this.#transcript.tell(remark("error", message));
      return message === "cancelled";
    } finally {
      this.#running.delete(id);
    }
  }

  cancel() {
    for (const request of this.#running) this.#link.ask("cancel", { request });
  }

  async #list() {
    const answer = this.#isOwner && (await this.#link.ask("get_commands").catch(() => null));
    if (answer) this.listed = [...answer.commands, HELP];
  }

  #help() {
    const rows = this.listed.map(({ name, usage, summary }) => [`/${name} ${usage}`, summary]);
    this.#transcript.tell(table({ rows: [...rows, ...KEYS] }));
  }

  #ask(question) {
    const { question_id } = question;
    const form = questionForm(question, (value, action = "") => this.#link.ask("reply", { question_id, value, action }));
    this.#cards.set(question_id, byId("cards").appendChild(form));
    focusIn(form);
  }

  #progress({ progress_id, request, label, done, total }) {
    if (!this.#cards.has(progress_id)) {
      const cancel = iconButton("close", "Cancel", () => this.#link.ask("cancel", { request }));
      const card = el("div.card.row.slim", {}, el("span", {}, label), el("progress", { ariaLabel: label }), cancel);
      this.#cards.set(progress_id, byId("cards").appendChild(card));
    }
    if (total) this.#cards.get(progress_id).querySelector("progress").value = done / total;
  }

  #remove(id) {
    removeCard(this.#cards.get(id));
    this.#cards.delete(id);
  }
}

/** If it had the focus, that goes back to the editor. */
export function removeCard(card) {
  if (card?.contains(document.activeElement)) byId("editor").focus();
  card?.remove();
}
