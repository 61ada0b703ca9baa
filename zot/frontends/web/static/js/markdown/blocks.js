// Markdown that is drawn as it arrives. A whole line is drawn once; the unfinished one is taken back and drawn again.

import { copyButton, el } from "../dom.js";
import { highlight } from "./highlight.js";
import { inline } from "./inline.js";

const MAX_DEPTH = 12; // of lists and quotes
const CHUNK = 50; // lines of code to a box, so that the browser lays out only the last box again
const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})(.*)/s;
const HEADING = /^ {0,3}(#{1,6}) +(.*)/s;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) (?:\[([ xX])\] )?/;

export class Markdown {
  element = el("div.markdown");
  text = "";
  #partial = "";
  #undo = [];
  // Both are replaced and never changed, so that a line can be taken back.
  #open = []; // the quotes and list items around the next line: `element`, and for an item `indent`
  #leaf = null; // the paragraph, table or code that it may go on with

  feed(text) {
    this.text += text;
    while (this.#undo.length) this.#undo.pop()();
    const lines = (this.#partial + text).split(/\r?\n/);
    this.#partial = lines.pop();
    for (const line of lines) this.#line(line);
    const [open, leaf] = [this.#open, this.#leaf];
    this.#undo = [() => ([this.#open, this.#leaf] = [open, leaf])];
    if (this.#partial) this.#line(this.#partial);
    return this;
  }

  #add(parent, child) {
    this.#undo.push(() => child.remove());
    return parent.appendChild(child);
  }

  #line(line) {
    let [rest, depth] = this.#inside(line);
    if (depth < this.#open.length) [this.#open, this.#leaf] = [this.#open.slice(0, depth), null];
    if (this.#leaf?.fence) return this.#code(rest);
    while (this.#open.length < MAX_DEPTH && !RULE.test(rest)) {
      const found = QUOTE.exec(rest) ?? ITEM.exec(rest);
      if (!found) break;
      this.#open = [...this.#open, found.length > 1 ? this.#item(found) : { element: this.#start(el("blockquote")) }];
      rest = rest.slice(found[0].length);
    }
    this.#block(rest);
  }

  /** The line without the marks of the containers that it goes on with, and how many those are. */
  #inside(line) {
    let depth = 0;
    for (const { indent } of this.#open) {
      const spaced = indent ? line.replace(/^\t/, "    ") : line;
      const lead = spaced.search(/[^ ]|$/);
      const goesOn = indent ? !spaced.trim() || lead >= indent.least : QUOTE.test(line);
      if (!goesOn) break;
      line = indent ? spaced.slice(Math.min(lead, indent.full)) : line.replace(QUOTE, "");
      depth++;
    }
    return [line, depth];
  }

  get #parent() {
    return this.#open.at(-1)?.element ?? this.element;
  }

  #start(element) {
    this.#leaf = null;
    return this.#add(this.#parent, element);
  }

  #item([, lead, number, tick]) {
    const [tag, last] = [number ? "ol" : "ul", this.#parent.lastElementChild];
    const list = last?.localName === tag ? last : this.#start(el(tag));
    const box = tick && el("input", { type: "checkbox", checked: tick !== " ", disabled: true, ariaLabel: "Done" });
    const element = this.#add(list, el("li", number ? { value: number } : {}, box));
    this.#leaf = null;
    return { element, indent: { least: lead.length + 2, full: lead.length + 2 + (number?.length ?? 0) } };
  }

  #block(line) {
    let found;
    if (!line.trim()) this.#leaf = null;
    else if ((found = FENCE.exec(line))) this.#startCode(found);
    else if ((found = HEADING.exec(line))) this.#start(el(`h${Math.min(found[1].length + 1, 6)}`, {}, inline(found[2])));
    else if (RULE.test(line)) this.#start(el("hr"));
    else if (this.#leaf?.aligns && line.includes("|")) this.#add(this.#leaf.body, row("td", line, this.#leaf.aligns));
    else if (!this.#startTable(line)) this.#prose(line);
  }

  #prose(line) {
    const paragraph = this.#leaf?.paragraph ?? this.#start(el("p", { dir: "auto" }));
    const span = this.#add(paragraph, el("span", {}, paragraph.firstChild && "\n", inline(line)));
    this.#leaf = { paragraph, span, line };
  }

  /** If this line is the rule under a header. */
  #startTable(line) {
    const { paragraph, span, line: header } = this.#leaf ?? {};
    const rules = header?.includes("|") && line.includes("|") ? cells(line) : [];
    if (!rules.length || !rules.every((rule) => /^:?-+:?$/.test(rule))) return false;
    const aligns = rules.map((rule) => (!rule.endsWith(":") ? "" : rule.startsWith(":") ? ".center" : ".right"));
    span.remove();
    this.#undo.push(() => paragraph.append(span));
    const body = el("tbody");
    this.#start(el("div.wide", { tabIndex: 0 }, el("table", {}, el("thead", {}, row("th", header, aligns)), body)));
    this.#leaf = { body, aligns };
    return true;
  }

  #startCode([, lead, fence, info]) {
    const [block, code] = codeBlock(info.trim());
    const [language] = info.trim().split(/[\s:,{]/);
    this.#start(block);
    this.#leaf = { fence, lead: lead.length, code, language: language.toLowerCase(), lines: 0 };
  }

  #code(line) {
    const { fence, lead, code, language, lines } = this.#leaf;
    const [indent, bare] = [line.search(/[^ ]|$/), line.trim()];
    if (indent < lead + 4 && bare.startsWith(fence) && !bare.replaceAll(fence[0], "")) return (this.#leaf = null);
    const [nodes, closer] = highlight(line.slice(Math.min(indent, lead)), language, this.#leaf.closer);
    this.#add(lines % CHUNK ? code.lastChild : this.#add(code, el("span.chunk")), el("span", {}, nodes, "\n"));
    this.#leaf = { ...this.#leaf, closer, lines: lines + 1 };
  }
}

/** `info` is the language, and may go on to name a file. */
function codeBlock(info) {
  const code = el("code");
  const copier = copyButton("Copy the code", () => code.textContent.slice(0, -1));
  const caption = el("figcaption", {}, el("span", {}, info), copier);
  return [el("figure.code", {}, caption, el("pre", { tabIndex: 0 }, code)), code];
}

function cells(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.match(/(?<=^|\|)(?:\\.|`[^`]{1,300}`|[^|])*/g).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function row(tag, line, aligns) {
  return el("tr", {}, cells(line).map((cell, n) => el(tag + (aligns[n] ?? ""), {}, inline(cell))));
}

export const markdown = (text) => new Markdown().feed(text).element;
