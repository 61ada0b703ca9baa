// Draws the list of sessions: chats by their folders, and the rest by project. Only a few of each are drawn at first.

import { button, byId, el, fill, icon, iconButton } from "./dom.js";
import { ago, matcher } from "./format.js";
import { load, save } from "./storage.js";

const [ROWS, GROUPS, MORE] = [8, 12, 50];

export class Shelves {
  #list = byId("sessions");
  #extra = new Map(); // how many more rows were asked for, by group
  #closed = new Set(load("closed", []));
  #actions;
  #shown;

  /** `actions` has `open`, `start`, `rename`, `move` and `remove`. */
  constructor(actions) {
    this.#actions = actions;
  }

  draw(sessions, current, query) {
    this.#shown = [sessions, current, query];
    const matches = matcher(query);
    const found = sessions.filter(({ name, chat, place }) => matches(`${name} ${chat} ${chat ? "" : (place ?? "")}`));
    const groups = [...Map.groupBy(found, groupKey)];
    const section = (title, isChat) => {
      const own = groups.filter(([, [first]]) => Boolean(first.chat) === isChat);
      const drawn = this.#some(title, own, GROUPS, ([key, members]) => this.#group(key, members, current, query));
      return own.length && el("section", { ariaLabel: title }, el("h2", {}, title), drawn);
    };
    const focused = this.#list.contains(document.activeElement) && document.activeElement.dataset.key;
    const nothing = !found.length && el("p.muted", {}, query ? "Nothing matches." : "No sessions yet.");
    const fresh = el("div", {}, section("Chats", true), section("Sessions", false), nothing);
    if (fresh.isEqualNode(this.#list.firstChild)) return; // replacing it could swallow a click
    fill(this.#list, fresh);
    if (focused) this.#list.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus();
  }

  #some(key, items, usual, draw) {
    const most = usual + (this.#extra.get(key) ?? 0);
    const more = button(".more", `${(items.length - most).toLocaleString()} more`, () => {
      this.#extra.set(key, most - usual + MORE);
      this.draw(...this.#shown);
    });
    return [items.slice(0, most).map(draw), items.length > most && keyed(`more ${key}`, more)];
  }

  #group(key, members, current, query) {
    const [{ chat, cwd, place }] = members;
    const title = chat ? folderOf(chat) : place;
    const rows = this.#some(key, members, ROWS, (session) => this.#row(session, current));
    if (!title) return el("div", {}, rows);
    const isOpen = Boolean(query) || !this.#closed.has(key);
    const label = [icon("chevron"), el("span", {}, chat ? title : title.split(/[/\\]/).at(-1) || title)];
    const toggle = Object.assign(button(".folder", label, () => this.#toggle(key)), { title, ariaExpanded: isOpen });
    const start = () => this.#actions.start(chat ? { folder: title } : { cwd });
    const add = iconButton("plus", `New ${chat ? "chat" : "session"} in ${title}`, start);
    return el("div.group", {}, el("div.entry", {}, keyed(key, toggle), keyed(`add ${key}`, add)), isOpen && rows);
  }

  #toggle(key) {
    if (!this.#closed.delete(key)) this.#closed.add(key);
    save("closed", [...this.#closed]);
    this.draw(...this.#shown);
  }

  #row(session, current) {
    const { session_id: id, name, modified, busy } = session;
    const mark = busy ? el("span.dot", { role: "img", ariaLabel: "working" }) : el("small", {}, ago(modified));
    const link = el("a", { href: `#session_id=${id}`, title: name }, el("span", { dir: "auto" }, name), mark);
    link.ariaCurrent = id === current ? "page" : null;
    link.onclick = () => this.#actions.open();
    return el(
      "div.entry",
      {},
      keyed(id, link),
      keyed(`rename ${id}`, iconButton("pencil", `Rename ${name}`, () => this.#actions.rename(session))),
      keyed(`move ${id}`, iconButton("folder", `Move ${name} to a folder`, () => this.#actions.move(session))),
      keyed(`delete ${id}`, iconButton("bin", `Delete ${name}`, () => this.#actions.remove(session))),
    );
  }
}

const folderOf = (chat) => chat.split("/").slice(0, -1).join("/");
const groupKey = ({ chat, cwd }) => (chat ? `chat ${folderOf(chat)}` : `project ${cwd}`);

/** So that the focus can find it again once the list is drawn afresh. */
function keyed(key, element) {
  element.dataset.key = key;
  return element;
}
