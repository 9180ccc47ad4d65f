"""Build the zip that Blender 4.2 or later installs with Install from Disk."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..blender.package import build_extension


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="pose2robo_ros.zip", help="the zip to write (default %(default)s)"
    )


def run(args: Namespace) -> int:
    build_extension(args.output)
    print(f"wrote {args.output}; in Blender: Edit > Preferences > Add-ons > Install from Disk")
    return 0
