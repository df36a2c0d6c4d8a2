// Measures the display's refresh rate, which no web API gives, from animation frames.

"use strict";

/**
 * Resolves to the rate in Hz, or to null if these frames prove nothing: they were uneven, the page
 * kept its main thread busy, or `disturbed()` became true. A gesture must count as a disturbance,
 * since cameld itself may then be holding the frame rate down.
 */
async function measureRefreshHz(disturbed) {
  const FRAMES = 24;
  const times = [];
  let spareMs = 0;
  while (times.length <= FRAMES) {
    times.push(await new Promise((resolve) => requestAnimationFrame(resolve)));
    if (disturbed()) return null;
    const frame = times.length;
    requestIdleCallback((idle) => {
      if (times.length === frame) spareMs += idle.timeRemaining();
    });
  }
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  const median = gaps.toSorted((a, b) => a - b)[FRAMES / 2];
  // Firefox rounds times to 1 ms, so only the mean of the even gaps is exact enough.
  const even = gaps.filter((gap) => Math.abs(gap - median) < 0.25 * median);
  const evenMs = even.reduce((sum, gap) => sum + gap, 0);
  if (even.length < 0.75 * FRAMES || spareMs < 0.25 * evenMs) return null;
  return Math.round((1000 * even.length) / evenMs);
}
