// The toolbar popup. It is the only place where cameld offers anything, so it never interrupts.

const NEEDS_PACER = "Saving energy needs the input pacer: `systemctl enable --now cameld-pacer`";

const element = (id) => document.getElementById(id);

/** Shows a sentence as text, with what is between backticks as code. */
function say(id, sentence) {
  const parts = (sentence.charAt(0).toUpperCase() + sentence.slice(1)).split("`");
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  element(id).replaceChildren(...parts.map((part, at) => (at % 2 ? code(part) : part)));
}

const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
const ask = (type) => chrome.runtime.sendMessage({ type, tabId: tab.id });
// Nothing answers in the browser's own pages, nor in tabs that are older than the extension.
const page = await chrome.tabs.sendMessage(tab.id, { type: "site" }).catch(() => null);

function describe({ reply, problem }, on) {
  if (!reply) return ["bad", "Not connected", problem];
  const { mode, pacer, dry_run, clients } = reply.status;
  if (!mode.active) return ["", "Standing by", `${mode.obstacle}.`];
  if (!page) return ["", "Not on this page", "If this is a web page, reload it."];
  if (!on) return ["", "Off for this site", "Nothing about this site is reported."];
  if (clients.some((client) => client.resting)) return ["", "Resting", NEEDS_PACER];
  if (dry_run) return ["", "Dry run", "The service decides, but changes nothing."];
  if (pacer) return ["good", "On", "Touch scrolling is drawn only as often as you need."];
  return ["good", "On, at the full frame rate", NEEDS_PACER];
}

function offer(questions) {
  element("offer").hidden = !questions || (questions.calibrated && !questions.count);
  if (element("offer").hidden) return;
  const { calibrated, count } = questions;
  const moments = count === 1 ? "1 moment" : `${count} moments`;
  say("offer-text", calibrated ? `${moments} could use your rating.` : "Fit it to your own eyes.");
  say("rate", calibrated ? "Rate" : "Calibrate");
}

async function show() {
  const on = page && !(page.offKey in (await chrome.storage.local.get(page.offKey)));
  element("page").hidden = !page;
  element("site").textContent = page?.site;
  element("on").checked = on;
  const state = await ask("state");
  const [light, title, detail] = describe(state, on);
  element("light").className = light;
  say("state", title);
  say("detail", detail);
  say("problem", state.reply?.status.problems[0] ?? "");
  element("choppy").disabled = light !== "good";
  offer(state.reply?.questions);
}

element("on").addEventListener("change", async ({ target }) => {
  if (target.checked) await chrome.storage.local.remove(page.offKey);
  else await chrome.storage.local.set({ [page.offKey]: true });
  say("outcome", "");
  await show();
});

element("choppy").addEventListener("click", async ({ target }) => {
  target.disabled = true; // one complaint, one rating
  const { problem } = await ask("choppy");
  say("outcome", problem ? `${problem}.` : "Noted. cameld now aims higher.");
});

element("rate").addEventListener("click", async ({ target }) => {
  target.disabled = true;
  const { problem } = await ask("calibrate");
  if (problem) say("offer-text", `${problem}.`);
  else window.close();
});

await show();
