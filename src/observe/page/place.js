
// Where the reader is in the report. It is kept in the URL's fragment, so Back, Forward and links work.

const startingPlace = {
  at: "", // the section to scroll to
  map: "", // the directory that the map is zoomed to
  area: "paths",
  path: "", // the path that was picked on the map
  find: "",
  kind: "hits",
  sort: "-hits",
  events: "changed,warned,denied,mark",
  step: "", // the checkpoint whose diff is shown
  file: "", // the file to open in that diff
};
let place = null;
const placeWatchers = [];

// `draw` is called at the start, and whenever one of those keys changes.
const watchPlace = (keys, draw) => placeWatchers.push({ keys, draw });

function fragmentFor(changes) {
  const wanted = Object.entries({ ...place, at: "", ...changes });
  return `#${new URLSearchParams(wanted.filter(([key, value]) => value !== startingPlace[key]))}`;
}

function readPlace() {
  const before = place;
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([key]) => key in startingPlace);
  place = { ...startingPlace, ...Object.fromEntries(given) };
  const differs = (key) => !before || before[key] !== place[key];
  for (const { keys, draw } of placeWatchers) if (keys.some(differs)) draw();
  for (const link of document.querySelectorAll("a[data-go]")) link.href = fragmentFor(JSON.parse(link.dataset.go));
  return Object.keys(place).some(differs);
}

function land() {
  const section = place.at && byId(place.at);
  if (!section) return;
  const target = section.querySelector(".picked") ?? section.querySelector("h2");
  if (!target) return;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: target.matches("h2") ? "start" : "center" });
}

// With `replaces`, as for each letter that is typed, Back does not stop at the place that is left.
function go(changes, replaces = false) {
  const fragment = fragmentFor(changes);
  if (fragment !== (location.hash || "#")) history[replaces ? "replaceState" : "pushState"](null, "", fragment);
  readPlace();
  land();
}

function linkTo(changes, className, ...children) {
  const link = Object.assign(make("a", className, ...children), { href: fragmentFor(changes) });
  link.dataset.go = JSON.stringify(changes);
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return link;
}

// A control that stands for one key. A value from the URL that it does not have gives way to its first.
function bindControl(id, key) {
  const control = byId(id);
  watchPlace([key], () => {
    if (control.value !== place[key]) control.value = place[key];
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  });
  if (control.matches("select")) control.onchange = () => go({ [key]: control.value });
  else control.oninput = () => go({ [key]: control.value, path: "" }, place[key] !== "");
}

function followPlace() {
  window.onpopstate = window.onhashchange = () => readPlace() && land();
  readPlace();
  land();
}
