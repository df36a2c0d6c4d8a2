// Speaks the daemon's protocol for all visible tabs, over one connection.
//
// A tab holds a port to here for as long as it is visible and cameld is on for its site. Each port
// is one `page` to the daemon, so navigating, switching tabs and closing all end the same way.

import { Display } from "./display.js";
import { Link } from "./link.js";

const pages = new Map(); // by tab id: {id, survey, port}
const display = new Display();
const link = new Link(introduce, rest);
let lastPageId = 0;
let seq = 0;
let announced = null; // the page that the daemon heard of last
let open = null; // {page, fields}: the gesture that the daemon believes in
let resting = false;

function hello() {
  link.send({
    type: "hello",
    version: 1,
    client: "cameld-extension",
    refresh_hz: display.hz,
    input_hz: display.hz, // browsers deliver input once a frame
    can_drop_events: false,
    reports_frames: false, // animation frames are not presented frames
    can_rest: true,
  });
}

function introduce() {
  announced = open = null;
  hello();
  for (const page of pages.values()) announce(page);
}

function rest(now) {
  if (now === resting) return;
  resting = now;
  for (const { port } of pages.values()) port.postMessage({ type: "rest", resting });
}

function announce(page) {
  if (!page.survey) return;
  const { features, viewports, viewport_px } = page.survey;
  link.send({ type: "page", page: page.id, features, viewports, viewport_px });
  announced = page;
}

function sendGesture(page, fields) {
  const { kind, phase, speed, scroll_y, touch } = fields;
  link.send({ type: "gesture", page: page.id, seq: ++seq, kind, phase, speed, scroll_y, touch });
  open = phase === "end" ? null : { page, fields };
}

function endGesture() {
  if (open) sendGesture(open.page, { ...open.fields, phase: "end", speed: 0 });
}

function onGesture(page, fields) {
  if (fields.phase === "begin") link.connect();
  if (!link.up || !page.survey) return;
  if (open?.page === page) {
    sendGesture(page, fields);
  } else if (fields.phase !== "end") {
    // Also the way into a gesture that began before the daemon was there.
    endGesture();
    // The daemon keeps only the latest pages, and another window may have pushed this one out.
    if (announced !== page) announce(page);
    sendGesture(page, { ...fields, phase: "begin" });
  }
}

function onRefreshRate(port, hz) {
  const before = display.hz;
  if (display.measured(hz)) port.postMessage({ type: "measure" });
  if (display.hz !== before) hello();
}

chrome.runtime.onConnect.addListener((port) => {
  const tabId = port.sender.tab.id;
  const page = { id: ++lastPageId, survey: null, port };
  pages.set(tabId, page);
  link.connect();
  if (resting) port.postMessage({ type: "rest", resting });
  port.onMessage.addListener(({ type, ...fields }) => {
    if (type === "gesture") onGesture(page, fields);
    else if (type === "refresh") onRefreshRate(port, fields.hz);
    else if (type === "survey") announce(Object.assign(page, { survey: fields }));
  });
  port.onDisconnect.addListener(() => {
    void chrome.runtime.lastError; // entering the back/forward cache counts as an error
    if (open?.page === page) endGesture();
    if (pages.get(tabId) === page) pages.delete(tabId);
  });
});

const popupRequests = {
  async state() {
    await link.ask({ type: "connect" });
    const [status, questions] = await Promise.all([
      link.ask({ type: "status" }),
      link.ask({ type: "questions" }),
    ]);
    return { status, questions };
  },

  async choppy(tabId) {
    const page = pages.get(tabId);
    if (!page?.survey) throw new Error("this page is not known yet: scroll it, then try again");
    return link.ask({ type: "choppy", page: page.id });
  },

  async calibrate() {
    const { url } = await link.ask({ type: "calibrate" });
    await chrome.tabs.create({ url });
    return {};
  },
};

chrome.runtime.onMessage.addListener(({ type, tabId }, sender, respond) => {
  if (!sender.url.startsWith(chrome.runtime.getURL(""))) return false;
  popupRequests[type](tabId).then(
    (reply) => respond({ reply }),
    (error) => respond({ problem: error.message }),
  );
  return true;
});
