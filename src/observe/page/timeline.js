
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
  let labelled = -1;
  for (const [time, , label] of data.marks.filter(([at]) => at >= lane.start && at <= lane.end).slice(0, 200)) {
    const place = (time - lane.start) / length;
    const hasRoom = place - labelled > 0.14;
    const flag = track.appendChild(make("div", `flag mark ${place > 0.9 ? "late" : ""}`, hasRoom ? label : ""));
    flag.style.left = `${100 * place}%`;
    if (hasRoom) labelled = place;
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

function listEvents(wanted) {
  const events = data.events.map(([time, kind, op, path, rule, program, pid]) => ({
    time, tone: eventKinds[kind], what: eventKinds[kind], op, text: path || ".", rule, caller: callerText(program, pid),
  }));
  const marks = data.marks.map(([time, what, text]) => (
    { time, tone: "mark", what, op: "", text, rule: "", caller: "" }
  ));
  showTable(byId("events"), [
    ["Time", "quiet", (item) => momentText(item.time)],
    ["Event", "", (item) => badge(item.tone, item.what)],
    ["Path or label", "name mono", (item) => item.text],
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
  const wanted = new Set(["changed", "warned", "denied", "mark"]);
  const titles = {
    read: "first reads", changed: "first changes", warned: "warnings", denied: "denials", mark: "checkpoints",
  };
  for (const tone in titles) {
    const box = Object.assign(make("input"), { type: "checkbox", checked: wanted.has(tone) });
    box.onchange = () => {
      wanted[box.checked ? "add" : "delete"](tone);
      listEvents(wanted);
    };
    byId("event-kinds").append(make("label", `quiet ${tone}`, box, titles[tone]));
  }
  listEvents(wanted);
}
