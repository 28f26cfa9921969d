
// The map: two levels of the tree at a time, as a squarified treemap.

const warnedPaths = new Set(data.warned_paths);
const tones = ["denied", "warned", "changed", "read", "looked"];
const smallestTile = 420; // square pixels

// A path that was warned of keeps that mark, whatever else happened to it.
function tonesOf(row) {
  const found = [row.denied && "denied", warnedPaths.has(row.path) && "warned", row.effects && "changed"].filter(Boolean);
  return found.length ? found : [row.read ? "read" : "looked"];
}

const emptyPart = (path, name) => ({ path, name, rows: [], paths: 0, bytes: 0, hits: 0, tones: {} });

function partsOf(directory, rows) {
  const start = directory === "" ? 0 : directory.length + 1;
  const parts = new Map();
  for (const row of rows) {
    if (row.path.length <= start) continue;
    const slash = row.path.indexOf("/", start);
    const path = slash < 0 ? row.path : row.path.slice(0, slash);
    if (!parts.has(path)) parts.set(path, emptyPart(path, path.slice(start)));
    const part = parts.get(path);
    if (slash >= 0) part.rows.push(row);
    part.paths += 1;
    part.bytes += row.bytesRead + row.bytesWritten;
    part.hits += row.hits;
    for (const tone of tonesOf(row)) part.tones[tone] = (part.tones[tone] || 0) + 1;
  }
  return [...parts.values()];
}

// What is too small to see shares one tile.
function gatherSmall(parts, measure, weigh, area) {
  const large = [];
  let total = 0;
  for (const part of parts.filter((each) => each[measure] > 0).sort((a, b) => b[measure] - a[measure])) {
    total += weigh(part);
    if ((weigh(part) / total) * area < smallestTile) break;
    large.push(part);
  }
  const shown = new Set(large);
  const rest = emptyPart("", `${commas(parts.length - large.length)} more`);
  for (const part of parts.filter((each) => !shown.has(each))) {
    for (const key of ["paths", "bytes", "hits"]) rest[key] += part[key];
    for (const tone in part.tones) rest.tones[tone] = (rest.tones[tone] || 0) + part.tones[tone];
  }
  return rest[measure] > 0 ? [...large, rest] : large;
}

// Lays strips along the shorter side, each as long as adding a tile makes its tiles more square.
function squarify(parts, weigh, [x, y, width, height], put) {
  const scale = (width * height) / parts.reduce((sum, part) => sum + weigh(part), 0);
  const areas = parts.map((part) => weigh(part) * scale);
  for (let first = 0, end = 0; first < parts.length; first = end) {
    const side = Math.min(width, height);
    let sum = 0;
    for (let best = Infinity; end < parts.length; sum += areas[end++]) {
      const squared = ((sum + areas[end]) / side) ** 2;
      const worst = Math.max(areas[first] / squared, squared / areas[end], squared / areas[first]);
      if (worst > best) break;
      best = worst;
    }
    const depth = sum / side;
    const upright = width >= height;
    for (let at = first, offset = 0; at < end; offset += areas[at++] / depth) {
      const length = areas[at] / depth;
      put(parts[at], upright ? [x, y + offset, depth, length] : [x + offset, y, length, depth]);
    }
    [x, y, width, height] = upright ? [x + depth, y, width - depth, height] : [x, y + depth, width, height - depth];
  }
}

function tileOf(part, [left, top, width, height], isGroup) {
  const present = tones.filter((tone) => part.tones[tone]);
  const touched = present.filter((tone) => tone !== "looked");
  const main = ["changed", "read", ...touched].find((tone) => part.tones[tone]) || "looked";
  const label = part.name + (part.rows.length ? "/" : "");
  const tile = button(width > 34 && height > 18 ? make("span", "", label) : "", null, `tile ${isGroup ? "group" : main}`);
  Object.assign(tile.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  const strength = { looked: 28, read: 14 + (30 * part.tones.read) / part.paths }[main] ?? 45;
  tile.style.setProperty("--strength", `${strength}%`);
  const others = touched.filter((tone) => tone !== main && tone !== "read");
  if (!isGroup && others.length) tile.append(make("i", "", ...others.map((tone) => make("u", tone))));
  const counts = present.map((tone) => `${commas(part.tones[tone])} ${tone === "looked" ? "looked at" : tone}`);
  const traffic = `${countOf(part.hits, "request")}, ${sizeText(part.bytes)}`;
  tile.title = [part.path || part.name, counts.join(", "), traffic].join("\n");
  tile.setAttribute("aria-label", tile.title);
  return tile;
}

function drawParts(directory, rows, box, nested) {
  const measure = byId("measure").value;
  // The root of a measure keeps small directories in sight beside huge ones.
  const weigh = (part) => Math.sqrt(part[measure]);
  const parts = gatherSmall(partsOf(directory, rows), measure, weigh, box[2] * box[3]);
  squarify(parts, weigh, box, (part, [x, y, width, height]) => {
    const isGroup = !nested && part.rows.length > 0 && width > 60 && height > 48;
    const tile = tileOf(part, [x, y, width, height], isGroup);
    tile.onclick = () => {
      if (part.rows.length) return go({ map: part.path });
      if (!part.path && nested) return go({ map: directory });
      go({ path: part.path || directory, find: "", kind: startingPlace.kind, at: "paths" });
    };
    byId("map").append(tile);
    if (isGroup) drawParts(part.path, part.rows, [x + 4, y + 21, width - 8, height - 25], true);
  });
}

function drawMap() {
  const directory = place.map;
  const hadFocus = byId("tree").contains(document.activeElement) && !document.activeElement.matches("select");
  const names = directory === "" ? [] : directory.split("/");
  const crumb = (name, depth) => [button(name, () => go({ map: names.slice(0, depth).join("/") })), "/"];
  byId("crumbs").replaceChildren(...[data.workspace.split("/").pop(), ...names].flatMap(crumb));
  const map = byId("map");
  map.replaceChildren();
  const rows = directory === "" ? paths : paths.filter((row) => row.path.startsWith(`${directory}/`));
  drawParts(directory, rows, [0, 0, map.clientWidth, map.clientHeight], false);
  if (!map.firstChild) map.append(make("p", "quiet", "Nothing to show."));
  if (hadFocus) map.querySelector(".tile")?.focus({ preventScroll: true });
}

function moveOnMap(event) {
  const step = { ArrowRight: "next", ArrowDown: "next", ArrowLeft: "previous", ArrowUp: "previous" }[event.key];
  if (step && !event.altKey) {
    event.preventDefault();
    event.target[`${step}ElementSibling`]?.focus();
  }
  if (event.key === "Escape") go({ map: place.map.split("/").slice(0, -1).join("/") });
}

function showMap() {
  const key = (tone) => make("span", `key ${tone}`, tone === "looked" ? "only looked at" : tone);
  byId("map-legend").append(...tones.map(key));
  byId("map").onkeydown = moveOnMap;
  bindControl("measure", "area");
  watchPlace(["map", "area"], drawMap);
  window.addEventListener("resize", drawMap);
}
