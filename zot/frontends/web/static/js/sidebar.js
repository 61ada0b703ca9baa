// Keeps the list of sessions up to date, and starts, renames, moves and deletes them.

import { byId, fill, isTouch } from "./dom.js";
import { askInDialog, stepAmong } from "./questions.js";
import { Shelves } from "./shelves.js";

const [WHILE_BUSY, WHILE_IDLE] = [4_000, 30_000]; // between looks at the list
const SPARING = 20; // a long list takes the server at most one part in so many of its time
const narrow = matchMedia("(max-width: 760px)");

export class Sidebar {
  #search = byId("search");
  #sessions = [];
  #isAsking = false;
  #isStale = false;
  #chat = null; // the id and name of a chat that is too new to be listed
  #timer;
  #session;
  #shelves = new Shelves({
    open: () => this.#leave(),
    start: ({ folder, cwd }) => (folder ? this.#newChat(`${folder}/`) : this.start({ cwd })),
    rename: (listed) => this.#rename(listed),
    move: (listed) => this.#move(listed),
    remove: (listed) => this.#remove(listed),
  });

  constructor(session) {
    this.#session = session;
    const refresh = () => this.#refresh();
    let seen = "";
    session.link.on({
      snapshot: () => this.#draw(),
      user_message: () => this.#listed || refresh(), // only now has it a file
      state: ({ session_id, title, running }) => {
        if (seen !== (seen = `${session_id} ${title} ${running?.prompt_id}`)) refresh();
        this.#drawTitle();
      },
      offline: () => (seen = ""),
    });
    document.addEventListener("visibilitychange", refresh);
    this.#search.oninput = () => this.#draw();
    byId("sidebar").onkeydown = (event) => this.#press(event);
    byId("new-session").onclick = () => this.start({});
    byId("new-chat").onclick = () => this.#newChat("");
    byId("open-folder").onclick = () => this.#openFolder();
    byId("menu").onclick = () => this.#setOpen(byId("menu").ariaExpanded !== "true");
    byId("scrim").onclick = () => this.#setOpen(false);
    narrow.onchange = () => this.#setOpen(!narrow.matches);
    narrow.onchange();
  }

  search() {
    this.#setOpen(true);
    this.#search.select();
  }

  async start(wanted) {
    await this.#session.open(wanted);
    this.#chat = wanted.chat ? [this.#session.id, wanted.chat] : null;
    this.#drawTitle();
    this.#leave();
  }

  #setOpen(isOpen) {
    document.body.classList.toggle("sidebar-open", isOpen);
    byId("menu").ariaExpanded = isOpen;
    byId("main").inert = isOpen && narrow.matches;
    if (byId("main").inert) byId("sidebar").focus();
  }

  #leave() {
    if (narrow.matches) this.#setOpen(false);
    if (!isTouch()) byId("editor").focus();
  }

  #press(event) {
    stepAmong(byId("sidebar").querySelectorAll("#search, nav a, .folder, .more"), event);
    if (event.key === "Enter" && event.target === this.#search) byId("sessions").querySelector("a")?.click();
    else if (event.key === "Escape") this.#leave();
    else return;
    event.preventDefault();
  }

  /** One request at a time, however many reasons there are. */
  async #refresh() {
    this.#isStale = true;
    if (this.#isAsking || document.hidden) return;
    clearTimeout(this.#timer);
    [this.#isAsking, this.#isStale] = [true, false];
    const began = performance.now();
    const { sessions } = await this.#session.link.ask("list_sessions").catch(() => ({ sessions: this.#sessions }));
    this.#isAsking = false;
    this.#sessions = sessions;
    this.#draw();
    const usual = sessions.some(({ busy }) => busy) ? WHILE_BUSY : WHILE_IDLE;
    const wait = Math.max(usual, SPARING * (performance.now() - began));
    this.#timer = setTimeout(() => this.#refresh(), this.#isStale ? 0 : wait);
  }

  get #listed() {
    return this.#sessions.find(({ session_id }) => session_id === this.#session.id);
  }

  #draw() {
    this.#shelves.draw(this.#sessions, this.#session.id, this.#search.value.trim());
    this.#drawTitle();
  }

  #drawTitle() {
    const { id, state } = this.#session;
    const listed = this.#listed;
    const title = state?.title || listed?.chat || listed?.name || (this.#chat?.[0] === id && this.#chat[1]);
    fill(byId("title"), title || "New session");
    document.title = `${state?.approvals.length ? "(!) " : ""}${title ? `${title} · ` : ""}zot`;
  }

  async #newChat(value) {
    const chat = await askInDialog({ title: "Name the chat", value, placeholder: "work/standup" });
    if (chat?.trim()) await this.start({ chat });
  }

  async #openFolder() {
    const cwd = await askInDialog({ title: "Start a session in a folder", value: this.#session.state?.cwd });
    if (cwd?.trim()) await this.start({ cwd: cwd.trim() });
  }

  async #rename({ session_id, name }) {
    const title = await askInDialog({ title: "Rename the session", value: name });
    if (!title?.trim()) return;
    await this.#session.link.ask("rename_session", { session_id, title });
    await this.#refresh();
  }

  /** Its file moves, so nobody may have it open meanwhile. */
  async #move({ session_id, name, chat: was }) {
    const value = was || `work/${name.match(/[\p{L}\p{N}]+/gu)?.slice(0, 5).join("-").slice(0, 40) ?? "chat"}`;
    const chat = await askInDialog({ title: "Move it to this folder and name", value: value.toLowerCase() });
    if (!chat?.trim()) return;
    const isOpen = session_id === this.#session.id;
    if (isOpen) await this.#session.open({});
    try {
      await this.#session.link.ask("move_session", { session_id, chat });
    } finally {
      if (isOpen) await this.#session.open({ session_id });
    }
    await this.#refresh();
  }

  async #remove({ session_id, name }) {
    const items = [{ value: "", label: "Keep it" }, { value: "delete", label: "Delete it for good" }];
    if (!(await askInDialog({ title: `Delete “${name}”?`, items }))) return;
    if (session_id === this.#session.id) await this.#session.open({});
    await this.#session.link.ask("delete_session", { session_id });
    await this.#refresh();
  }
}
