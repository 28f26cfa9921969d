
// What has changed: the guarded files and commits at the top, and the diff of the stage or of one step.

const kindTones = { added: "changed", deleted: "denied", renamed: "read", modified: "warned" };

function fileOf(change, open) {
  const lines = change.patch.replace(/\n$/, "").split("\n").filter((line) => line && !line.startsWith("diff --git "));
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const hunks = firstHunk < 0 ? [] : lines.slice(firstHunk);
  const notes = lines.slice(0, lines.length - hunks.length)
    .filter((line) => !/^(index|---|\+\+\+|rename) /.test(line))
    .map((line) => (line.startsWith("Binary files ") ? "A binary file" : line));
  if (change.reason) notes.unshift(`Guarded, because ${change.reason}`);
  const count = (sign) => hunks.filter((line) => line[0] === sign).length;
  const counts = [make("span", "changed", `+${count("+")}`), make("span", "denied", `−${count("-")}`)];
  const title = make("summary", "mono", badge(kindTones[change.kind], change.kind), " ",
    make("bdi", "", change.old_path ? `${change.old_path} → ${change.path}` : change.path),
    ...(change.guarded ? [badge("mark", "guarded")] : []), ...(hunks.length && !change.cut ? counts : []));
  const file = make("details", "", title);
  const lineOf = (line) => make("div", { "+": "changed", "-": "denied", "@": "read" }[line[0]], line);
  const shown = [...notes, ...hunks, ...(change.cut ? ["The rest is in: stage diff"] : [])];
  file.ontoggle = () => {
    if (file.children.length === 1) paged(file, file.appendChild(make("pre", "mono")), shown, lineOf, 1000);
  };
  file.open = open;
  if (open) file.ontoggle();
  return file;
}

function showFiles(container, files, picked) {
  const opens = (file) => file.path === picked || (files.length <= 20 && file.patch.length < 15000);
  const render = (file) => {
    const element = fileOf(file, opens(file));
    if (file.path === picked) element.firstChild.classList.add("picked");
    return element;
  };
  const pageSize = Math.max(100, files.findIndex((file) => file.path === picked) + 1);
  paged(container, container.appendChild(make("div")), files, render, pageSize);
}

function showAttention() {
  byId("guarded").hidden = data.guarded.length === 0;
  showFiles(byId("guarded-files"), data.guarded);
  byId("commits").hidden = data.commits.length === 0;
  const names = ({ paths: changed }) => (
    changed.slice(0, 8).join(", ") + (changed.length > 8 ? ` and ${commas(changed.length - 8)} more` : "")
  );
  showTable(byId("commit-table"), [
    ["Commit", "mono", (commit) => commit.id],
    ["On", "", (commit) => commit.ref],
    ["Subject", "name", (commit) => make("span", "", commit.subject, " ", commit.guarded ? badge("mark", "guarded") : "")],
    ["Changes", "name mono", names],
  ], data.commits, "");
}

function stepText(step) {
  const parts = [
    step.file_count ? countOf(step.file_count, "file") : "",
    step.ignored_count ? `${commas(step.ignored_count)} ignored` : "",
    step.changes_git ? "git" : "",
  ];
  return parts.filter(Boolean).join(", ") || "no change";
}

function showDiff() {
  const step = data.steps.find((each) => each.ref === place.step);
  const container = byId("files");
  if (!step) {
    byId("diff-summary").replaceChildren(`${data.summary}, against the workspace as it is now${withinFilter}`);
    container.replaceChildren(...data.remarks.map((remark) => make("p", "quiet", remark)));
    return showFiles(container, data.files, place.file);
  }
  byId("diff-summary").replaceChildren(`of the step that ends at ${step.ref} ${step.label}: ${stepText(step)} `,
    linkTo({ step: "", file: "", at: "diff" }, "", "Show all changes"));
  container.replaceChildren();
  showFiles(container, step.files, place.file);
  const unlisted = step.file_count - step.files.length;
  if (unlisted) container.append(make("p", "quiet", `${commas(unlisted)} more are in: stage diff --from REF --to ${step.ref}`));
}
