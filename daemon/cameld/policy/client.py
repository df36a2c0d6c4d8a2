"""What the controller remembers about one browser between its gestures."""

from dataclasses import dataclass, field

from cameld.policy.events import TargetTable
from cameld.policy.feedback import Cushion, Trust
from cameld.policy.predictions import PredictionCache
from cameld.policy.targets import TargetRule
from cameld.predict.models import Models
from cameld.protocol.messages import KINDS, Hello, Kind, Page

# Past either limit the page used longest ago is forgotten, and its client is asked for it again.
MAX_PAGES = 256
MAX_FEATURE_VALUES = 100_000


@dataclass(slots=True)
class PageState:
    """One open page."""

    predictions: PredictionCache
    trust: dict[Kind, Trust] = field(default_factory=lambda: {kind: Trust() for kind in KINDS})
    work_scale: float = 1.0  # capacity as measured by CPU time, over that which is predicted
    scroll_y: float = 0.0


@dataclass(slots=True)
class ClientState:
    hello: Hello
    models: Models
    pages: dict[int, PageState] = field(default_factory=dict)  # least recently used first
    chosen_fps: float | None = None
    boost: float = 1.0  # raised by complaints, until the models have learned from them
    cushion: Cushion = field(default_factory=Cushion)
    table: TargetTable | None = None  # the last that it was sent
    _values: int = 0

    def rule(self, kind: Kind, margin: float) -> TargetRule:
        calibrated = self.models.qoe[kind].calibrated
        margin += self.cushion.margin * calibrated  # anybody else's rate would jump a whole step
        return TargetRule(self.hello.refresh_hz, margin, self.boost, calibrated, self.chosen_fps)

    def remember(self, predictions: PredictionCache) -> None:
        """A page that is sent again keeps what was learned about it."""
        if state := self.recall(predictions.page.page):
            self._values -= page_size(state.predictions.page)
            state.predictions = predictions
        else:
            # Much of the scale is about the board and the browser, so a new page starts from it.
            scale = next((each.work_scale for each in reversed(self.pages.values())), 1.0)
            self.pages[predictions.page.page] = PageState(predictions, work_scale=scale)
        self._values += page_size(predictions.page)
        while len(self.pages) > MAX_PAGES or (
            self._values > MAX_FEATURE_VALUES and len(self.pages) > 1
        ):
            self._values -= page_size(self.pages.pop(next(iter(self.pages))).predictions.page)

    def recall(self, page: int) -> PageState | None:
        if state := self.pages.pop(page, None):
            self.pages[page] = state
        return state


def page_size(page: Page) -> int:
    return len(page.features) + len(page.viewports) + sum(map(len, page.viewports))
