// Watches one page while it is visible and cameld is on for its site. Otherwise nothing runs.

"use strict";

// A change of display mode fires no event, so the rate is measured again after some gestures.
const REMEASURE_MS = 60_000;
const MEASURE_TRIES = 3;

const site = location.hostname || "local files";
const offKey = `off:${site}`;
let off = true; // until the stored choice has been read
let watching = null; // an AbortController
let lastSurvey = null; // kept while hidden, so that a tab is known again as soon as it is shown

/** Holds the port for as long as the page is shown, and observes it unless cameld is resting. */
function watch(signal) {
  let port = null;
  let observing = null; // an AbortController
  let measure = null;

  function setResting(resting) {
    if (resting) {
      observing?.abort();
      observing = null;
    } else if (!observing && !signal.aborted) {
      observing = new AbortController();
      measure = observe(post, observing.signal);
    }
  }

  // The browser may stop the background script at any time; the next message starts it again.
  function post(message) {
    const orphaned = !chrome.runtime.id; // the extension was removed or reloaded
    if (orphaned) setTimeout(() => watching?.abort());
    if (orphaned || signal.aborted) return;
    if (!port) {
      port = chrome.runtime.connect();
      port.onMessage.addListener((order) => {
        if (order.type === "rest") setResting(order.resting);
        else measure();
      });
      port.onDisconnect.addListener(() => {
        port = null;
        setResting(false);
      });
      if (lastSurvey && message.type !== "survey") post({ type: "survey", ...lastSurvey.result });
    }
    port.postMessage(message);
  }

  signal.addEventListener("abort", () => {
    port?.disconnect();
    observing?.abort();
  });
  post({ type: "shown" }); // to hear of a rest before the page is surveyed in vain
  setResting(false);
}

/** Reports until `signal` aborts. Returns a function that measures the refresh rate again. */
function observe(post, signal) {
  let gestureCount = 0;
  let measuring = false;
  let measuredMs = 0;

  async function measure() {
    if (measuring) return;
    measuring = true;
    let hz = null;
    for (let tries = 0; tries < MEASURE_TRIES && !hz && !signal.aborted; tries++) {
      await sleep(500 * 2 ** tries);
      const count = gestureCount;
      hz = await measureRefreshHz(() => signal.aborted || gestures.moving || gestureCount > count);
    }
    measuring = false;
    measuredMs = performance.now();
    if (hz) post({ type: "refresh", hz });
  }

  const gestures = new GestureWatcher((fields) => {
    post({ type: "gesture", ...fields });
    if (fields.phase !== "end") return;
    gestureCount++;
    if (performance.now() - measuredMs > REMEASURE_MS) measure();
  }, signal);

  addEventListener("resize", measure, { passive: true, signal });
  addEventListener("focus", measure, { passive: true, signal });
  measure();
  keepSurveying(lastSurvey, () => gestures.moving, signal, (survey) => {
    lastSurvey = survey;
    post({ type: "survey", ...survey.result });
  });
  return measure;
}

function update() {
  const wanted = !off && document.visibilityState === "visible";
  if (wanted && !watching) {
    watching = new AbortController();
    watch(watching.signal);
  } else if (!wanted && watching) {
    watching.abort();
    watching = null;
  }
}

document.addEventListener("visibilitychange", update, { passive: true });
chrome.storage.local.get(offKey).then((stored) => {
  off = offKey in stored;
  update();
});
chrome.storage.onChanged.addListener((changes) => {
  if (!(offKey in changes)) return;
  off = changes[offKey].newValue !== undefined;
  update();
});
// Asking the page spares the extension the permission to read every tab's address.
chrome.runtime.onMessage.addListener((_message, _sender, respond) => respond({ site, offKey }));
