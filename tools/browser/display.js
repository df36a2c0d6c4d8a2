// Decides which measurements of the refresh rate to believe.

const SAME_WITHIN = 0.04;
const CONFIRMATIONS = 3;

const same = (a, b) => Math.abs(a - b) <= SAME_WITHIN * a;

/**
 * Nothing makes frames come faster than the display, but much makes them slower. So a higher rate
 * is believed at once, and a lower one only when it is measured several times running.
 */
export class Display {
  hz = 60;
  #lower = [];

  /** Takes a measurement, and says whether another is needed to settle the matter. */
  measured(hz) {
    if (hz > this.hz || same(this.hz, hz)) {
      if (!same(this.hz, hz)) this.hz = hz;
      this.#lower = [];
      return false;
    }
    this.#lower = [...this.#lower.filter((earlier) => same(earlier, hz)), hz];
    if (this.#lower.length < CONFIRMATIONS) return true;
    this.hz = hz;
    this.#lower = [];
    return false;
  }
}
