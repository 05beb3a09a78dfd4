// Keeps a page live: asks for it again, and changes what differs inside each [data-live] element.
import {morph} from "./morph.js";

const leastPause = 1000;
const live = document.getElementById("live");
const stale = document.getElementById("stale");
const filter = document.getElementById("filter");
let paused = false, timer, request, lastHeard = new Date();

const clock = new Intl.DateTimeFormat(undefined, {month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23"});

function showLocalTimes(page) {
  for (const time of page.querySelectorAll("time.clock")) time.textContent = clock.format(new Date(time.dateTime));
}

function showState(problem) {
  live.className = "quiet " + (problem ? "is-failed" : paused ? "is-paused" : "is-on");
  live.textContent = problem ? "Offline" : paused ? "Paused" : "Live";
  const text = problem ? `${problem} This is how things stood at ${clock.format(lastHeard)}.` : "";
  if (stale.textContent !== text) stale.textContent = text;
  stale.hidden = !problem;
}

function take(page) {
  const regions = [...document.querySelectorAll("[data-live]")];
  if (!regions.every((region) => page?.getElementById(region.id))) {
    showState(page?.querySelector("main [role=alert]:not([hidden])")?.textContent.trim().concat(".") ?? "The daemon does not answer.");
    return;
  }
  showLocalTimes(page);
  for (const region of regions) morph(region, page.getElementById(region.id));
  lastHeard = new Date();
  showState();
}

function refresh() {
  clearTimeout(timer);
  request?.abort();
  const started = performance.now();
  // Unlike fetch, this parses HTML without a sink that the page's policy forbids.
  const asked = request = new XMLHttpRequest();
  asked.open("GET", location.href);
  asked.setRequestHeader("Firesteel-Refresh", "1");
  asked.responseType = "document";
  asked.timeout = 20_000;
  asked.onload = asked.onerror = asked.ontimeout = () => {
    if (asked.responseURL && new URL(asked.responseURL).pathname === "/login") return location.reload();
    take(asked.response);
    schedule(10 * (performance.now() - started)); // a busy daemon is asked less often
  };
  asked.send();
}

function schedule(pause = 0) {
  clearTimeout(timer);
  if (!paused && !document.hidden) timer = setTimeout(refresh, Math.min(Math.max(pause, leastPause), 10_000));
}

function applyFilter() {
  const query = new URLSearchParams([...new FormData(filter)].filter(([, value]) => value !== "")).toString();
  history.replaceState(null, "", query ? "/?" + query : "/");
  request?.abort();
  clearTimeout(timer);
  timer = setTimeout(refresh, 120);
}

showLocalTimes(document);

if (live) {
  live.hidden = false;
  live.addEventListener("click", () => {
    paused = !paused;
    showState();
    schedule();
  });
  document.addEventListener("visibilitychange", () => paused || document.hidden ? schedule() : refresh());
  showState();
  schedule();
}

if (filter) {
  filter.addEventListener("input", applyFilter);
  filter.addEventListener("submit", (event) => {
    event.preventDefault();
    applyFilter();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input[type=search], select")) {
      event.preventDefault();
      filter.elements.q.select();
      filter.elements.q.focus();
    }
  });
}

// A BMC takes seconds, and a second click must not cycle the power twice.
for (const form of document.querySelectorAll("main form[method=post]")) {
  const button = form.querySelector("button");
  if (!button) continue;
  form.addEventListener("submit", () => button.disabled = true);
  window.addEventListener("pageshow", () => button.disabled = false);
}
