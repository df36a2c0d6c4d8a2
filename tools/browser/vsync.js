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
  let busyMs = 0;
  while (times.length <= FRAMES) {
    const time = await new Promise((resolve) => requestAnimationFrame(resolve));
    if (disturbed()) return null;
    times.push(time);
    // The next task starts once the main thread has done its part of the frame.
    setTimeout(() => (busyMs += performance.now() - time));
  }
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  const median = gaps.toSorted((a, b) => a - b)[FRAMES / 2];
  // Firefox rounds times to 1 ms, so only the mean of the even gaps is exact enough.
  const even = gaps.filter((gap) => Math.abs(gap - median) < 0.25 * median);
  const evenMs = even.reduce((sum, gap) => sum + gap, 0);
  if (even.length < 0.75 * FRAMES || busyMs > 0.5 * median * FRAMES) return null;
  return Math.round((1000 * even.length) / evenMs);
}
