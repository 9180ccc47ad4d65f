"""`check` on a show: all that `show` does before it starts, with no ROS."""

from __future__ import annotations

import json
from argparse import Namespace

from ..control.drive.own_moves import TransitionPlanner
from ..control.player.repertoire import ClipBuilder
from ..control.player.sound import read_sound
from ..model.errors import InputError, SafetyError
from .safety_options import preparation_from
from .show_input import read_show


def check_show(args: Namespace) -> int:
    if args.plot:
        raise InputError("--plot draws one motion; give it one of the show's clips")
    show, motions, inputs = read_show(args, args.motion)
    for sound in {entry.sound for entry in show.entries if entry.sound}:
        read_sound(sound)
    robot = inputs.required_robot
    preparation = preparation_from(args, robot)
    own_moves = TransitionPlanner(preparation)
    notes = preparation.lines()
    durations = {}
    problems = []
    try:
        repertoire = ClipBuilder(preparation, own_moves, notes.append).repertoire(show, motions)
        durations = {piece.name: round(piece.duration, 6) for piece in repertoire.pieces}
    except SafetyError as error:
        problems = str(error).splitlines()
    notes = list(dict.fromkeys("\n".join(notes).splitlines()))
    if args.json:
        report = {"ok": not problems, "clips": durations, "problems": problems, "notes": notes}
        print(json.dumps(report))
    else:
        verdict = "cannot be played" if problems else f"ready: {', '.join(durations)}"
        print("\n".join([*notes, *problems, f"{args.motion}: {verdict}"]))
    return 1 if problems else 0
