"""What the names suggest, forgiving how riggers spell. Names only propose: evidence decides."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ....model.rig import Rig
from ..groups import BoneGroup
from ..skeleton import Skeleton

_PREFIXES = {"def", "org", "deform", "mixamorig", "bip", "jnt", "bn", "armature"}
_CONTROLS = {"ctrl", "ctl", "control", "mch", "ik", "pole", "target", "wgt", "vis", "tweak"}
_ROLES = {"link", "joint", "jnt", "bone", "revolute", "continuous", "prismatic", "fixed"}
_SIDES = {"l": "<", "left": "<", "r": ">", "right": ">"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")


class Rank(IntEnum):
    """Which of several bones with one name is preferred. Rigify makes up to three of each."""

    VERBATIM = 0
    DEFORM = 1  # moves the mesh, but may share its twist with a second bone
    PLAIN = 2  # in Rigify, a control
    ORIGINAL = 3


class NameHit(NamedTuple):
    """How loose the spelling had to be, from 0, and the names that it then fits."""

    looseness: int
    names: list[str]


@dataclass(frozen=True, eq=False)
class NameHints:
    """The links that the bones' names suggest.

    Attributes:
        links_of: For a bone, each link that its name fits, and its rank there.
        proposals: Link to bone. Several if bones compete for a link, the likeliest first.
    """

    links_of: dict[int, dict[str, Rank]]
    proposals: list[dict[str, int]]

    def rank(self, bone: int, link: str) -> Rank | None:
        """Return how well the bone's name fits the link, or None if it does not."""
        return self.links_of.get(bone, {}).get(link)

    def rank_in(self, group: BoneGroup) -> Rank | None:
        """Return how well the bone's name fits any of its group's links, or None."""
        ranks = self.links_of.get(group.bone, {})
        links = [group.link, *(axis.joint.child for axis in group.axes)]
        return min((ranks[link] for link in links if link in ranks), default=None)


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name into lower-case words, without a namespace such as `mixamorig:`."""
    own = re.split(r"[:|/]", name)[-1] or name
    return tuple(word.casefold() for word in _WORD.findall(own))


def is_control(bone: str) -> bool:
    """Return whether the name is that of a control, such as an IK target."""
    return not _CONTROLS.isdisjoint(words_of(bone))


def name_hits(ours: Sequence[str], theirs: Collection[str]) -> dict[int, NameHit]:
    """Return the closest spellings among `theirs`, by the index of each of `ours` with any."""
    index: dict[tuple[int, str], list[str]] = defaultdict(list)
    their_family = _family(theirs)
    for name in theirs:
        for looseness, spelling in enumerate(_spellings(name, their_family)):
            index[looseness, spelling].append(name)
    hits = {}
    our_family = _family(ours)
    for row, name in enumerate(ours):
        for looseness, spelling in enumerate(_spellings(name, our_family)):
            if spelling and (looseness, spelling) in index:
                hits[row] = NameHit(looseness, index[looseness, spelling])
                break
    return hits


def _spellings(name: str, family: str) -> list[str]:
    """Return a name's spellings, strictest first. `family` is a first word that most share."""
    words = words_of(name)
    while len(words) > 1 and words[0] in _PREFIXES:
        numbered = words[1].isdigit() and len(words) > 2  # as in Bip01 and mixamorig1
        words = words[2:] if numbered else words[1:]
    side = "".join(_SIDES.get(word, "") for word in words)
    unsided = [word for word in words if word not in _SIDES]
    short = unsided
    if len(unsided) > 1 and unsided[0] == family:
        short = unsided[1:]
    return [
        name,
        "".join(words),
        side + "".join(unsided),
        side + _without_roles(unsided),
        side + _without_roles(short),
    ]


def _without_roles(words: list[str]) -> str:
    """Join the words, without `link`, `joint` and the like.

    `elbow_link` is `elbow`, but `link1` is not `joint1` and neither is `Bone.001`.
    """
    text = "".join(word for word in words if word not in _ROLES)
    if text.isdigit() or not text:
        return "".join(words)
    return text


def _family(names: Iterable[str]) -> str:
    stripped = [[word for word in words_of(name) if word not in _PREFIXES] for name in names]
    firsts = Counter(words[0] for words in stripped if len(words) > 1)
    for word, count in firsts.most_common(1):
        if count > max(2, len(stripped) / 2) and word not in _CONTROLS | _ROLES:
            return word
    return ""


def read_names(
    rig: Rig, skeleton: Skeleton, taken_bones: Collection[int], taken_links: Collection[str]
) -> NameHints:
    """Match the bones' names against those of the robot's links and joints."""
    robot = skeleton.robot
    by_link = name_hits(rig.bone_names, robot.links)
    by_joint = {
        bone: NameHit(hit.looseness, [robot.joints[name].child for name in hit.names])
        for bone, hit in name_hits(rig.bone_names, robot.joints).items()
    }
    # A word can name a link and another link's joint; the rig's other bones show which is meant.
    links_ahead = len(by_link.keys() - by_joint.keys()) - len(by_joint.keys() - by_link.keys())
    links_of: dict[int, dict[str, Rank]] = {}
    claims: dict[str, list[tuple[Rank, int]]] = defaultdict(list)
    for bone in sorted((by_link.keys() | by_joint.keys()) - set(taken_bones)):
        hits = [found[bone] for found in (by_link, by_joint) if bone in found]
        looseness = min(hit.looseness for hit in hits)
        rank = _rank(rig.bone_names[bone], looseness)
        links_of[bone] = {link: rank for hit in hits for link in hit.names}
        if len(hits) == 2 and links_ahead:
            meant = hits[0].names if links_ahead > 0 else hits[1].names
        else:
            meant = [link for hit in hits if hit.looseness == looseness for link in hit.names]
        meant = [link for link in meant if link not in taken_links]
        if len({skeleton.body[link] for link in meant}) == 1:
            claims[meant[0]].append((rank, bone))
    return NameHints(links_of, _proposals(claims))


def _rank(bone: str, looseness: int) -> Rank:
    if looseness == 0:
        return Rank.VERBATIM
    prefix = "".join(words_of(bone)[:1])
    return {"def": Rank.DEFORM, "org": Rank.ORIGINAL}.get(prefix, Rank.PLAIN)


def _proposals(claims: dict[str, list[tuple[Rank, int]]]) -> list[dict[str, int]]:
    """Return a proposal for each rank that may be preferred, with the first or last of equals."""
    proposals: list[dict[str, int]] = []
    for preferred in Rank:
        for order in (1, -1):
            proposal = {
                link: min((rank != preferred, rank, order * bone, bone) for rank, bone in rivals)[3]
                for link, rivals in claims.items()
            }
            if proposal not in proposals:
                proposals.append(proposal)
    return proposals
