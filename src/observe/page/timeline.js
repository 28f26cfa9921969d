
// The timeline: a lane for each mount, with its own time axis, and a list of events and checkpoints.

const eventKinds = ["read", "changed", "warned", "denied"];

function barOf(lane, bucket, tallest) {
  const counts = eventKinds.map((kind, index) => [kind, lane.counts[index][bucket]]).filter(([, count]) => count);
  const bar = make("div", "bar");
  for (const [kind, count] of counts) {
    const piece = bar.appendChild(make("div", kind));
    piece.style.height = `${4 + 30 * Math.sqrt(count / tallest)}px`;
  }
  bar.title = counts.map(([kind, count]) => `${commas(count)} ${kind}`).join(", ");
  return bar;
}

function laneOf(lane) {
  const length = lane.end - lane.start;
  const tallest = Math.max(1, ...lane.counts.flat());
  const track = make("div", "track", ...lane.counts[0].map((_, bucket) => barOf(lane, bucket, tallest)));
  for (const { time, ref, label } of data.steps.filter((step) => step.time >= lane.start && step.time <= lane.end).slice(-200)) {
    const share = (time - lane.start) / length;
    const flag = track.appendChild(make("div", `flag mark ${share > 0.7 ? "late" : ""}`, make("span", "", `${ref} ${label}`)));
    flag.style.left = `${100 * share}%`;
  }
  const ending = (run) => (run.exit_code === null ? run.state : `exit ${run.exit_code}`);
  const names = lane.runs.flatMap((run) => [
    Object.assign(make("div", "mono", run.command), { title: run.command }),
    make("div", "quiet", `${run.id} · ${ending(run)}`),
  ]);
  const duration = length < 120000 ? `${(length / 1000).toFixed(1)} s` : `${commas(Math.round(length / 60000))} min`;
  const axis = make("div", "axis", make("span", "", dateText(lane.start)), make("span", "", `+${duration}`));
  return make("div", "lane", make("div", "", ...names), make("div", "", track, axis));
}

// Of labels that would be printed over each other, only the first shows.
function thinLabels() {
  for (const track of document.querySelectorAll(".track")) {
    let edge = track.getBoundingClientRect().left - 1;
    for (const label of track.querySelectorAll(".flag span")) {
      const { left, right } = label.getBoundingClientRect();
      const fits = left >= edge && right <= track.getBoundingClientRect().right + 1;
      label.style.visibility = fits ? "" : "hidden";
      if (fits) edge = right;
    }
  }
}

function stepCell(step) {
  const cell = make("div", "", linkTo({ step: step.ref, file: "", at: "diff" }, "", `${step.ref} ${step.label}`));
  const link = (file) => [" ", linkTo({ step: step.ref, file: file.path, at: "diff" }, "", file.path)];
  const more = step.file_count > 8 ? " …" : "";
  cell.append(make("div", "quiet", stepText(step) + (step.files.length ? ":" : ""), ...step.files.slice(0, 8).flatMap(link), more));
  return cell;
}

function listEvents() {
  const wanted = new Set(place.events.split(","));
  for (const box of byId("event-kinds").querySelectorAll("input")) box.checked = wanted.has(box.value);
  const events = data.events.map(([time, kind, op, path, rule, program, pid]) => ({
    time, tone: eventKinds[kind], what: eventKinds[kind], op, text: path || ".", rule, caller: callerText(program, pid),
  }));
  const mark = (time, what, text, step) => ({ time, tone: "mark", what, op: "", text, step, rule: "", caller: "" });
  const marks = [
    ...data.steps.map((step) => mark(step.time, "checkpoint", "", step)),
    ...data.actions.map(([time, what, text]) => mark(time, what, text)),
  ];
  showTable(byId("events"), [
    ["Time", "quiet", (item) => momentText(item.time)],
    ["Event", "", (item) => badge(item.tone, item.what)],
    ["Path or label", "name mono", (item) => (item.step ? stepCell(item.step) : item.text)],
    ["Operation", "", (item) => item.op],
    ["Rule", "", (item) => item.rule],
    ["Program", "", (item) => item.caller],
  ], [...events, ...marks].filter((item) => wanted.has(item.tone)).sort((a, b) => a.time - b.time), "No such events.");
  const unlisted = eventKinds.reduce((sum, kind, index) => (
    sum + (wanted.has(kind) ? data.event_counts[index] - events.filter((item) => item.tone === kind).length : 0)
  ), 0);
  if (unlisted) byId("events").append(make("p", "quiet", `${commas(unlisted)} more are in: stage report --events`));
}

function showTimeline() {
  paged(byId("lanes"), byId("lanes").appendChild(make("div")), [...data.lanes].reverse(), laneOf, 6);
  thinLabels();
  byId("lanes").onclick = thinLabels;
  window.addEventListener("resize", thinLabels);
  const titles = {
    read: "first reads", changed: "first changes", warned: "warnings", denied: "denials", mark: "checkpoints",
  };
  for (const tone in titles) {
    const box = Object.assign(make("input"), { type: "checkbox", value: tone });
    box.onchange = () => go({ events: [...byId("event-kinds").querySelectorAll(":checked")].map((each) => each.value).join() });
    byId("event-kinds").append(make("label", `quiet ${tone}`, box, titles[tone]));
  }
  watchPlace(["events"], listEvents);
}
