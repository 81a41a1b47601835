
// Links within the run report. Each step of the browser's history keeps the reader's place.

const failures = new Map([...document.querySelectorAll(".failure")].map((f) => [+f.dataset.index, f]));

/** It depends on the test's id alone, so that it is good for the next run's page too. */
function addressOf(test) {
  if (failures.has(test.index)) return `#${failures.get(test.index).id}`;
  return `#test=${encodeURIComponent(test.id.toWellFormed()).replace(/%(3A|2F|40)/g, decodeURIComponent)}`;
}

function rememberPlace(view, address) {
  const open = [...document.querySelectorAll("details")].flatMap((fold, index) => (fold.open ? [index] : []));
  history.replaceState({ view, open, top: scrollY }, "", address);
}

/** A mail or a chat may have changed which characters of the address are escaped. */
function elementAt(address) {
  const meaning = (text) => `${new URLSearchParams(text)}`, wanted = meaning(address);
  return [...document.querySelectorAll(".failure, #trends article")].find((each) => meaning(each.id) === wanted);
}

function followAddresses(table) {
  function goToAddress() {
    const address = location.hash.slice(1), target = elementAt(address);
    if (target) {
      for (let fold = target.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
      target.scrollIntoView();
      target.querySelector("summary, a").focus();
    } else if (address.includes("=") && !address.startsWith("score=")) {
      table.show(address);
      table.section.scrollIntoView();
      table.section.querySelector("select").focus({ preventScroll: true });
    }
    rememberPlace(table.view());
  }

  function returnTo(place) {
    const open = new Set(place.open);
    document.querySelectorAll("details").forEach((fold, index) => (fold.open = open.has(index)));
    if (place.view !== table.view()) table.show(place.view);
    scrollTo(0, place.top);
  }

  history.scrollRestoration = "manual";
  // The browser moves the focus and the view itself, after this event and while the page loads.
  addEventListener("popstate", ({ state }) => (state ? returnTo(state) : setTimeout(goToAddress)));
  addEventListener("scrollend", () => rememberPlace(table.view()));
  addEventListener("click", ({ target }) => target.href && rememberPlace(table.view()));
  // After a reload the page may be of a later run, to which only the address still applies.
  const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  addEventListener("pageshow", () => (isBack && history.state ? returnTo(history.state) : goToAddress()), { once: true });
}
