
// The run report: reads what html_data.py wrote, and starts the other parts.

/** Turns the differences between neighbours back into numbers. */
function sums(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}

function readRun({ ids, state, states, tracks }) {
  const tests = ids.map((id, index) => {
    const [outcome, why] = states[state[index]];
    const name = id.replaceAll("%3A%3A", "::");
    return { index, id, name, outcome, why, duration: 0, lastStart: 0, workers: [], gpus: [] };
  });
  const hosts = [...new Set(tracks.map((track) => track.host))];
  const withoutDomain = (host) => host.replace(/^(\D[^.]*)\..*/, "$1");
  const domainMatters = new Set(hosts.map(withoutDomain)).size < hosts.length;
  for (const track of tracks) {
    track.title = `${domainMatters ? track.host : withoutDomain(track.host)} ${track.name}`.trim();
    const starts = sums(track.starts);
    track.bars = sums(track.tests).map((index, at) => {
      const test = tests[index], start = starts[at], length = track.lengths[at];
      const places = track.is_device ? test.gpus : test.workers;
      if (!places.includes(track.title)) places.push(track.title);
      if (!track.is_device) test.duration += length;
      test.lastStart = Math.max(test.lastStart, start);
      return { test, start, length };
    });
  }
  for (const bar of tracks.flatMap((track) => track.bars)) {
    bar.outcome = bar.start < bar.test.lastStart ? "failed" : bar.test.outcome; // it was rerun
  }
  return { tests, tracks };
}

function showFatalLines(failure) {
  for (const mark of failure.querySelectorAll("mark")) {
    mark.parentNode.scrollTop = mark.offsetTop - mark.parentNode.clientHeight / 2;
  }
}

const { tests, tracks } = readRun(JSON.parse(document.getElementById("data").textContent));
document.getElementById("no-script").remove();
const table = showTable(tests, tracks);
if (tracks.length) showTimeline(tracks);

document.querySelectorAll(".failure[open]").forEach(showFatalLines);
addEventListener("toggle", ({ target }) => {
  if (target.open && target.matches(".failure")) showFatalLines(target);
}, true);
followAddresses(table);
