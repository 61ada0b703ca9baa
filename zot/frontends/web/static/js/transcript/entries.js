// The parts of a transcript, other than calls.

import { copyButton, el, fold, picture } from "../dom.js";
import { spelled, textOf } from "../format.js";
import { Markdown, markdown } from "../markdown/blocks.js";
import { highlight } from "../markdown/highlight.js";
import { linked } from "../markdown/inline.js";
import { drawDiff, parseDiff } from "./diff.js";

/** A message of the user's side: their own words, or what zot has told the model. */
export function fromUser({ content, meta }) {
  const text = textOf(content);
  if (meta.compaction !== undefined) return summary(text);
  if (meta.note !== undefined) return fold(".aside", text.split("\n", 1)[0], () => el("pre", {}, spelled(text)));
  const images = content.filter((block) => block.data).map((image) => picture(image, "Attached image"));
  return el("article.prompt", { ariaLabel: "You" }, images, text && el("p", { dir: "auto" }, meta.label || text));
}

export const summary = (text) => fold(".aside", "Summary of the earlier conversation", () => markdown(text));

/** A block of a reply. Like `Thought`, it has a `type`, `text`, `element`, `feed` and `finish`. */
export class Reply {
  type = "text";
  #markdown = new Markdown();
  element = el("article.reply", { ariaLabel: "zot" }, this.#markdown.element);

  get text() {
    return this.#markdown.text;
  }

  feed(delta) {
    this.#markdown.feed(delta);
  }

  finish(reader) {
    const tools = [copyButton("Copy the reply", () => this.text), reader.button(this.#markdown.element)];
    this.element.append(el("footer", {}, tools));
  }
}

export class Thought {
  type = "reasoning";
  text = "";
  #label = el("span", {}, "Thinking…");
  #markdown = null;
  element = fold(".aside", this.#label, () => (this.#markdown = new Markdown().feed(this.text)).element);

  feed(delta) {
    this.text += delta;
    this.#markdown?.feed(delta);
  }

  finish() {
    this.#label.textContent = "Reasoning";
  }
}

export function remark(level, text, ...more) {
  return el(`div.remark.${level}`, { role: level === "error" ? "alert" : null }, el("span", {}, linked(text)), more);
}

export function shown({ text, syntax }) {
  if (syntax === "markdown") return markdown(text);
  if (syntax === "diff") return el("div.shown", {}, drawDiff(parseDiff(text)));
  let [nodes, closer] = [[], ""];
  const colour = (line) => {
    [nodes, closer] = highlight(line, syntax, closer);
    return [nodes, "\n"];
  };
  return el("pre.shown", { tabIndex: 0 }, syntax ? text.split("\n").map(colour) : linked(spelled(text)));
}

export function table({ rows }) {
  const row = (cells) => el("tr", {}, cells.map((cell) => el(/\S\s+\S/.test(cell) ? "td" : "td.word", {}, cell)));
  return el("div.shown.wide", { tabIndex: 0 }, el("table", {}, el("tbody", {}, rows.map(row))));
}
