"use strict";
// Names and contents are untrusted, so they enter the document as text nodes only.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function button(text, action, className) {
  return Object.assign(make("button", className, text), { type: "button", onclick: action });
}

const commas = (number) => number.toLocaleString("en-US");
const countOf = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const badge = (tone, text = tone) => make("span", `badge ${tone}`, text);
const callerText = (program, pid) => (pid ? `${program || "?"} [${pid}]` : "unknown");
const clockText = (ms) => new Date(ms).toLocaleTimeString("en-GB");
const millisecondsText = (ms) => `.${String(ms % 1000).padStart(3, "0")}`;
const dateText = (ms) => new Date(ms).toLocaleString("sv-SE");
const dayOf = (ms) => dateText(ms).slice(0, 10);
const momentText = (ms) => (dayOf(ms) === dayOf(data.made) ? clockText(ms) : dateText(ms)) + millisecondsText(ms);
const withinFilter = data.filter ? ", within the filter" : "";

function sizeText(bytes) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  return unit === 0 ? `${bytes} B` : `${(bytes / 1024 ** unit).toFixed(1)} ${"KMGTP"[unit - 1]}iB`;
}

// Appends a page of items to `into`, and to `container` a button for the next, so that length costs nothing at first.
function paged(container, into, items, render, pageSize) {
  let shown = 0;
  const more = button("", showPage, "more");
  function showPage() {
    for (const item of items.slice(shown, (shown += pageSize))) into.append(render(item));
    more.textContent = `Show more (${commas(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  showPage();
  container.append(more);
}

// A column is [title, class, item => content].
function showTable(container, columns, items, emptyText) {
  if (items.length === 0) return container.replaceChildren(make("p", "quiet", emptyText));
  const titles = columns.map(([title, className]) => make("th", className === "number" ? className : "", title));
  const body = make("tbody");
  const scroller = make("div", "scroll", make("table", "", make("thead", "", make("tr", "", ...titles)), body));
  const row = (item) => make("tr", "", ...columns.map(([, style, content]) => make("td", style, content(item))));
  scroller.tabIndex = 0; // So that the arrow keys can scroll it.
  container.replaceChildren(scroller);
  paged(scroller, body, items, row, 100);
}

const paths = data.paths.map(([path, ops, hits, opens, read, bytesRead, effects, bytesWritten, denied]) => (
  { path, ops, hits, opens, read, bytesRead, effects, bytesWritten, denied }
));
