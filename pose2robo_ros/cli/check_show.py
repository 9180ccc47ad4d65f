"""`check` on a show: all that `show` does before it starts, with no ROS."""

from __future__ import annotations

import json
from argparse import Namespace

from ..control.player.builder import ClipBuilder, ClipOptions
from ..control.player.sound import read_sound
from ..model.errors import InputError, SafetyError, as_flags
from .inputs import Inputs
from .player_options import show_from
from .safety_options import preparation_from


def check_show(args: Namespace) -> int:
    """Check a show, print the verdict, and return the exit status."""
    if args.plot:
        raise InputError("--plot draws one motion; give it one of the show's clips")
    inputs = Inputs(args, clips=())
    show, motions = show_from(args.motion, inputs)
    for sound in {entry.sound for entry in show.entries if entry.sound}:
        read_sound(sound)
    robot = inputs.required_robot
    preparation = preparation_from(args, robot)
    notes = preparation.lines()
    durations = {}
    problems = []
    options = ClipOptions(fit=True, clamp=args.clamp, smooth=args.smooth, balance=args.balance)
    try:
        library = ClipBuilder(preparation, options, notes.append).show(show, motions)
        durations = {clip.name: round(clip.duration, 6) for clip in library.all_clips}
    except SafetyError as error:
        problems = str(error).splitlines()
    notes = list(dict.fromkeys("\n".join(notes).splitlines()))
    if args.json:
        report = {"ok": not problems, "clips": durations, "problems": problems, "notes": notes}
        print(json.dumps(report))
    else:
        verdict = "cannot be played" if problems else f"ready: {', '.join(durations)}"
        print(as_flags("\n".join([*notes, *problems, f"{args.motion}: {verdict}"])))
    return 1 if problems else 0
