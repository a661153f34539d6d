"""A station's open frames: it joins views, and sees that each is decided once and in time."""

import math
from collections import OrderedDict, deque
from collections.abc import Callable, Container, Sequence
from itertools import islice, takewhile
from statistics import median_low

from linelens.inspection.jobs import Payload, missing_views_report
from linelens.inspection.plans import Plan
from linelens.inspection.steps import ONLY_VIEW
from linelens.inspection.verdicts import WrittenAnswer
from linelens.plugin.inspector import Report, error_report
from linelens.stations.delivery import MAX_OPEN_BYTES
from linelens.stations.frames import AcceptedFrame, answer_all
from linelens_contracts import FrameHeader

MAX_OPEN_FRAMES = 4096
MAX_VIEWS = 64
_MAX_BATCH, _MAX_BATCH_BYTES = 64, 8 * 1024 * 1024

_DEPTH, _DEPTH_ALONE, _ENOUGH_BATCHES = 6, 24, 20

Decide = Callable[[AcceptedFrame, Sequence[WrittenAnswer]], None]


class FrameQueue:
    def __init__(
        self, plan: Plan, decide: Decide, on_whole: Callable[[AcceptedFrame], None] = lambda _: None
    ) -> None:
        self.name = plan.station
        self.plan = plan
        self.on_busy: Callable[[FrameQueue], None] = lambda _: None
        """Hears when it stops being idle."""
        self.screen: Callable[[AcceptedFrame], Report | None] = lambda _: None
        """Why a frame that has all its views must not be inspected."""
        self.replan: Callable[[AcceptedFrame, str], Plan | Report] = lambda frame, _: frame.plan
        """The plan of the recipe that a code in the frame chose, or why there is none."""
        self.on_decided: Decide = lambda *_: None
        self._decide = decide
        self._on_whole = on_whole
        self._open: OrderedDict[int, AcceptedFrame] = OrderedDict()
        self._joining: dict[str, AcceptedFrame] = {}
        self._triggered: set[int] = set()
        self._waiting: OrderedDict[int, AcceptedFrame] = OrderedDict()
        self._drained_at = self._last_due = 0.0
        self._open_bytes = 0
        self._joined: OrderedDict[str, AcceptedFrame] = OrderedDict()
        self._recent_costs: deque[float] = deque(maxlen=5)
        self._recent_work: deque[float] = deque(maxlen=5)
        """The worker's own part. Waits for the disk call for larger batches, not smaller."""
        self._past_work: deque[float] = deque(maxlen=200)
        self._past_plan = plan

    @property
    def idle(self) -> bool:
        return not self._open

    @property
    def open_frames(self) -> list[AcceptedFrame]:
        return list(self._open.values())

    @property
    def next_due(self) -> float | None:
        return next(iter(self._open.values())).due_tick if self._open else None

    @property
    def waiting_since(self) -> float:
        """When it last had no frame that waited for a worker."""
        return self._drained_at if self._waiting else math.inf

    @property
    def keeping_up(self) -> bool:
        """Whether a frame that came now would be inspected with time to spare."""
        waiting = len(self._waiting)
        cost = self._cost or self.plan.deadline_s
        return waiting < 16 and waiting * cost < self.plan.deadline_s / 4

    @property
    def _cost(self) -> float | None:
        """Seconds a frame. A median, so that one slow frame does not get others shed."""
        return median_low(self._recent_costs) if len(self._recent_costs) >= 3 else None

    def depth(self, alone: bool) -> int:
        """How many frames may wait for each worker, if all are as slow as the slowest of late.

        A long queue makes for large batches, but would wait through many turns of other stations.
        """
        if self._past_plan is not self.plan or len(self._past_work) < _ENOUGH_BATCHES:
            return 1
        depths = (_DEPTH_ALONE, _DEPTH) if alone else (_DEPTH,)
        slowest = max(self._past_work)
        return next((each for each in depths if each * slowest < self.plan.deadline_s / 4), 1)

    def joined_by(self, header: FrameHeader, now: float) -> AcceptedFrame | None:
        """The open frame that this message is a further view of."""
        frame = self._joining.get(header.id)
        if frame is None or (header.view or ONLY_VIEW) in frame.views or now >= frame.due_tick:
            return None
        return frame if _agree(frame, header) else None

    def admit(
        self, header: FrameHeader, payload: Payload, now: float, plan: Plan | None = None
    ) -> AcceptedFrame:
        """The frame that this message opens or joins. It may be decided already."""
        frame = self._joining.get(header.id)
        if frame and not self.joined_by(header, now):
            self._give_up(frame)  # Another board under the same id: never mix the two.
            frame = None
        if frame is None:
            frame = self._joining[header.id] = self._open_frame(header, now, plan or self.plan)
        view = header.view if header.view and frame.plan.views != {ONLY_VIEW} else ONLY_VIEW
        if self._add(frame, view, payload):
            del self._joining[header.id]
            if header.view:
                self._joined.pop(header.id, None)
                self._joined[header.id] = frame
        return frame

    def trigger(self, header: FrameHeader, now: float) -> AcceptedFrame:
        """Open a frame whose views cameras are about to take. It may be decided already."""
        frame = self._open_frame(header, now, self.plan)
        self._triggered.add(frame.key)
        self._has_room_for(frame)
        return frame

    def supply(self, key: int, view: str, payload: Payload) -> None:
        """A camera's picture for a triggered frame, which may have been given up meanwhile."""
        if key in self._triggered and self._add(self._open[key], view, payload):
            self._triggered.remove(key)

    def miss(self, key: int, report: Report) -> None:
        """A camera will give no picture for this triggered frame."""
        if key in self._triggered:
            self.fail(self._open[key], report)

    def fail_triggered(self, view: str, report: Report) -> None:
        """No picture of `view` will come for the frames that wait for one."""
        for frame in [self._open[key] for key in sorted(self._triggered)]:
            if view in frame.plan.views - frame.views.keys() or frame.plan.views == {ONLY_VIEW}:
                self.fail(frame, report)

    def completed_without(self, header: FrameHeader, now: float) -> AcceptedFrame | None:
        """The frame that this view belongs to, if that was complete before the view came."""
        frame = self._joined.get(header.id)
        if frame is None or now >= frame.due_tick:
            return None
        if header.view in (frame.header.view, *frame.plan.views):
            return None
        return frame if _agree(frame, header) else None

    def refuse(
        self, header: FrameHeader, report: Report, now: float, plan: Plan | None = None
    ) -> AcceptedFrame:
        """Answer a message that cannot be inspected, without queueing it."""
        frame = AcceptedFrame(header, plan or self.plan, now)
        self._decide(frame, answer_all(frame.plan.inspections, header, report))
        return frame

    def take_batch(
        self, loaded: Container[int], workers: int, turn_s: float, now: float
    ) -> list[AcceptedFrame]:
        """Waiting frames of one loaded plan: a worker's share, and what fits `turn_s`."""
        if not self._waiting:
            return []
        if cost := len(self._waiting) > 1 and self._cost:
            self._shed(now + 1.25 * cost + min(self.plan.deadline_s / 10, 0.02))
        if (first := next(iter(self._waiting.values()))).plan.id not in loaded:
            return []
        size = 1
        if cost and not first.alone:
            fitting = int(min((first.due_tick - now) / 2, turn_s) / median_low(self._recent_work))
            fitting = min(fitting, _MAX_BATCH_BYTES * len(self._open) // (self._open_bytes + 1))
            size = max(1, min(fitting, _MAX_BATCH, -(-len(self._waiting) // workers)))
        batch, plan = [first], first.plan
        for frame in islice(self._waiting.values(), 1, size):
            if frame.plan is not plan or frame.alone:
                break
            batch.append(frame)
        for frame in batch:
            del self._waiting[frame.key]
            frame.started_tick = now
        return batch

    def answer(
        self,
        batch: Sequence[AcceptedFrame],
        answers: Sequence[Sequence[WrittenAnswer]],
        now: float,
        took_s: float = 0,
    ) -> None:
        away_s = now - (batch[0].started_tick or now)
        self._recent_costs.append(away_s / len(batch))
        self._recent_work.append((took_s or away_s) / len(batch))
        if batch[0].plan is not self._past_plan:
            self._past_plan = batch[0].plan
            self._past_work.clear()
        self._past_work.append(self._recent_work[-1])
        for frame, its_answers in zip(batch, answers, strict=True):
            if now >= frame.due_tick:
                self._give_up(frame)
            elif (recipe := its_answers[0].recipe) and frame.key in self._open:
                self._start_over(frame, self.replan(frame, recipe))
            else:
                self._close(frame, its_answers)

    def lose(self, batch: Sequence[AcceptedFrame], cause: str) -> None:
        """The worker that had `batch` is gone. Each of several frames is tried again, alone."""
        if len(batch) == 1:
            self.fail(batch[0], error_report("crashed", f"the worker ended: {cause}"))
            return
        for frame in reversed(batch):
            if frame.key in self._open:
                frame.alone, frame.started_tick = True, None
                self._waiting[frame.key] = frame
                self._waiting.move_to_end(frame.key, last=False)

    def expire(self, now: float) -> None:
        while self._joined and next(iter(self._joined.values())).due_tick <= now:
            self._joined.popitem(last=False)
        while self._open and (oldest := next(iter(self._open.values()))).due_tick <= now:
            self._give_up(oldest)

    def stop_joining(self) -> None:
        for frame in list(self._joining.values()):
            self._give_up(frame)

    def fail(self, frame: AcceptedFrame, report: Report) -> None:
        self._close(frame, answer_all(frame.plan.inspections, frame.header, report))

    def _start_over(self, frame: AcceptedFrame, plan: Plan | Report) -> None:
        """It keeps its deadline, and its place among the waiting."""
        if isinstance(plan, Report):
            self.fail(frame, plan)
            return
        frame.plan, frame.started_tick = plan, None
        earlier = list(takewhile(lambda key: key < frame.key, self._waiting))
        self._waiting[frame.key] = frame
        for key in (frame.key, *reversed(earlier)):
            self._waiting.move_to_end(key, last=False)

    def _open_frame(self, header: FrameHeader, now: float, plan: Plan) -> AcceptedFrame:
        frame = AcceptedFrame(header, plan, now)
        if not self._open:
            self._last_due = 0
            self.on_busy(self)
        self._open[frame.key] = frame
        if frame.due_tick >= self._last_due:
            self._last_due = frame.due_tick
        else:  # The deadline has been shortened.
            self._open = OrderedDict(sorted(self._open.items(), key=lambda it: it[1].due_tick))
            self._last_due = next(reversed(self._open.values())).due_tick
        return frame

    def _add(self, frame: AcceptedFrame, view: str, payload: Payload) -> bool:
        """Whether that made the frame whole, so that it now waits for a worker."""
        frame.views[view] = payload
        self._open_bytes += len(payload.data)
        if not (self._has_room_for(frame) and frame.plan.views <= frame.views.keys()):
            return False
        if refusal := self.screen(frame):
            self.fail(frame, refusal)
            return False
        if not self._waiting:
            self._drained_at = frame.accepted_tick
        self._waiting[frame.key] = frame
        self._on_whole(frame)
        return True

    def _has_room_for(self, frame: AcceptedFrame) -> bool:
        if len(self._open) > MAX_OPEN_FRAMES or self._open_bytes > MAX_OPEN_BYTES:
            self.fail(frame, error_report("overrun", "the station's queue is full"))
        elif (views := len(frame.views)) > MAX_VIEWS and views > len(frame.plan.views):
            most = max(MAX_VIEWS, len(frame.plan.views))
            self.fail(frame, error_report("overrun", f"the frame has more than {most} views"))
        return frame.key in self._open

    def _shed(self, earliest_finish: float) -> None:
        """Skip frames that would be late, for later ones that need not be. The last is tried."""
        while len(self._waiting) > 1:
            oldest = next(iter(self._waiting.values()))
            if oldest.due_tick > earliest_finish:
                return
            self._give_up(oldest)

    def _give_up(self, frame: AcceptedFrame) -> None:
        limit = f"the deadline of {frame.plan.deadline_s * 1000:g} ms"
        started, half_s = frame.started_tick, frame.plan.deadline_s / 2
        if self._joining.get(frame.header.id) is frame:
            report = missing_views_report(sorted(frame.plan.views - frame.views.keys()))
        elif frame.key in self._triggered:
            report = error_report("no-picture", f"a camera gave no picture within {limit}")
        elif started is not None and (frame.alone or started - frame.accepted_tick < half_s):
            report = error_report("timeout", f"the inspection did not end within {limit}")
        else:
            report = error_report("overrun", f"no worker was free in time for {limit}")
        self.fail(frame, report)

    def _close(self, frame: AcceptedFrame, answers: Sequence[WrittenAnswer]) -> None:
        """The one way out for an open frame, so that none is decided twice."""
        if self._open.pop(frame.key, None) is None:
            return
        if frame.started_tick is None:
            self._waiting.pop(frame.key, None)
            self._triggered.discard(frame.key)
            if self._joining.get(frame.header.id) is frame:
                del self._joining[frame.header.id]
        for payload in frame.views.values():
            self._open_bytes -= len(payload.data)
        self._decide(frame, answers)
        frame.views = {}
        self.on_decided(frame, answers)


def _agree(frame: AcceptedFrame, header: FrameHeader) -> bool:
    keys = ("serial", "expect", "attempt", "site", "challenge", "skip", "serials")
    same = all(getattr(frame.header, key) == getattr(header, key) for key in keys)
    return same and header.recipe in (None, "", frame.plan.recipe)
