"""The two promises to users: documented names keep working, and stored files keep opening.

test/release/documented lists the names that the last release's manual shows. A name may leave a
list only where users gain by that, and then CHANGELOG.md gives the upgrade step. Each numbered
folder in test/release holds files as that release stored them, and never changes.
"""

from reference import PROJECT

FOLDER = PROJECT / "test" / "release"
RELEASES = sorted(folder.name for folder in FOLDER.glob("[0-9]*"))
FIRST = FOLDER / "0.1.0"
SECOND = FOLDER / "0.2.0"
LAMP = FIRST / "lamp.urdf"


def assert_still_offered(part, facts):
    """Every line of the list `part` is among `facts`, which describe today's product."""
    documented = (FOLDER / "documented" / f"{part}.txt").read_text(encoding="utf-8").splitlines()
    lost = sorted(set(documented) - set(facts))
    assert not lost, "the last release's manual shows:\n" + "\n".join(lost)
