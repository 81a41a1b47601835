
// The run report: reads what html_data.py wrote, and follows links within the page.

function readRun({ ids, state, states, tracks }) {
  const tests = ids.map((id, index) => {
    const [outcome, why] = states[state[index]];
    return { index, name: id, outcome, why, duration: 0, lastStart: 0, workers: [], gpus: [] };
  });
  const hosts = [...new Set(tracks.map((track) => track.host))];
  const withoutDomain = (host) => host.replace(/^(\D[^.]*)\..*/, "$1");
  const domainMatters = new Set(hosts.map(withoutDomain)).size < hosts.length;
  for (const track of tracks) {
    track.title = `${domainMatters ? track.host : withoutDomain(track.host)} ${track.name}`.trim();
    track.bars = track.tests.map((index, at) => {
      const test = tests[index], start = track.starts[at], length = track.lengths[at];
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

function followAddress() {
  const target = location.hash.slice(1);
  const failure = target.startsWith("failure-") && document.getElementById(target);
  if (failure) {
    for (let fold = failure; fold; fold = fold.parentNode.closest("details")) fold.open = true;
    failure.scrollIntoView();
    failure.querySelector("summary").focus();
  } else if (target.includes("=")) {
    setTable(new URLSearchParams(target));
  }
}

const { tests, tracks } = readRun(JSON.parse(document.getElementById("data").textContent));
document.getElementById("no-script").remove();
const setTable = showTable(tests, tracks);
if (tracks.length) showTimeline(tracks);

const named = document.querySelectorAll("a[data-test]");
const byName = new Map(named.length ? tests.map((test) => [test.name, test]) : []);
for (const link of named) {
  const test = byName.get(link.textContent);
  if (test) link.href = addressOf(test);
  else link.removeAttribute("href");
}

document.querySelectorAll(".failure[open]").forEach(showFatalLines);
addEventListener("toggle", ({ target }) => {
  if (target.open && target.matches(".failure")) showFatalLines(target);
}, true);
addEventListener("hashchange", followAddress);
// A link to the present address changes nothing, though the reader may have scrolled away.
addEventListener("click", ({ target }) => target.href === location.href && followAddress());
followAddress();
