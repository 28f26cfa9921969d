
// The other sections, and the start.

function showSummary() {
  const sum = (key) => paths.reduce((total, row) => total + row[key], 0);
  const having = (key) => paths.reduce((total, row) => total + (row[key] ? 1 : 0), 0);
  const figure = (tone, count, label, detail) => (
    make("div", `figure ${count ? tone : ""}`, make("b", "", commas(count)), label, make("p", "quiet", detail))
  );
  const runs = data.lanes.reduce((total, lane) => total + lane.runs.length, 0);
  document.title = byId("title").textContent = `Access report: ${data.workspace.split("/").pop()}`;
  const facts = [`Stage ${data.stage}`, data.workspace, countOf(runs, "run"), dateText(data.made)];
  byId("subtitle").textContent = facts.join(" · ");
  byId("summary").append(
    figure("denied", sum("denied"), "denied", `on ${countOf(having("denied"), "path")}`),
    data.has_reads
      ? figure("warned", data.opened_under_warning, "opened under a warning", `of ${countOf(warnedPaths.size, "path")} looked up`)
      : figure("warned", warnedPaths.size, "looked up under a warning", "opens were not observed"),
    figure("changed", having("effects"), "paths written to",
      `${sizeText(sum("bytesWritten"))}, with temporary files and .git. The diff has ${countOf(data.files.length, "file")}`),
    data.has_reads
      ? figure("read", having("read"), "read", `${sizeText(sum("bytesRead"))} in ${countOf(sum("opens"), "open")}`)
      : make("div", "figure", make("b", "", "?"), "read", make("p", "quiet", "not observed")),
    figure("", sum("hits"), "requests", `on ${countOf(paths.length, "path")}`),
  );
  byId("narrowed").hidden = !data.filter;
  byId("narrowed").append(make("b", "", "Filtered: "), `${data.filter}. Each section shows only that.`);
  const sections = { rules: "Rules", tree: "Map", timeline: "Timeline", paths: "Paths", diff: "Diff" };
  byId("links").append(...Object.entries(sections).map(([at, title]) => linkTo({ at }, "", title)));
  byId("limits").append(...data.limits.map((sentence) => make("li", "", sentence)));
}

function showRules() {
  showTable(byId("alerts"), [
    ["Verdict", "", (alert) => badge(alert.verdict)],
    ["Path", "name mono", (alert) => alert.path],
    ["What", "", (alert) => Object.assign(make("span", "", alert.action), { title: alert.ops })],
    ["Pattern", "mono", (alert) => Object.assign(make("span", "", alert.pattern), { title: alert.rule })],
    ["Program", "", (alert) => callerText(alert.program, alert.pid)],
    ["Time", "quiet", (alert) => momentText(alert.time)],
  ], data.alerts, `None${withinFilter}.`);
  if (data.alerts_outside) {
    byId("alerts").append(make("p", "outside", `The filter leaves out ${commas(data.alerts_outside)}: see stage report`));
  }
  const unlisted = data.alert_count - data.alerts.length;
  if (unlisted) byId("alerts").append(make("p", "quiet", `${commas(unlisted)} more are in: stage report --all`));
  showTable(byId("rule-hits"), [
    ["Rule", "", (rule) => rule.id],
    ["Pattern", "name mono", (rule) => rule.pattern || make("span", "quiet", "every change")],
    ["Hits", "number", (rule) => commas(rule.hits)],
    ["Denied", "number", (rule) => commas(rule.denied)],
  ], data.rules, `None${withinFilter}.`);
}

function chosenRows() {
  const text = place.find.toLowerCase();
  const kind = byId("kind").value;
  const isPicked = (row) => !place.path || row.path === place.path || row.path.startsWith(`${place.path}/`);
  return paths.filter((row) => row[kind] && isPicked(row) && (!text || row.path.toLowerCase().includes(text)));
}

function showPaths() {
  const sign = place.sort.startsWith("-") ? -1 : 1;
  const key = place.sort.replace(/^-/, "");
  const rows = chosenRows();
  // They come sorted by path.
  if (key !== "path") rows.sort((a, b) => sign * (a[key] - b[key]) || 0);
  else if (sign < 0) rows.reverse();
  const title = (name, by) => {
    const descends = by === key ? sign > 0 : by !== "path";
    const control = button(name, () => go({ sort: (descends ? "-" : "") + by }), by === key ? "sorted" : "");
    return Object.assign(control, { id: `sort-${by}` });
  };
  const number = (name, by, format) => (
    [title(name, by), "number", (row) => make("span", row[by] ? "" : "quiet", format(row[by], row))]
  );
  const readText = (bytes, row) => (row.read && row.opens && !bytes ? "cached or empty" : sizeText(bytes));
  const focused = byId("path-table").contains(document.activeElement) && document.activeElement.id;
  byId("path-count").textContent = `${commas(rows.length)} of ${commas(paths.length)}`;
  byId("picked-path").replaceChildren(place.path ? button(`Only ${place.path} ×`, () => go({ path: "", at: "paths" })) : "");
  showTable(byId("path-table"), [
    [title("Path", "path"), "name mono", (row) => make("span", place.path && row.path === place.path ? "picked" : "", row.path || ".")],
    ["Operations", "wraps quiet", (row) => data.ops.filter((_, bit) => (row.ops >> bit) & 1).join(" ")],
    number("Requests", "hits", commas),
    ...(data.has_reads ? [number("Opens", "opens", commas), number("Read", "bytesRead", readText)] : []),
    number("Changes", "effects", commas),
    number("Written", "bytesWritten", sizeText),
    number("Denied", "denied", commas),
  ], rows, "No path matches.");
  document.querySelector(".sorted")?.parentNode.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  if (focused) byId(focused)?.focus();
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
document.querySelector("main").hidden = false;
for (const show of [showSummary, showAttention, showRules, showMap, showTimeline]) show();
bindControl("filter", "find");
bindControl("kind", "kind");
watchPlace(["find", "kind", "path", "sort"], showPaths);
watchPlace(["step", "file"], showDiff);
followPlace();
