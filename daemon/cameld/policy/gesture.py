"""One gesture in progress: its speed, and the event rate and level that it needs.

Two things are steered. The event rate is the user's predicted target plus a margin, raised for a
while after lost frames so that the average holds. The performance level is the cheapest whose
predicted capacity covers that rate with some headroom.

Frame reports close the loop, in two ways. The CPU time that the frames took scales the predicted
capacities up or down, before any frame is lost (`cameld.predict.work`). And a serious miss lowers
the trust in this page's predictions, which scales every capacity down and so raises the level.
Trust returns slowly while frames keep up.

The rate and the level rise at once, because a user sees a late frame. They come down only after a
dwell, and the level only if the saving pays for the writes and for moving the browser.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence

from cameld.policy import feedback
from cameld.policy.client import ClientState, PageState
from cameld.policy.energy import Usage
from cameld.policy.events import Conditions, Decide, Observed, RateRange, RawContext
from cameld.policy.predictions import STEPS_PX_S, LevelTable, cheapest, view_at
from cameld.policy.probing import Probe
from cameld.policy.targets import BREAK_EVEN
from cameld.policy.tuning import Tuning
from cameld.predict.work import measured_capacity, revised_scale
from cameld.protocol.messages import Decision, Frames, Gesture

_SPEED_WINDOW_S = 0.05
_SAME_SPEED = 0.08  # a change below this share moves the target by under a frame a second
_STALE_S = 0.25  # but the page moves on, so the view is looked at again after this long
_DWELL_S = 0.25  # the clocks come down no sooner than this after their last change
_RATE_DWELL_S = 0.08  # the event rate costs nothing to change, so it can follow a slowing fling
_RATE_STEP = 0.95  # but it does not come down by less than this
_START_S = 0.2
_LEAST_WEIGHED_S = 0.2
_MOST_OF = 0.7
_UNWEIGHED_DECAY = 0.85
_PINCH_SPARE = 1.3  # a pinch paints the page afresh at each new scale, so its frames are less even
_SATURATED = 0.6  # of the frames asked for
_UNREPORTED_CAUTION = 2  # times the headroom
_MOVE_MJ = 0.3  # assumed: refilling the caches of a renderer that changes cluster
_WRITE_MJ = 0.05  # assumed: writing the limits


class ActiveGesture:
    def __init__(
        self,
        client: ClientState,
        state: PageState,
        level_table: LevelTable,
        probe: Probe | None,
        first: Gesture,
        now_s: float,
    ) -> None:
        self.state = state
        self.kind = first.kind
        self.seq = first.seq
        self.heard_s = self.ended_s = now_s
        self.rate_hz = 0.0
        self.level: int | None = None  # None: the hardware is not ours to limit
        self.reason = ""
        self.uncertain_sample: RawContext | None = None
        hello = client.hello
        self.usage = Usage(level_table.power, first.kind, hello.refresh_hz, hello.paces_frames)
        self._client = client
        self._level_table = level_table
        self._probe = probe
        self._weighed_s = now_s
        self._unbooked_s = (first.lasted_ms or 0) / 1000  # paced by the client before we heard
        self._began_s = now_s - self._unbooked_s
        self._reports = self._misses = 0
        self._samples: deque[tuple[float, float]] = deque(maxlen=64)
        self._speed_px_s = 0.0
        self._direction = 1
        self._view = (0, 0)
        self._peak = (0.0, self._view, client.hello.refresh_hz)
        self._rate_since_s = self._level_since_s = self._metered_s = self._followed_s = now_s
        self._least_level = 0
        self._target_hz = 0.0  # the event rate, less any catching up
        self._dwells = False  # a target that stood in for a new view's is replaced at once
        self._spare = 1.0  # capacity that is asked for, for each frame that is wanted
        self._debt = feedback.Debt()
        self._due = feedback.Due(now_s)

    def follow(self, gesture: Gesture, now_s: float) -> bool:
        """False if the gesture goes on as it was, so that the last decision stands."""
        self.seq, self.heard_s = gesture.seq, now_s
        self.usage.count_message(woke=True)
        samples = self._samples
        samples.append((now_s, gesture.speed))
        state, direction = self.state, self._direction
        if gesture.scroll_y is not None and gesture.scroll_y != state.scroll_y:
            self._direction = 1 if gesture.scroll_y > state.scroll_y else -1
            state.scroll_y = gesture.scroll_y
        same = abs(gesture.speed - self._speed_px_s) < self._speed_px_s * _SAME_SPEED
        if same and direction == self._direction and now_s - self._followed_s < _STALE_S:
            return False
        self._followed_s = now_s
        while now_s - samples[0][0] > _SPEED_WINDOW_S:
            samples.popleft()
        speed_px_s = sum([speed for _, speed in samples]) / len(samples)
        self._count_due(min(self._speed_px_s, speed_px_s) or speed_px_s, now_s)
        self._speed_px_s = speed_px_s
        self._view = view_at(
            state.predictions.page, state.scroll_y, self._speed_px_s, self._direction
        )
        return True

    def steer(self, conditions: Conditions, tuning: Tuning, now_s: float) -> None:
        self._meter(now_s)
        hello = self._client.hello
        if not conditions.enabled:
            self._set_rate(hello.refresh_hz, now_s)
            self.level, self.reason = None, "cameld is standing by"
            return
        if hello.can_drop_events:
            self._steer_rate(tuning.margin, now_s)
        else:
            self._set_rate(hello.refresh_hz, now_s)
            self.reason = "nothing can drop events"
        if self._unbooked_s:
            self.usage.add(self._unbooked_s, None, self._asked_fps(), self._full_fps())
            self._unbooked_s = 0.0
        if self._speed_px_s >= self._peak[0]:
            self._peak = self._speed_px_s, self._view, self.rate_hz
        if not self._level_table.levels:
            self.reason += "; no clocks to set"
        elif hello.reports_frames or conditions.profiled:
            # With no reports a miss goes unseen, so more must be kept in hand.
            caution = 1 if hello.reports_frames else _UNREPORTED_CAUTION
            unevenness = _PINCH_SPARE if self.kind == "pinch" else 1
            self._spare = (1 + tuning.headroom * caution) * unevenness
            self._steer_level(self._wanted(self._asked_fps()) * self._spare, now_s)
        else:
            self.level = None
            self.reason += "; clocks left alone, as their effect cannot be checked"

    def weigh(self, frames: Frames, cpu_s: float, now_s: float) -> None:
        """Fit the predictions to the CPU time that these frames took."""
        window_s, state = frames.ms / 1000, self.state
        since_s, self._weighed_s = self._weighed_s, now_s
        # The frames and the CPU time must be of about the same stretch of time.
        alike = window_s >= max(_MOST_OF * (now_s - since_s), _LEAST_WEIGHED_S)
        if self.level is None or not (alike and frames.fps):
            return
        level = self._level_table.levels[self.level]
        if not (self.paced and any(level.setting.min_khz)):
            state.work_scale **= _UNWEIGHED_DECAY  # the clock is unknown, and so is the work
        elif now_s - self._level_since_s >= _MOST_OF * window_s:
            cores = len(self._level_table.board.clusters[0].cpus)
            measured_fps = measured_capacity(self.kind, cpu_s / window_s, frames.fps, cores)
            predicted_fps = self._capacities()[self.level]
            state.work_scale = revised_scale(state.work_scale, measured_fps / predicted_fps)

    def report(self, client: int, frames: Frames, now_s: float) -> Observed | None:
        """Learn from presented frames. Returns a sample if one setting covered the window."""
        self.heard_s = now_s
        self.usage.count_message(woke=False)
        self._count_due(self._speed_px_s, now_s)
        due_fps = self._due.take_fps()
        asked_fps = frames.asked_fps or due_fps
        window_s = frames.ms / 1000
        wanted_fps = frames.asked_fps or self._wanted(due_fps)
        self._debt.add(wanted_fps, frames.fps, window_s)
        if self._client.hello.paces_frames:  # and so cannot be told to catch up
            self._client.cushion.count((asked_fps - frames.fps) * window_s, window_s)
        if self.level is None:
            return None
        limited = feedback.missed(asked_fps, frames.fps, window_s)
        # A page that is loading, or that has not been drawn this far, starts slowly at any clock.
        passing = limited and now_s - window_s < self._began_s + _START_S
        self._reports += not passing
        self._misses += limited and not passing
        trust = self.state.trust[self.kind]
        if self._debt.blames_clocks(wanted_fps, frames.fps, window_s):
            # One small miss is usually a slow frame. Anything more shows the level's real capacity.
            saturated = self._least_level or frames.fps < wanted_fps * _SATURATED
            capacity = self._capacities()[self.level] * self.state.work_scale
            expected_fps = capacity if saturated else wanted_fps / trust.share
            trust.fall(frames.fps / expected_fps)
            self._least_level = self._next_level(self.level)
        else:
            trust.ease(window_s)
            self._least_level = 0
        steady_s = now_s - max(self._rate_since_s, self._level_since_s)
        rested = frames.asked_fps is None and asked_fps < 0.99 * self._asked_fps()
        if steady_s < 0.9 * window_s or rested or passing:
            return None
        predicted = self.state.predictions.capacities(self.kind, self._speed_px_s)
        return Observed(
            client,
            self.kind,
            self.state.predictions.page.features,
            (
                math.log1p(self._speed_px_s),
                *self._level_table.config_inputs[self.level][1:],
            ),
            asked_fps,
            frames.fps,
            frames.ms,
            limited,
            bool(self._probe) and not limited and predicted[self.level] < asked_fps,
        )

    def finish(self, now_s: float) -> None:
        self.ended_s = now_s
        self._meter(now_s)
        self.usage.count_message(woke=True)
        if self._probe and self._misses:
            self._probe.failed()
        elif self._probe and self._reports:
            self._probe.succeeded()

    @property
    def paced(self) -> bool:
        """Whether the target leaves out enough frames to pay for a floor."""
        return 0 < self._target_hz <= self._client.hello.refresh_hz * BREAK_EVEN

    @property
    def due_fps(self) -> float:
        """Browsers draw no frame for less than a pixel, so a slow finger is due fewer frames."""
        _, speed_px_s = self._samples[-1]
        return min(self._asked_fps(), speed_px_s)

    def decision(self) -> Decision:
        hello = self._client.hello
        dropping = hello.can_drop_events and self.rate_hz < hello.refresh_hz
        erf = max(hello.input_hz / self.rate_hz, 1.0) if dropping else 1.0
        return Decision(self.seq, erf, self.rate_hz)

    def decide(self, client: int) -> Decide:
        suited = self._suited() if self._client.hello.paces_frames else None
        return Decide(client, self.decision(), self.reason, suited)

    def fastest(self) -> tuple[RawContext, float]:
        """The gesture at its fastest, which is what a user judges, and its frame rate there."""
        speed_px_s, view, rate_hz = self._peak
        return self.state.predictions.raw_context(self.kind, view, speed_px_s), rate_hz

    def _suited(self) -> RateRange:
        least_fps, most_fps = 0.0, self._client.hello.refresh_hz
        if self.level is not None:
            capacities, usable = self._capacities(), self._share() / self._spare
            if self.level > self._least_level:
                least_fps = capacities[self.level - 1] * usable
            if self.level < self._level_table.top:
                most_fps = capacities[self.level] * usable
            # The floor comes and goes with pacing, so the client must also say when that changes.
            break_even_fps = self._client.hello.refresh_hz * BREAK_EVEN
            if self.paced:
                most_fps = min(most_fps, break_even_fps)
            else:
                least_fps = max(least_fps, break_even_fps)
        return RateRange(least_fps, most_fps)

    def _meter(self, now_s: float) -> None:
        """Book the time since the last call to the rate and the level that held in it."""
        if now_s > self._metered_s:
            level, table = self.level, self._level_table
            setting = None if level is None else table.setting(level, self.paced)
            self.usage.add(now_s - self._metered_s, setting, self._asked_fps(), self._full_fps())
            self._metered_s = now_s

    def _count_due(self, speed_px_s: float, now_s: float) -> None:
        """Browsers draw no frame for less than a pixel, so a resting finger misses nothing."""
        self._due.add(min(self._asked_fps(), speed_px_s), now_s)

    def _steer_rate(self, margin: float, now_s: float) -> None:
        client = self._client
        least_fps, uncertain = self.state.predictions.target(
            self.kind, self._view, self._speed_px_s
        )
        if uncertain and self.uncertain_sample is None:
            self.uncertain_sample = self.state.predictions.raw_context(
                self.kind, self._view, self._speed_px_s
            )
        rule, extra_hz = client.rule(self.kind, margin), 0.0
        if client.hello.paces_frames:
            steps = self.state.predictions.target_steps(self.kind, rule)
            self._target_hz = steps[bisect_left(STEPS_PX_S, self._speed_px_s, hi=len(steps) - 1)]
        else:
            wanted_hz = rule.fps(least_fps)
            settled = now_s - self._rate_since_s >= _RATE_DWELL_S or not self._dwells
            self._dwells = not self.state.predictions.missing
            falls = settled and wanted_hz < self._target_hz * _RATE_STEP
            if wanted_hz > self._target_hz or falls or rule.chosen_fps is not None:
                self._target_hz = wanted_hz
            extra_hz = self._debt.extra_hz * rule.may_catch_up
        self._set_rate(min(self._target_hz + extra_hz, rule.refresh_hz), now_s)
        if rule.chosen_fps is not None:
            self.reason = "the user's own choice"
        else:
            self.reason = "an uncertain target" if uncertain else "the predicted target"

    def _set_rate(self, rate_hz: float, now_s: float) -> None:
        if rate_hz != self.rate_hz:
            self.rate_hz, self._rate_since_s = rate_hz, now_s

    def _steer_level(self, needed_fps: float, now_s: float) -> None:
        level = max(cheapest(self._capacities(), needed_fps / self._share()), self._least_level)
        if self.state.trust[self.kind].share < 1 or self._least_level:
            self.reason += "; clocks raised after missed frames"
        if (
            self.level is None
            or level > self.level
            or self._worth_descending(self.level, level, now_s)
        ):
            self.level, self._level_since_s = level, now_s

    def _next_level(self, level: int) -> int:
        """Without their floors or caps, neighbouring bands can come to the same setting."""
        table, paced = self._level_table, self.paced
        same = table.setting(level, paced)
        higher = range(level + 1, table.top)
        return next((each for each in higher if table.setting(each, paced) != same), table.top)

    def _worth_descending(self, old: int, new: int, now_s: float) -> bool:
        if new == old or now_s - self._level_since_s < _DWELL_S:
            return False
        table = self._level_table
        was, will = (table.setting(level, self.paced).renderer_cluster for level in (old, new))
        saved_mj = (table.levels[old].power_mw() - table.levels[new].power_mw()) * _DWELL_S
        return saved_mj > _WRITE_MJ + (was != will) * _MOVE_MJ

    def _share(self) -> float:
        """Of the predicted capacities, going by this page's CPU time and its missed frames."""
        return self.state.work_scale * self.state.trust[self.kind].share

    def _capacities(self) -> Sequence[float]:
        return self.state.predictions.capacities(self.kind, self._speed_px_s, self._probe)

    def _full_fps(self) -> float:
        hello = self._client.hello
        # A fling animates by itself; a finger brings at most one frame per input event.
        return hello.refresh_hz if self.kind == "fling" else min(hello.refresh_hz, hello.input_hz)

    def _wanted(self, asked_fps: float) -> float:
        """Without the events that only make up for lost frames. Headroom is there for those."""
        return min(asked_fps, self._target_hz or asked_fps)

    def _asked_fps(self) -> float:
        return min(self.rate_hz, self._full_fps())
