
// The timeline: a row of bars for each worker and device. Times are in milliseconds.

const ROW_HEIGHT = 22, LETTER_WIDTH = 6.7;
// Later ones are drawn over earlier ones, so that a short failure is never hidden.
const LAYERS = ["skipped", "xfailed", "xpassed", "passed", "quarantined", "error", "failed"];
const isBad = (bar) => bar.outcome === "failed" || bar.outcome === "error";

function seconds(milliseconds) {
  return `${(milliseconds / 1000).toFixed(milliseconds < 10000 ? 3 : 1)} s`;
}

function shape(name, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
  made.textContent = text;
  return made;
}

/** Bars that overlap, as on a shared GPU, get lanes of their own. Returns how many there are. */
function assignLanes(bars) {
  const ends = [];
  for (const bar of bars) {
    const free = ends.findIndex((end) => end <= bar.start + 2); // times are rounded
    bar.lane = free < 0 ? ends.length : free;
    ends[bar.lane] = bar.start + bar.length;
  }
  return ends.length;
}

/** Bars too thin to tell apart become one, so a row costs by its width and not by its tests. */
function drawRow({ picture, bars, lanes }, view, width, chosen) {
  const scale = width / view.length, height = ROW_HEIGHT / lanes;
  const layers = new Map(LAYERS.map((word) => [word, []])), latest = new Map(), marks = [];
  for (const bar of bars) {
    let left = (bar.start - view.start) * scale, right = left + bar.length * scale;
    if (right < 0 || left > width) continue;
    const least = isBad(bar) ? 3 : 1, top = bar.lane * height;
    left = Math.min(Math.max(Math.floor(left), 0), width - least);
    right = Math.min(Math.round(right), width);
    right = right - left > 5 ? right - 1 : Math.max(right, left + least);
    const key = bar.outcome + bar.lane, last = latest.get(key);
    if (last && left <= last.right) last.right = Math.max(last.right, right);
    else layers.get(bar.outcome).push(latest.set(key, { left, right, top }).get(key));
    const room = Math.floor((right - left - 6) / LETTER_WIDTH);
    if (room >= 6 && lanes === 1) {
      const name = bar.test.name.split("::").pop();
      const label = name.length > room ? `\u2026${name.slice(1 - room)}` : name;
      marks.push(shape("text", { x: left + 3, y: 15, fill: isBad(bar) ? "white" : "black" }, label));
    }
    if (bar === chosen) marks.push(shape("rect", { x: left, y: top, width: right - left, height }));
  }
  const outline = ({ left, right, top }) => `M${left} ${top}H${right}v${height}H${left}z`;
  const used = [...layers].filter(([, boxes]) => boxes.length);
  const paths = used.map(([word, boxes]) => shape("path", { class: word, d: boxes.map(outline).join("") }));
  picture.replaceChildren(...paths, ...marks);
}

function showTimeline(tracks) {
  const axis = document.getElementById("axis"), readout = document.getElementById("chosen");
  const end = tracks.flatMap((t) => t.bars).reduce((end, b) => Math.max(end, b.start + b.length), 1);
  const view = { start: 0, length: end };
  const isInView = (bar) => bar.start <= view.start + view.length && bar.start + bar.length >= view.start;
  let chosen = null, chosenRow = null, host = "";

  const rows = tracks.map((track) => {
    if (track.host !== host) axis.before(element("h3", {}, (host = track.host)));
    const picture = shape("svg", { tabindex: 0, role: "img", "aria-label": track.title });
    axis.before(element("span", {}, track.name), picture);
    return { ...track, picture, lanes: assignLanes(track.bars) };
  });

  function draw(some = rows) {
    const width = axis.clientWidth, steps = width > 500 ? 4 : 1;
    for (const row of some) drawRow(row, view, width, chosen);
    const times = Array.from({ length: steps + 1 }, (_, n) => view.start + (n * view.length) / steps);
    axis.replaceChildren(...times.map((time) => element("span", {}, seconds(time))));
  }

  function centreOn(time) {
    view.start = Math.max(0, Math.min(time - view.length / 2, end - view.length));
    draw();
  }

  function zoom(factor) {
    const { start, length } = chosen && isInView(chosen) ? chosen : view;
    view.length = Math.min(Math.max(view.length * factor, 10), end);
    centreOn(start + length / 2);
  }

  function choose(row, bar) {
    if (!bar || bar === chosen) return;
    const changed = [row, chosenRow ?? row];
    [chosen, chosenRow] = [bar, row];
    if (isInView(bar)) draw(changed);
    else centreOn(bar.start);
    readout.replaceChildren(
      element("b", { className: bar.outcome }, bar.outcome), " ",
      element("a", { href: addressOf(bar.test) }, bar.test.name),
      ` took ${seconds(bar.length)} from ${seconds(bar.start)} on ${row.title}`,
    );
  }

  for (const row of rows) {
    const { picture, bars } = row;
    picture.onkeydown = (event) => {
      if (event.key === "Enter") readout.querySelector("a")?.click();
      else if ("+-".includes(event.key) && !event.ctrlKey) zoom(event.key === "+" ? 1 / 4 : 4);
      else choose(row, bars[stepOf(event, bars.indexOf(chosen), bars.length)]);
    };
    // Not on hovering, which would choose other bars on the way to the link or the buttons.
    picture.onpointerdown = (event) => {
      const box = picture.getBoundingClientRect(), pixel = view.length / box.width;
      const time = view.start + (event.clientX - box.x) * pixel;
      const lane = Math.floor(((event.clientY - box.y) / ROW_HEIGHT) * row.lanes);
      const distance = (bar) =>
        Math.max(bar.start - time, time - bar.start - bar.length, 0) / pixel +
        (bar.lane === lane ? 0 : 10) - (isBad(bar) ? 4 : 0);
      choose(row, bars[indexOfLeast(bars.map(distance))]);
    };
  }
  document.getElementById("zoom-in").onclick = () => zoom(1 / 4);
  document.getElementById("zoom-out").onclick = () => zoom(4);
  document.getElementById("earlier").onclick = () => centreOn(view.start);
  document.getElementById("later").onclick = () => centreOn(view.start + view.length);
  document.getElementById("timeline").hidden = false;
  new ResizeObserver(() => draw()).observe(document.getElementById("lanes"));
  draw();
}
