"""Finds where a finger moves a page, and tells how far it went."""

from cameld.chromium.tab import Tab
from cameld.chromium.touch import Point

# First stops whatever passes under the finger from taking the gesture for itself.
# Tries a few spots, and takes the one over whatever has the most room to scroll. A page that was
# saved under a dialog is often locked, and is unlocked. One that fits the screen is lengthened.
_FIND = """((minRoom) => {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`@layer { * { touch-action: auto !important }
    iframe, embed, object, select, textarea, input { pointer-events: none !important } }`);
  document.adoptedStyleSheets = [sheet];
  const root = document.scrollingElement ?? document.documentElement;
  const room = (element) => element.scrollHeight - element.clientHeight;
  const tops = [document.documentElement, document.body].filter(Boolean);
  const force = (element, name, value) => element.style?.setProperty(name, value, "important");
  const locked = () => tops.some((top) => /hidden|clip/.test(getComputedStyle(top).overflowY));
  const under = (point) => {
    let element = document.elementFromPoint(...point);
    for (; element && element !== root; element = element.parentElement) {
      if (/auto|scroll/.test(getComputedStyle(element).overflowY) && room(element) > 0) {
        element.scrollTo({top: 1, behavior: "instant"});
        if (element.scrollTop) return element;
      }
    }
    return locked() ? null : root;
  };
  const best = () => [0.5, 0.7, 0.3, 0.97]
    .flatMap((y) => [0.5, 0.25, 0.75, 0.02].map((x) => [x * innerWidth, y * innerHeight]))
    .map((point) => ({point, element: under(point)}))
    .filter(({element}) => element)
    .reduce((a, b) => (a && room(a.element) >= room(b.element) ? a : b), null);
  let found = best();
  if (!found || room(found.element) < minRoom) {
    for (const top of tops) {
      force(top, "overflow", "visible");
      force(top, "height", "auto");
      if (getComputedStyle(top).position === "fixed") force(top, "position", "static");
    }
    force(tops[0], "min-height", `${innerHeight + Math.max(minRoom, innerHeight / 2)}px`);
    found = best();
  }
  globalThis.scroller = found?.element ?? root;
  return [found?.point ?? [innerWidth / 2, innerHeight / 2], room(scroller)];
})"""


class Scroller:
    def __init__(self, tab: Tab, min_room_px: float = 240) -> None:
        self._tab = tab
        (x, y), room_px = tab.evaluate(f"{_FIND}({min_room_px})")
        self.point: Point = (x, y)
        self.room_px: float = room_px

    def position_px(self) -> float:
        return float(self._tab.evaluate("scroller.scrollTop"))

    def jump(self, position_px: float) -> None:
        self._tab.evaluate(f"scroller.scrollTo({{top: {position_px}, behavior: 'instant'}})")

    def zoom(self) -> float:
        return float(self._tab.evaluate("visualViewport.scale"))

    def reset_zoom(self) -> None:
        self._tab.call("Emulation.setPageScaleFactor", pageScaleFactor=1)
