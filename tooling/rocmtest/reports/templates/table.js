
// The table of all tests. Only one page of it is in the document, however many there are.

const PAGE_SIZE = 100;
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const WORST_FIRST = ["failed", "error", "never started", "quarantined", "xpassed", "xfailed", "skipped", "passed"];
const emptyLast = (a, b) => (a === b ? 0 : !a - !b || naturally(a, b));
const ORDERS = {
  name: (a, b) => naturally(a.name, b.name),
  outcome: (a, b) => WORST_FIRST.indexOf(a.outcome) - WORST_FIRST.indexOf(b.outcome),
  duration: (a, b) => a.duration - b.duration,
  worker: (a, b) => emptyLast(a.workers.at(-1), b.workers.at(-1)),
  gpu: (a, b) => emptyLast(a.gpus[0], b.gpus[0]),
};

function rowOf(test) {
  const className = failures.has(test.index) ? "detailed" : "";
  const name = element("a", { href: addressOf(test), className }, test.name);
  return element("tr", {},
    element("td", {}, name, element("small", {}, test.why)),
    element("td", { className: `status ${test.outcome}` }, test.outcome),
    element("td", {}, test.workers.length ? seconds(test.duration) : ""),
    element("td", {}, test.workers.join(", ")),
    element("td", {}, test.gpus.join(", ")),
  );
}

/** The test with this id. Failing that, those of a file or a group, or its copies for GPUs. */
function testsNamed(tests, id) {
  const exact = tests.filter((test) => test.id === id), name = id.replaceAll("%3A%3A", "::");
  if (exact.length) return exact;
  return tests.filter((test) => test.name.startsWith(name) && /^($|::|\/|@gpu)/.test(test.name.slice(name.length)));
}

/** Returns `show`, which takes the search, filters, order and page, and `view`, which gives them. */
function showTable(tests, tracks) {
  const section = document.getElementById("tests"), find = (query) => section.querySelector(query);
  const fields = Object.fromEntries([...section.querySelectorAll("[name]")].map((f) => [f.name, f]));
  const headers = [...section.querySelectorAll("th button")], sorted = new Map();
  let order = "outcome", found = [], first = 0, named = null;

  const choices = {
    outcome: WORST_FIRST.filter((word) => tests.some((test) => test.outcome === word)),
    worker: tracks.filter((track) => !track.is_device).map((track) => track.title),
    gpu: tracks.filter((track) => track.is_device).map((track) => track.title),
  };
  for (const [name, values] of Object.entries(choices)) {
    fields[name].append(...values.map((value) => new Option(value, value)));
    fields[name].hidden = !values.length;
  }

  function turnTo(index) {
    first = index;
    const page = found.slice(first, first + PAGE_SIZE);
    find("tbody").replaceChildren(...page.map(rowOf));
    find("#previous").disabled = !first;
    find("#next").disabled = first + PAGE_SIZE >= found.length;
    const range = `${first + 1} to ${first + page.length} of ${found.length}`;
    find("#range").textContent = found.length ? range : "No test matches";
  }

  function update() {
    const column = order.replace("-", ""), sign = column === order ? 1 : -1;
    if (!sorted.has(order)) sorted.set(order, [...tests].sort((a, b) => sign * ORDERS[column](a, b)));
    const words = fields.q.value.toLowerCase().replaceAll("%3a%3a", "::").split(/\s+/).filter(Boolean);
    const [outcome, worker, gpu] = [fields.outcome.value, fields.worker.value, fields.gpu.value];
    const textOf = (t) => (t.text ??= [t.name, t.outcome, t.why, t.workers, t.gpus].join(" ").toLowerCase());
    found = sorted.get(order).filter((test) =>
      (!outcome || test.outcome === outcome) && (!worker || test.workers.includes(worker)) &&
      (!gpu || test.gpus.includes(gpu)) && words.every((word) => textOf(test).includes(word)));
    if (named) found = testsNamed(found, named);
    find("#named").hidden = !named;
    find("#named span").textContent = `${found.length ? "Only" : "This run has no test"} ${named?.replaceAll("%3A%3A", "::")}.`;
    for (const header of headers) {
      header.parentNode.ariaSort = header.value !== column ? null : sign > 0 ? "ascending" : "descending";
    }
    turnTo(0);
  }

  function view() {
    const given = Object.values(fields).filter((f) => f.value).map((f) => [f.name, f.value]);
    const page = first ? [["page", first / PAGE_SIZE + 1]] : [];
    return `${new URLSearchParams([...given, ...(named ? [["test", named]] : []), ["sort", order], ...page])}`;
  }

  function change() {
    named = null;
    update();
    rememberPlace(view(), `#${view()}`);
  }

  for (const field of Object.values(fields)) field[field === fields.q ? "oninput" : "onchange"] = change;
  for (const header of headers) {
    const [usual, reverse] = header.value === "duration" ? ["-duration", "duration"] : [header.value, `-${header.value}`];
    header.onclick = () => {
      order = order === usual ? reverse : usual;
      change();
    };
  }
  for (const [button, step] of [["#previous", -PAGE_SIZE], ["#next", PAGE_SIZE]]) {
    find(button).onclick = () => {
      turnTo(first + step);
      section.scrollIntoView();
      rememberPlace(view(), `#${view()}`);
    };
  }
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === fields.q) return;
    event.preventDefault();
    section.scrollIntoView();
    fields.q.focus();
  });
  section.hidden = false;
  update();

  function show(address) {
    const asked = new URLSearchParams(address);
    for (const field of Object.values(fields)) field.value = asked.get(field.name) ?? "";
    order = Object.hasOwn(ORDERS, asked.get("sort")?.replace(/^-/, "")) ? asked.get("sort") : "outcome";
    named = asked.get("test");
    update();
    const start = (parseInt(asked.get("page")) - 1) * PAGE_SIZE;
    if (start > 0 && start < found.length) turnTo(start);
  }

  return { show, view, section };
}
