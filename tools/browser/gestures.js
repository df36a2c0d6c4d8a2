// Infers scrolls, flings and pinches from how the page moves after real input.
//
// No listener runs on every frame. Each one is passive and fires once, and a timer arms it again,
// so a gesture costs ten samples a second however fast the display is. Between gestures there is
// no timer.

"use strict";

class GestureWatcher {
  static SAMPLE_MS = 100;
  // Two missed samples end a gesture, so reports are never more than 500 ms apart.
  static STILL_MS = 190;
  static HEARTBEAT_MS = 290;
  // A rise is urgent, since the frame rate may be too low for it. A fall waits for the heartbeat.
  static RISE = 1.3;
  // Movement this long after the last input is a script's, not the user's.
  static TOUCH_LASTS_MS = 10_000;
  static WHEEL_LASTS_MS = 2_000;
  static TAP_SLOP_PX = 10;
  // A touchpad does not say how far apart the fingers are.
  static TOUCHPAD_SPAN_PX = 200;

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

  #onTouchStart = (event) => {
    if (!event.isTrusted) return;
    const [first, second = first] = event.touches;
    this.#end();
    this.#input = {
      touch: true,
      down: true,
      untilMs: performance.now() + GestureWatcher.TOUCH_LASTS_MS,
      spanPx: Math.hypot(first.screenX - second.screenX, first.screenY - second.screenY),
      scale: visualViewport.scale,
      x: first.screenX,
      y: first.screenY,
    };
    this.#arm();
  };

  #onTouchEnd = (event) => {
    const input = this.#input;
    if (!event.isTrusted || !input?.down || event.touches.length > 0) return;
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
    this.#timer = setTimeout(() => this.#forgetInput(), 5 * GestureWatcher.SAMPLE_MS);
  };

  #onWheel = (event) => {
    if (!event.isTrusted) {
      this.#armWheel();
      return;
    }
    if (this.#input?.touch) this.#end();
    this.#input = {
      touch: false,
      down: false,
      untilMs: performance.now() + GestureWatcher.WHEEL_LASTS_MS,
      spanPx: GestureWatcher.TOUCHPAD_SPAN_PX,
      scale: visualViewport.scale,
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
    const now = this.#look(event.target);
    // One frame can fire several events, and a speed needs two frames.
    if (before?.ms === now.ms) return;
    this.#sample = now;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onTimer, GestureWatcher.SAMPLE_MS);
    if (before?.scroller !== now.scroller) return;

    const { touch, down, spanPx, scale } = this.#input;
    const pinchPx = (Math.abs(now.scale - before.scale) / scale) * spanPx;
    const distancePx = pinchPx || Math.hypot(now.x - before.x, now.y - before.y) * now.scale;
    if (distancePx === 0) return;
    this.#disarm();
    const kind = pinchPx ? "pinch" : touch && !down ? "fling" : "scroll";
    this.#advance(kind, Math.round((1000 * distancePx) / (now.ms - before.ms)));
  };

  #look(target) {
    const { pageLeft, pageTop, scale } = visualViewport;
    const scroller = target instanceof Element ? target : null;
    const [x, y] = scroller ? [scroller.scrollLeft, scroller.scrollTop] : [pageLeft, pageTop];
    // The frame's own time: when the event is handled depends on how busy the page is.
    return { ms: document.timeline.currentTime, scroller, x, y, scale, pageTop };
  }

  #onTimer = () => {
    if (this.#input.untilMs - performance.now() < GestureWatcher.WHEEL_LASTS_MS / 2) {
      this.#armWheel();
    }
    this.#arm();
    this.#timer = setTimeout(this.#onStill, GestureWatcher.STILL_MS - GestureWatcher.SAMPLE_MS);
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
