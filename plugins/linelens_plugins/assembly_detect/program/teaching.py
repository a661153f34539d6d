"""From photos of good boards to a proven program. It needs neither torch nor a download."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from linelens.sdk import Bundle, Example
from linelens.training.progress import say, track
from linelens_plugins.assembly_detect.program.judging import BoardJudge, Networks
from linelens_plugins.assembly_detect.program.learning import Learner
from linelens_plugins.assembly_detect.program.lettering import Letterer
from linelens_plugins.assembly_detect.program.locating import UPRIGHT_DEG, Board, BoardLocator
from linelens_plugins.assembly_detect.program.model import READER_FILE, REVIEWED, Program
from linelens_plugins.assembly_detect.program.proving import Prover
from linelens_plugins.assembly_detect.program.reference import LACKING
from linelens_plugins.assembly_detect.program.sealing import seal
from linelens_plugins.assembly_detect.program.starting import boards_in, start_program
from linelens_plugins.assembly_detect.program.survey import odd_parts
from linelens_plugins.assembly_detect.settings import AssemblySettings
from linelens_plugins.assembly_detect.training.options import TeachingOptions

_BOARDS_TO_CHECK_BY = 12
_RIGID = 0.5
"""A board is less like its reference than this only if its parts are seen from other sides."""
_WORTH_LEARNING = 0.7
"""The score from which a board adds something."""
_UNSEEN_ABSENCE = "its absence cannot be seen"


def teach(
    inspector: str,
    good: Sequence[Example],
    bare: Sequence[Example],
    out: Path,
    options: TeachingOptions,
) -> Bundle:
    program, locator, found = start_program(good, options)
    boards = {name: each.picture for name, each in found.items()}
    turns = (abs(each.sighting.turn_deg) for each in found.values())
    program.plan.upright = program.plan.fixed and max(turns, default=0) < UPRIGHT_DEG
    program.plan.sharpness = float(
        np.median([*map(locator.light.sharpness, [program.looks[0], *boards.values()])])
    )
    program.bare = next((board.picture for _, board in boards_in(locator, bare, bare=True)), None)
    _find_markings(program)
    networks = Networks(program)
    for part, fault in [*odd_parts(program, networks.parts)]:
        lacking = fault == "missing"
        part.unchecked = LACKING if lacking else "on the taught board it is unlike its twins"
        part.fitted, part.twins = not lacking, ""
    if not program.plan.designed:
        _check_found_parts(program, networks, [*found.values()])
    _find_coverage(program, networks)
    learner = Learner(program, networks)
    names = [*boards][: learner.most_looks - 1]
    for name in track(names, "Learning", len(names)) if names else ():
        _tell(learner.add(boards[name], name, vouched=False))
    _tell(learner.settle(range(len(program.looks)), vouched=False))
    origin = {"pictures": len(program.looks), **options.model_dump(mode="json", exclude_none=True)}
    for key in {"design", "bom"} & origin.keys():
        origin[key] = Path(origin[key]).name
    return seal(inspector, program, _keep_coverage(program, networks, learner), out, origin)


def teach_further(start: Bundle, good: Sequence[Example], out: Path) -> Bundle:
    """If a review has since been undone or overruled, all the others are learnt anew without it."""
    program, names = Program.load(start), {each.id for each in good}
    learnt = {name.partition(" (")[0] for name in program.plan.looks}
    if any(name.startswith(REVIEWED) for name in learnt - names):
        program.forget_reviews()
        learnt = set(program.plan.looks)
    networks = Networks(program)
    learner, before = Learner(program, networks), len(program.looks)
    new = [each for each in good if each.id not in learnt]
    for name, board in boards_in(BoardLocator(program), new):
        if learner.judge.judge(board.picture).score > _WORTH_LEARNING:
            _tell(learner.add(board.picture, name, vouched=True))
    _tell(learner.settle(range(before, len(program.looks)), vouched=True))
    say(f"Learnt {len(program.looks) - before} new looks")
    learner.make_room()
    origin = {**start.manifest.origin, "pictures": len(program.looks)}
    proof = _keep_coverage(program, networks, learner)
    return seal(start.manifest.inspector, program, proof, out, origin)


def _find_markings(program: Program) -> None:
    fitted = [part for part in program.plan.parts if part.fitted]
    letterer = Letterer(program.looks[0])
    for part in track(fitted, "Reading markings", len(fitted)):
        part.marking = letterer.marking(part, (part.value, *part.alternates))
        if part.kind == "resistor" and letterer.contradicts(part):
            part.unchecked = f"its code on the taught board does not mean {part.value}"
            part.twins = ""
    if any(part.marking for part in fitted):
        program.networks[READER_FILE], program.plan.alphabet = letterer.model, letterer.alphabet


def _check_found_parts(program: Program, networks: Networks, boards: Sequence[Board]) -> None:
    """What was taken for a part may be a glint, or a piece of one. Good boards give that away."""
    parts, judge = program.plan.parts, BoardJudge(program, networks, AssemblySettings())
    boards = boards[:_BOARDS_TO_CHECK_BY]
    evidence = [judge.judge_parts(board.picture, range(len(parts))) for board in boards]
    if parts and boards and np.quantile([it.sighting.likeness for it in boards], 0.3) < _RIGID:
        shifts = [np.hypot(*it.pose[:2]) for each in evidence for it in each.values()]
        program.plan.parallax = round(1.5 * float(np.quantile(shifts, 0.9)), 1)
    kept = []
    for at, part in enumerate(parts):
        labels = [each[at].call.label for each in evidence if each[at].call.score > 1]
        moves = sum(label in ("shifted", "rotated") for label in labels)
        part.leans |= moves > len(boards) // 8 or program.plan.parallax > 0
        if 3 * (len(labels) - moves - labels.count("reversed")) <= len(boards):
            kept.append(part)
    parts[:] = kept


def _find_coverage(program: Program, networks: Networks) -> None:
    say("Planting faults")
    parts = program.plan.parts
    twins = [part.twins for part in parts]
    for part in parts:
        part.twins = ""
    prover = Prover(program, networks)
    prover.find_coverage()
    prover.prove_surface()
    for part, name in zip(parts, twins, strict=True):
        if part.fitted and not part.caught["missing"]:
            part.unchecked = part.unchecked or _UNSEEN_ABSENCE
        else:
            part.twins = name
    if not program.plan.designed:  # What the finder took for a part may be none.
        parts[:] = [part for part in parts if not part.unchecked]
        for number, part in enumerate(parts, 1):
            part.ref = f"P{number}"


def _keep_coverage(program: Program, networks: Networks, learner: Learner) -> Prover:
    prover = Prover(program, networks)
    unlearnt = defaultdict(list)
    for index, look in prover.keep_coverage():
        learner.distrust(index, look)
        unlearnt[program.plan.parts[index].ref].append(program.plan.looks[look])
    for ref, names in unlearnt.items():
        say(f"{ref} looks too much like a fault, and so was not learnt, from {', '.join(names)}")
    return prover


def _tell(messages: Iterable[str]) -> None:
    for message in messages:
        say(message)
