// A question as a form: a line of text, or one of a list. It sits above the editor, or in a dialog.

import { button, el, fill, iconButton, isTouch } from "./dom.js";
import { matcher } from "./format.js";

const FEW = 7; // items that need no search field
const MAX_SHOWN = 200;
const FOR_THE_LIST = { scope: "This folder, or all" }; // actions that concern no one item

/** Takes the fields of a `question` frame. `answer` gets a value and an action, or null. */
export function questionForm(question, answer) {
  const heading = el("header", {}, el("h2", {}, question.title), iconButton("close", "Cancel", () => answer(null)));
  const form = el("form.card.question", { ariaLabel: question.title });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    answer(null);
  });
  return fill(form, heading, (question.items ? choices : line)(question, answer, form));
}

export function focusIn(form) {
  const field = form.querySelector(isTouch() ? "input:not([type=search])" : "input");
  (field ?? form.querySelector("[aria-current=true]") ?? form.querySelector(".choice"))?.focus();
  field?.select();
}

/** Resolves with the value, or with null. */
export function askInDialog(question) {
  return new Promise((resolve) => {
    const answer = (value) => {
      resolve(value);
      dialog.close();
      dialog.remove();
    };
    const dialog = el("dialog", { ariaLabel: question.title }, questionForm(question, answer));
    dialog.onclose = () => answer(null);
    dialog.onmousedown = ({ target }) => void (target === dialog && answer(null));
    document.body.appendChild(dialog).showModal();
    focusIn(dialog);
  });
}

function line({ title, value = "", secret, placeholder = "" }, answer, form) {
  const type = secret ? "password" : "text";
  const field = el("input", { type, value, placeholder, ariaLabel: title, autocomplete: "off", autocapitalize: "off" });
  form.onsubmit = (event) => {
    event.preventDefault();
    answer(field.value);
  };
  return el("div.row", {}, field, el("button.primary", {}, "OK"));
}

function choices({ items, value, actions = [] }, answer, form) {
  const { own = [], whole = [] } = Object.groupBy(actions, (action) => (action in FOR_THE_LIST ? "whole" : "own"));
  const list = el("ul.choices");
  const search = el("input", { type: "search", ariaLabel: "Filter", placeholder: "Filter", oninput: () => draw() });
  const row = (item) => {
    const label = [el("span", {}, item.label), el("small", {}, item.detail)];
    const choice = button(".choice", label, () => answer(item.value));
    choice.ariaCurrent = item.value === value;
    return el("li", {}, choice, own.map((action) => button(".quiet", action, () => answer(item.value, action))));
  };
  const draw = () => {
    const matches = matcher(search.value);
    const found = items.filter((item) => matches(`${item.label} ${item.detail ?? ""}`));
    const note = found.length > MAX_SHOWN ? "Filter to see the rest." : !found.length && "Nothing matches.";
    fill(list, found.slice(0, MAX_SHOWN).map(row), note && el("li.muted", {}, note));
  };
  draw();
  form.onsubmit = (event) => {
    event.preventDefault();
    list.querySelector(".choice")?.click();
  };
  form.addEventListener("keydown", (event) => stepAmong(form.querySelectorAll("input, .choice"), event));
  const wide = whole.map((action) => button(".quiet", FOR_THE_LIST[action], () => answer(value, action)));
  return [items.length > FEW && search, list, wide];
}

/** Moves the focus with the up and down keys. */
export function stepAmong([...elements], event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  elements[elements.indexOf(document.activeElement) + step]?.focus();
}
