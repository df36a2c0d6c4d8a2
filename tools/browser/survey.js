// Gathers a page's features in its idle time, and again when the page has changed enough.

"use strict";

// The promise is 4 ms. The rest is room for one slow step or a garbage collection.
const SLICE_MS = 1.5;
// A callback asked for inside an idle period waits for the next, which may be 50 ms off. Several
// asked for together share one period, and each is still a task that input can get ahead of.
const SLICES_AT_ONCE = 12;
const CHANGED_BY = 0.05;
const SHORTEST_REST_MS = 1000;
const LONGEST_REST_MS = 30_000;
// A page that never stops changing is surveyed for about one part in this many of the time.
const REST_PER_WORK = 50;

const idleTime = () => new Promise((resolve) => requestIdleCallback(resolve));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A few numbers that are cheap to read, and that differ once a survey is out of date. */
function outline() {
  return {
    // One-page applications swap everything but the sizes. This stays in the tab.
    address: location.pathname + location.search,
    sizes: [
      document.getElementsByTagName("*").length,
      document.scrollingElement?.scrollHeight ?? 0,
      innerWidth,
      innerHeight,
    ],
  };
}

function differ(before, now) {
  const changed = (size, at) => Math.abs(size - now.sizes[at]) > CHANGED_BY * size;
  return before.address !== now.address || before.sizes.some(changed);
}

/** Resolves to `{result, workMs}`, or to null if `signal` aborts. Waits while `busy()`. */
async function gatherFeatures(busy, signal) {
  const steps = cameldFeatures.steps(document);
  let step = { done: false };
  let workMs = 0;

  function slice(idle) {
    if (signal.aborted || busy()) return;
    const startMs = performance.now();
    const endMs = startMs + Math.min(SLICE_MS, idle.timeRemaining());
    while (!step.done && performance.now() < endMs) step = steps.next();
    workMs += performance.now() - startMs;
  }

  while (!step.done && !signal.aborted) {
    if (busy()) await sleep(SHORTEST_REST_MS / 2);
    else await Promise.all(Array.from({ length: SLICES_AT_ONCE }, () => idleTime().then(slice)));
  }
  return signal.aborted ? null : { result: step.value, workMs };
}

/** Resolves at the first sign of change. Observing stops then, so a busy page pays only once. */
function nextChange(signal) {
  return new Promise((resolve) => {
    const waiting = new AbortController();
    const observer = new MutationObserver(finish);
    function finish() {
      observer.disconnect();
      waiting.abort();
      resolve();
    }
    observer.observe(document, { childList: true, subtree: true });
    const options = { passive: true, signal: waiting.signal };
    for (const type of ["load", "resize"]) addEventListener(type, finish, options);
    signal.addEventListener("abort", finish, options);
  });
}

/** Calls `onSurvey({result, outline})` whenever the page differs from `last`, which may be null. */
async function keepSurveying(last, busy, signal, onSurvey) {
  let restMs = SHORTEST_REST_MS / 2;
  while (!signal.aborted) {
    await idleTime();
    if (signal.aborted) return;
    const now = outline();
    const change = nextChange(signal);
    if (!last || differ(last.outline, now)) {
      const gathered = await gatherFeatures(busy, signal);
      if (!gathered) return;
      last = { result: gathered.result, outline: now };
      onSurvey(last);
      restMs = Math.max(SHORTEST_REST_MS, gathered.workMs * REST_PER_WORK);
    } else {
      restMs *= 2; // a clock or a ticker changes the page for ever, and never enough
    }
    restMs = Math.min(restMs, LONGEST_REST_MS);
    // A change that comes after a long calm need only settle.
    await Promise.all([
      sleep(restMs),
      change.then(() => sleep(SHORTEST_REST_MS / 2)),
    ]);
  }
}
