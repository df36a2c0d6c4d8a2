// Infers scrolls, flings and pinches from how the page moves after real input.
//
// All listeners are passive, and none runs on every frame: after a sample they are removed, and a
// timer puts them back. So a gesture costs eight samples a second however fast the display is.
// Between gestures there is no timer.

"use strict";

class GestureWatcher {
  static SAMPLE_MS = 125;
  // A sample is due at the heartbeat, and a gesture ends if that one is not had in `STILL_MS`.
  // So reports are at most 500 ms apart.
  static HEARTBEAT_MS = 400;
  static STILL_MS = 80;
  // A rise is urgent, since the frame rate may be too low for it. A fall waits for the heartbeat.
  static RISE = 1.3;
  // Movement this long after the last input is a script's, not the user's.
  static TOUCH_LASTS_MS = 10_000;
  static WHEEL_LASTS_MS = 2_000;
  static FLING_STARTS_MS = 500;
  static FASTEST_PX_S = 50_000; // more is a jump, such as to an anchor
  static TAP_SLOP_PX = 10;
  // A touchpad does not say how far apart the fingers are.
  static TOUCHPAD_GAP_PX = 200;

  #report;
  #signal;
  #input = null; // the touch or wheel turn that may be moving the page
  #sample = null; // the last look at the page, while it moves
  #sent = null; // the last report of the gesture in progress
  #timer = 0;

  /** Calls `report` with the fields of each `gesture` message, until `signal` aborts. */
  constructor(report, signal) {
    this.#report = report;
    this.#signal = signal;
    this.#listen(window, "touchstart", this.#onTouchStart);
    this.#listen(window, "touchend", this.#onTouchEnd);
    this.#listen(window, "touchcancel", this.#onTouchEnd);
    this.#listen(window, "blur", this.#onBlur);
    this.#armWheel();
    signal.addEventListener("abort", () => this.#forgetInput());
  }

  get moving() {
    return this.#sample !== null;
  }

  #listen(target, type, listener, once = false) {
    target.addEventListener(type, listener, {
      passive: true,
      capture: true,
      once,
      signal: this.#signal,
    });
  }

