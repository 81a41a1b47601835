// For both pages: copy buttons, and choosing a run on a chart.

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** Where a key moves to among `count` things, or undefined for any other key. */
function stepOf(event, at, count) {
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: count - 1 }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(to, count - 1));
}

function indexOfLeast(values) {
  return values.reduce((best, value, index) => (value < values[best] ? index : best), 0);
}

for (const button of document.querySelectorAll(".command button")) {
  button.hidden = false;
  button.onclick = async () => {
    const command = button.previousElementSibling;
    getSelection().selectAllChildren(command);
    // A page served over plain HTTP has no navigator.clipboard.
    const copied = await (navigator.clipboard?.writeText(command.textContent) ?? Promise.reject())
      .then(() => true, () => document.execCommand("copy"));
    button.textContent = copied ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

// Behind a proxy, the server does not know the address at which it is reached.
for (const server of document.querySelectorAll(".command .server")) {
  const address = new URL(".", location).href.replace(/\/$/, "");
  if (/^[\w.:/-]+$/.test(address)) server.textContent = address;
}

for (const chart of document.querySelectorAll(".chart")) {
  const picture = chart.querySelector("svg"), dots = [...chart.querySelectorAll(".dot")];
  const notes = [...chart.querySelectorAll("li")].reverse();
  let chosen = dots.length - 1;
  const choose = (index = chosen) => {
    dots[chosen].classList.remove("chosen");
    dots[(chosen = index)].classList.add("chosen");
    chart.querySelector(".readout").textContent = notes[index].textContent;
  };
  picture.onkeydown = (event) => choose(stepOf(event, chosen, dots.length));
  picture.onpointerdown = picture.onpointermove = (event) => {
    const boxes = dots.map((dot) => dot.getBoundingClientRect());
    choose(indexOfLeast(boxes.map((box) => Math.abs(box.x + box.width / 2 - event.clientX))));
  };
}
