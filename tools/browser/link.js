// The connection to the native host, and through it to the daemon.

const HOST_NAME = "cameld";
const NO_HOST = "the browser cannot start cameld's host: run `camelctl browser install`";

export class Link {
  up = false; // whether the daemon is at the other end
  #onUp;
  #onRest;
  #port = null;
  #asked = new Map();
  #lastAsk = 0;

  /**
   * Calls `onUp` for each new connection to the daemon, which then knows nothing of us, and
   * `onRest` with whether it can do without gestures. A rest ends with its connection.
   */
  constructor(onUp, onRest) {
    this.#onUp = onUp;
    this.#onRest = onRest;
  }

  /** Tries once to reach the daemon. Just after losing it, the host also tries by itself. */
  connect() {
    if (!this.up) this.#post({ type: "connect" });
  }

  send(message) {
    if (this.up) this.#post(message);
  }

  /** Resolves to the reply, or rejects with a sentence for the user. */
  ask(message) {
    return new Promise((resolve, reject) => {
      this.#asked.set(++this.#lastAsk, { resolve, reject });
      this.#post({ ...message, ask: this.#lastAsk });
    });
  }

  #post(message) {
    if (!this.#port) {
      this.#port = chrome.runtime.connectNative(HOST_NAME);
      this.#port.onMessage.addListener((reply) => this.#receive(reply));
      this.#port.onDisconnect.addListener(() => this.#lose());
    }
    this.#port.postMessage(message);
  }

  #receive({ type, up, ask, reply, problem, resting }) {
    if (type === "rest") {
      this.#onRest(resting);
      return;
    }
    if (type === "link") {
      this.up = up;
      if (!up) this.#onRest(false);
      if (up) this.#onUp();
      return;
    }
    const { resolve, reject } = this.#asked.get(ask);
    this.#asked.delete(ask);
    if (reply) resolve(reply);
    else reject(new Error(problem));
  }

  #lose() {
    console.warn("cameld-host ended:", (this.#port.error ?? chrome.runtime.lastError)?.message);
    this.up = false;
    this.#port = null;
    this.#onRest(false);
    for (const { reject } of this.#asked.values()) reject(new Error(NO_HOST));
    this.#asked.clear();
  }
}
