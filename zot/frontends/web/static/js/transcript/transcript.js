// Turns a snapshot, and the frames that follow it, into the conversation on the page.

import { announce, button, byId, fill } from "../dom.js";
import { count, textOf } from "../format.js";
import { Offline, PAGE } from "../link.js";
import { Call } from "./call.js";
import { Reply, Thought, fromUser, remark, shown, summary, table } from "./entries.js";
import { Scroller } from "./scroller.js";

const WRITERS = { text: Reply, reasoning: Thought };

export class Transcript {
  scroller = new Scroller();
  #list = byId("transcript");
  #earlier = byId("earlier");
  #first = 0; // how many messages come before those that are drawn
  #snapshots = 0;
  #id = "";
  #calls = new Map(); // by id, those that have no result yet
  #streamed = []; // the blocks of the reply that is arriving
  #unmade = []; // the ids of its calls
  #passing = []; // what has been said since the last prompt, and is in no snapshot
  #notes = []; // the extension and the element of each
  #lastReply = "";
  #ranOwn = false; // a shell command of this viewer's is drawn already, and its note is still to come
  #session;
  #reader;

  constructor(session, reader) {
    [this.#session, this.#reader] = [session, reader];
    this.#earlier.onclick = () => this.#fetchEarlier();
    new IntersectionObserver((seen) => seen.at(-1).isIntersecting && this.#earlier.click()).observe(this.#earlier);
    session.link.on({
      snapshot: (snapshot) => this.#start(snapshot),
      user_message: (message) => this.#prompt(message),
      note: (note) => this.#told(note),
      started: () => this.#list.querySelector(".again")?.remove(),
      text_delta: ({ delta }) => this.#stream("text", delta),
      reasoning_delta: ({ delta }) => this.#stream("reasoning", delta),
      tool_use_start: (call) => this.#begin(call),
      tool_use_args: ({ id, delta }) => this.#calls.get(id)?.grow(delta),
      assistant_message: (message) => this.#settle(message),
      turn_end: ({ retrying }) => this.#endStep(retrying),
      tool_start: (call) => this.#run(call),
      tool_progress: ({ id, text }) => this.#calls.get(id)?.run(text),
      tool_result: (result) => this.#finish(result),
      done: (done) => this.#done(done),
      retry: ({ error, delay_ms }) => this.#say("warning", `${error} · trying again in ${Math.ceil(delay_ms / 1000)}s`),
      compact_done: (done) => this.#compacted(done),
      notice: ({ message }) => this.#say("warning", message),
      ext_notify: (note) => this.#note(note),
      ext_clear_notes: ({ extension }) => this.#notes.forEach(([of, element]) => of === extension && element.remove()),
      cleared: () => this.#shrink(),
      rewound: () => this.#shrink(),
      say: ({ text }) => this.tell(remark("plain", text)),
      show: (frame) => this.tell(shown(frame)),
      table: (frame) => this.tell(table(frame)),
    });
  }

  /** Adds something that is for this viewer alone. */
  tell(element) {
    this.#passing.push(element);
    this.#list.append(element);
  }

  #say(...parts) {
    this.#list.append(remark(...parts));
  }

  #start({ state, messages, earlier, ended, awaits_reply }) {
    const isSame = state.session_id === this.#id;
    const place = isSame && !this.scroller.isFollowing && [this.#first, byId("view").scrollTop];
    [this.#id, this.#streamed, this.#unmade, this.#notes] = [state.session_id, [], [], []];
    this.#snapshots++;
    if (!isSame || state.running) this.#passing = [];
    this.#calls.clear();
    fill(this.#list);
    this.#prepend({ messages, earlier });
    if (ended) this.#sayHow({ ...ended, awaits_reply });
    else if (!state.running && awaits_reply) {
      this.#say("muted", "This turn ended without a reply.", this.#again());
    }
    this.#list.append(...this.#passing);
    if (place) this.#returnTo(...place);
    else this.scroller.toEnd();
  }

  /** The reader was further up, where `first` messages were not drawn. */
  async #returnTo(first, top) {
    await null; // until the backlog is drawn too
    while (this.#first > first) if (!(await this.#fetchEarlier(this.#first - first))) return;
    byId("view").scrollTop = top;
  }

  /** Resolves with whether this session is still the one on the page. */
  async #fetchEarlier(max_messages = PAGE.max_messages) {
    const [before, snapshot] = [this.#first, this.#snapshots];
    const page = await this.#session.link.ask("get_earlier", { ...PAGE, max_messages, before }).catch((error) => {
      if (snapshot === this.#snapshots && !(error instanceof Offline)) throw error;
    });
    if (!page || snapshot !== this.#snapshots) return false;
    if (before === this.#first) this.scroller.keepingPlace(() => this.#prepend(page)); // unless it was fetched twice
    return true;
  }

  #prepend({ messages, earlier }) {
    const drawn = messages.flatMap((message, n) => {
      if (message.role === "user") return [fromUser(message)];
      return message.role === "assistant" ? this.#reply(message.content, messages[n + 1]) : [];
    });
    this.#list.prepend(...drawn);
    this.#first = earlier;
    this.#earlier.hidden = !earlier;
  }

  /** `next` is the message after it, which has the results of its calls. */
  #reply(content, next) {
    return content.flatMap((block) => {
      if (block.type === "tool_call") return next ? this.#past(block, next) : this.#expect(block);
      if (!block.text?.trim()) return [];
      const writer = new WRITERS[block.type]();
      writer.feed(block.text);
      writer.finish(this.#reader);
      return writer.element;
    });
  }

  #past(block, next) {
    const call = new Call(block, this.#session.state.cwd);
    const result = next.content.find((each) => each.call_id === block.id);
    if (result) call.finish(result);
    return call.element;
  }

  #expect(block) {
    const call = new Call(block, this.#session.state.cwd);
    this.#calls.set(block.id, call);
    return call.element;
  }

  #prompt(message) {
    this.#passing = [];
    this.#list.append(fromUser(message));
  }

  #told(note) {
    if (note.meta.note === "shell" && this.#ranOwn) this.#ranOwn = false;
    else this.#list.append(fromUser(note));
  }

  #stream(type, delta) {
    if (this.#streamed.at(-1)?.type !== type) {
      this.#streamed.push(new WRITERS[type]());
      this.#list.append(this.#streamed.at(-1).element);
    }
    this.#streamed.at(-1).feed(delta);
  }

  #begin(call) {
    this.#unmade.push(call.id);
    this.#list.append(this.#expect(call));
  }

