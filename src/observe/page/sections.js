
// The other sections, and the start.

function showSummary() {
  const sum = (key) => paths.reduce((total, row) => total + row[key], 0);
  const having = (key) => paths.reduce((total, row) => total + (row[key] ? 1 : 0), 0);
  const warnRules = data.rules.filter((rule) => rule.id.startsWith("fs.warn."));
  const warnings = warnRules.reduce((total, rule) => total + rule.hits, 0);
  const figure = (tone, count, label, detail) => (
    make("div", `figure ${count ? tone : ""}`, make("b", "", commas(count)), label, make("p", "quiet", detail))
  );
  const runs = data.lanes.reduce((total, lane) => total + lane.runs.length, 0);
  document.title = byId("title").textContent = `Access report: ${data.workspace.split("/").pop()}`;
  const facts = [`Stage ${data.stage}`, data.workspace, countOf(runs, "run"), dateText(data.made)];
  byId("subtitle").textContent = facts.join(" · ");
  byId("summary").append(
    figure("denied", sum("denied"), "denied", `on ${countOf(having("denied"), "path")}`),
    figure("warned", warnings, "warned", `under ${countOf(warnRules.length, "rule")}`),
    figure("changed", having("effects"), "changed", `${sizeText(sum("bytesWritten"))} written`),
    figure("read", having("read"), "read", `${sizeText(sum("bytesRead"))} in ${countOf(sum("opens"), "open")}`),
    figure("", sum("hits"), "requests", `on ${countOf(paths.length, "path")}`),
  );
  byId("limits").append(...data.limits.map((sentence) => make("li", "", sentence)));
}

function showRules() {
  showTable(byId("alerts"), [
    ["Verdict", "", (alert) => badge(alert.verdict)],
    ["Path", "name mono", (alert) => alert.path],
    ["Operations", "wraps", (alert) => alert.ops + (alert.failed ? " (failed)" : "")],
    ["Rule", "", (alert) => alert.rule],
    ["Program", "", (alert) => callerText(alert.program, alert.pid)],
    ["Time", "quiet", (alert) => momentText(alert.time)],
  ], data.alerts, "None.");
  const unlisted = data.alert_count - data.alerts.length;
  if (unlisted) byId("alerts").append(make("p", "quiet", `${commas(unlisted)} more are in: stage report --all`));
  showTable(byId("rule-hits"), [
    ["Rule", "", (rule) => rule.id],
    ["Pattern", "name mono", (rule) => rule.pattern || make("span", "quiet", "every change")],
    ["Hits", "number", (rule) => commas(rule.hits)],
    ["Denied", "number", (rule) => commas(rule.denied)],
  ], data.rules, "None.");
}

const pathOrder = { key: "hits", sign: -1 };

function showPaths() {
  const text = byId("filter").value.toLowerCase();
  const kind = byId("kind").value;
  const { key, sign } = pathOrder;
  const rows = paths.filter((row) => row[kind] && (!text || row.path.toLowerCase().includes(text)));
  // They come sorted by path.
  if (key !== "path") rows.sort((a, b) => sign * (a[key] - b[key]));
  else if (sign < 0) rows.reverse();
  const title = (name, by) => button(name, () => {
    Object.assign(pathOrder, { key: by, sign: by === key ? -sign : by === "path" ? 1 : -1 });
    showPaths();
  }, by === key ? "sorted" : "");
  const number = (name, by, format) => (
    [title(name, by), "number", (row) => make("span", row[by] ? "" : "quiet", format(row[by]))]
  );
  byId("path-count").textContent = `${commas(rows.length)} of ${commas(paths.length)}`;
  showTable(byId("path-table"), [
    [title("Path", "path"), "name mono", (row) => row.path || "."],
    ["Operations", "wraps quiet", (row) => data.ops.filter((_, bit) => (row.ops >> bit) & 1).join(" ")],
    number("Requests", "hits", commas),
    number("Opens", "opens", commas),
    number("Read", "bytesRead", sizeText),
    number("Changes", "effects", commas),
    number("Written", "bytesWritten", sizeText),
    number("Denied", "denied", commas),
  ], rows, "No path matches.");
  document.querySelector(".sorted")?.parentNode.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

function filterPaths(text) {
  byId("filter").value = text;
  showPaths();
  byId("paths").scrollIntoView();
}

function fileOf(patch, open) {
  const [header, ...lines] = patch.replace(/\n$/, "").split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const hunks = firstHunk < 0 ? [] : lines.slice(firstHunk);
  const notes = lines.slice(0, lines.length - hunks.length).filter((line) => !/^(index|---|\+\+\+) /.test(line));
  const names = header.slice("diff --git ".length);
  const count = (sign) => hunks.filter((line) => line[0] === sign).length;
  const name = /^"?a\/(.*?)"? "?b\/\1"?$/.exec(names)?.[1] ?? names;
  const counts = [make("span", "changed", `+${count("+")}`), make("span", "denied", `−${count("-")}`)];
  const file = make("details", "", make("summary", "mono", name, ...(hunks.length ? counts : [])));
  const lineOf = (line) => make("div", { "+": "changed", "-": "denied", "@": "read" }[line[0]], line);
  file.ontoggle = () => {
    if (file.children.length > 1) return;
    paged(file, file.appendChild(make("pre", "mono")), [...notes, ...hunks], lineOf, 1000);
  };
  file.open = open && lines.length < 300;
  if (file.open) file.ontoggle();
  return file;
}

function showDiff() {
  const patches = data.patch.split(/^(?=diff --git )/m).filter(Boolean);
  byId("diff-summary").textContent = data.summary;
  byId("files").append(...data.remarks.map((remark) => make("p", "quiet", remark)));
  const list = byId("files").appendChild(make("div"));
  paged(byId("files"), list, patches, (patch) => fileOf(patch, patches.length <= 20), 100);
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
setTheme(prefersDark.matches);
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
byId("filter").oninput = byId("kind").onchange = showPaths;
document.querySelector("main").hidden = false;
for (const show of [showSummary, showRules, showMap, showTimeline, showPaths, showDiff]) show();