  #armWheel() {
    this.#listen(window, "wheel", this.#onWheel, true);
  }

  #movements() {
    return [
      [window, "scroll"],
      [visualViewport, "scroll"],
      [visualViewport, "resize"],
      // Firefox tells the page of a new zoom late and in jumps, so a pinch is timed by its fingers.
      ...(this.#input?.gapPx ? [[window, "touchmove"]] : []),
    ];
  }

  #arm() {
    for (const [target, type] of this.#movements()) this.#listen(target, type, this.#onMove);
  }

  #disarm() {
    for (const [target, type] of this.#movements()) {
      target.removeEventListener(type, this.#onMove, true);
    }
  }

  static #gapPx({ touches: [first, second = first] }) {
    return Math.hypot(first.screenX - second.screenX, first.screenY - second.screenY);
  }

  #onTouchStart = (event) => {
    if (!event.isTrusted) return;
    const [first] = event.touches;
    this.#forgetInput();
    this.#input = {
      touch: true,
      down: true,
      untilMs: performance.now() + GestureWatcher.TOUCH_LASTS_MS,
      gapPx: GestureWatcher.#gapPx(event),
      scale: visualViewport.scale,
      x: first.screenX,
      y: first.screenY,
    };
    this.#arm();
  };

  #onTouchEnd = (event) => {
    const input = this.#input;
    if (!event.isTrusted || !input?.down) return;
    if (event.touches.length > 0) {
      this.#onTouchStart(event); // the fingers that stay begin anew
      return;
    }
    const [{ screenX, screenY }] = event.changedTouches;
    if (Math.hypot(screenX - input.x, screenY - input.y) < GestureWatcher.TAP_SLOP_PX) {
      this.#forgetInput();
      return;
    }
    // Whatever moves from here on is a fling.
    this.#end();
    input.down = false;
    input.untilMs = performance.now() + GestureWatcher.TOUCH_LASTS_MS;
    this.#arm();
    this.#timer = setTimeout(() => this.#forgetInput(), GestureWatcher.FLING_STARTS_MS);
  };

  #onWheel = (event) => {
    if (!event.isTrusted) {
      this.#armWheel();
      return;
    }
    if (this.#input?.touch) this.#forgetInput();
    this.#input = {
      touch: false,
      down: false,
      untilMs: performance.now() + GestureWatcher.WHEEL_LASTS_MS,
    };
    if (this.moving) return;
    this.#arm();
    this.#armWheel();
  };

  #onBlur = (event) => {
    // The finger's release may go to another window.
    if (event.target === window) this.#forgetInput();
  };

  #onMove = (event) => {
    if (!event.isTrusted) return;
    if (performance.now() > this.#input.untilMs) {
      this.#forgetInput();
      return;
    }
    const before = this.#sample;
    if (event.touches) this.#input.gapPx = GestureWatcher.#gapPx(event) || this.#input.gapPx;
    const now = this.#look(event.touches ? null : event.target);
    // One frame can fire several events, and a speed needs two frames.
    if (before?.ms === now.ms) return;
    this.#sample = now;
    const [kind, distancePx] = before?.scroller === now.scroller ? this.#classify(before, now) : [];
    if (distancePx) {
      this.#disarm();
      const speed = Math.round((1000 * distancePx) / (now.ms - before.ms));
      this.#advance(kind, Math.min(speed, GestureWatcher.FASTEST_PX_S));
    } else if (this.#sent && now.ms - this.#sent.ms >= GestureWatcher.HEARTBEAT_MS) {
      this.#send(this.#sent.kind, "update", this.#sent.speed);
    }
    const leftMs = (this.#sent ?? now).ms + GestureWatcher.HEARTBEAT_MS - now.ms;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onTimer, Math.min(GestureWatcher.SAMPLE_MS, leftMs));
  };

  #classify(before, now) {
    const { touch, down, scale } = this.#input;
    if (now.gapPx && now.scale !== scale) return ["pinch", Math.abs(now.gapPx - before.gapPx)];
    const zoom = Math.abs(Math.log(now.scale / before.scale));
    if (!touch && zoom) return ["pinch", zoom * GestureWatcher.TOUCHPAD_GAP_PX];
    const distancePx = Math.hypot(now.x - before.x, now.y - before.y) * now.scale;
    return [touch && !down ? "fling" : "scroll", distancePx];
  }

  #look(target) {
    const { pageLeft, pageTop, scale } = visualViewport;
    const scroller = target instanceof Element ? target : null;
    const [x, y] = scroller ? [scroller.scrollLeft, scroller.scrollTop] : [pageLeft, pageTop];
    // The frame's own time: when the event is handled depends on how busy the page is.
    const ms = document.timeline.currentTime;
    return { ms, scroller, x, y, scale, pageTop, gapPx: this.#input.gapPx };
  }

  #onTimer = () => {
    if (this.#input.untilMs - performance.now() < GestureWatcher.WHEEL_LASTS_MS / 2) {
      this.#armWheel();
    }
    this.#arm();
    this.#timer = setTimeout(this.#onStill, GestureWatcher.STILL_MS);
  };

  #onStill = () => {
    // A busy main thread runs timers ahead of the frame that would show the page still moving.
    const sample = this.#sample;
    requestAnimationFrame(() => {
      if (this.#sample !== sample) return;
      if (this.#input.touch && !this.#input.down) this.#forgetInput();
      else this.#end();
    });
  };

  #advance(kind, speed) {
    if (this.#sent && this.#sent.kind !== kind) this.#send(this.#sent.kind, "end", 0);
    const sent = this.#sent;
    if (!sent) this.#send(kind, "begin", speed);
    else if (
      speed > sent.speed * GestureWatcher.RISE ||
      this.#sample.ms - sent.ms >= GestureWatcher.HEARTBEAT_MS
    ) {
      this.#send(kind, "update", speed);
    }
  }

  #send(kind, phase, speed) {
    const { ms, pageTop } = this.#sample;
    this.#sent = phase === "end" ? null : { kind, speed, ms };
    const scroll_y = Math.max(0, Math.round(pageTop));
    this.#report({ kind, phase, speed, scroll_y, touch: this.#input.touch });
  }

  #end() {
    clearTimeout(this.#timer);
    if (this.#sent) this.#send(this.#sent.kind, "end", 0);
    this.#sample = null;
    this.#armWheel();
  }

  #forgetInput() {
    this.#end();
    this.#disarm();
    this.#input = null;
  }
}