  /** What was streamed stays, with any selection in it, unless the whole reply turns out to differ. */
  #settle({ content }) {
    const written = (blocks) => JSON.stringify(blocks.filter(({ text }) => text).map(({ type, text }) => type + text));
    const isSame = written(content) === written(this.#streamed);
    this.#endStep(!isSame);
    this.#list.append(...this.#reply(content.filter((block) => !isSame || block.type === "tool_call")));
    this.#lastReply = textOf(content);
  }

  #endStep(isVoid) {
    for (const writer of this.#streamed.splice(0)) {
      if (isVoid || !writer.text.trim()) writer.element.remove();
      else writer.finish(this.#reader);
    }
    for (const id of this.#unmade.splice(0)) {
      this.#calls.get(id)?.element.remove();
      this.#calls.delete(id);
    }
  }

  #run(call) {
    if (!this.#calls.has(call.id)) this.#list.append(this.#expect(call));
    if (call.name === "!") this.#ranOwn = true;
    this.#calls.get(call.id).run();
  }

  #finish(result) {
    this.#calls.get(result.id)?.finish(result);
    this.#calls.delete(result.id);
  }

  #done(done) {
    this.#endStep(false);
    this.#sayHow(done);
    announce(done.reason === "aborted" ? "Stopped." : this.#lastReply);
    this.#lastReply = "";
  }

  #sayHow({ reason, error, awaits_reply }) {
    if (reason === "aborted") this.#say("muted", "Stopped.");
    else if (error) this.#say("error", error, reason === "error" && awaits_reply && this.#again());
  }

  #again() {
    return button(".again", "Try again", () => this.#session.link.ask("prompt", { message: "", again: true }));
  }

  #compacted({ summary: text, tokens }) {
    this.#say("muted", `Compacted the conversation to about ${count(tokens)} tokens.`);
    this.#list.append(summary(text));
  }

  #note({ extension, level, message }) {
    const element = remark({ error: "error", warn: "warning" }[level] ?? "muted", `${extension}: ${message}`);
    this.#notes.push([extension, element]);
    this.#list.append(element);
  }

  #shrink() {
    this.#passing = [];
    this.#session.link.ask("follow", PAGE);
  }
}
