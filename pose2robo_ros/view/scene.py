"""The 3D scene: floor, light and camera, the robot, and all that stands beside it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache, partial
from typing import Any

import numpy as np

from ..model.arrays import Array
from ..model.robot.model import Robot
from ..trajectory.collision.checker import OBSTACLE_SUFFIX
from .balance import BalanceMarks
from .floor import MAX_SINKING
from .framing import FIELD_OF_VIEW, UP, Framing
from .markup import AMBER, BLUE, RED, VIOLET
from .person import Skeleton
from .review import Review
from .robot_figure import RobotFigure, Tint
from .subjects import Flag, Moment
from .surfaces import Surfaces, robot_surfaces

_USUAL_ASPECT = 4 / 3  # until a browser tells its own
_MIN_ASPECT = 0.2  # a view is narrower only for a moment, while the panel changes sides
_OPEN_FLOOR_WIDTH = 200.0  # m, for a run, whose way is not known beforehand
_GHOST_OPACITY = 0.4
_OBSTACLE_OPACITY = 0.6
_SETTLING_SECONDS = 3.0  # after a tab reconnects, in which its camera is put back if it moves

_WRONG_NOW: Tint = (RED, 0.9)
_WRONG_ELSEWHERE: Tint = (AMBER, 0.7)
_OBSTACLE_HIT: Tint = (RED, 0.4)
_UNDER_THE_FLOOR: Tint = (VIOLET, 0.9)

# These are parts of the robot's size.
_FLOOR_WIDTH = 40  # beyond the way that it travels
_MIDDLE_BAND = 0.25  # to each side of the picture's middle
_TAG_DROP = 0.09  # below the link that a tag names
_CAPTION_LIFT = 0.03  # above the robot
_SAME_PLACE = 0.01  # for a camera


class Arrangement(Enum):
    """Where the measured robot or the person is, against the commanded robot."""

    BESIDE = "Beside"
    OVERLAID = "Overlaid"
    HIDDEN = "Hidden"


class Scene:
    """Draws each `Moment` that it is given.

    Attributes:
        arrangement, person_arrangement: Where the measured robot and the person stand.
        following: Whether the floor moves under the robot, which so stays in the picture.
        problems: A line for each mesh that could not be read.
    """

    def __init__(
        self,
        server: Any,
        robot: Robot,
        surfaces: Surfaces,
        review: Review | None,
        obstacles: Robot | None,
    ) -> None:
        motion = None if review is None else review.motion
        self._server = server
        self._robot = robot
        self._surfaces = surfaces
        self._showing = cache(partial(surfaces.showing, robot))
        self.problems = list(surfaces.problems)
        self.arrangement = Arrangement.BESIDE
        self.person_arrangement = Arrangement.BESIDE
        around = None if obstacles is None else robot_surfaces(obstacles, as_obstacles=True)
        floor_level = 0.0
        if obstacles is not None and around is not None:
            floor_level = float(around.bounds(obstacles, obstacles.neutral())[..., 2].min())
        self._framing = Framing(robot, surfaces, motion, floor_level)
        self.following = motion is None or self._framing.travel > self._framing.size / 2
        self._world = server.scene.add_frame("/world", show_axes=False)
        self._add_lights()
        if motion is None:
            self._add_floor(_OPEN_FLOOR_WIDTH)
        else:
            self._add_floor(2 * self._framing.travel + _FLOOR_WIDTH * self._framing.size)
        self._commanded = RobotFigure(server.scene, "/world/commanded", robot, surfaces)
        self._measured: RobotFigure | None = None
        self._obstacles: RobotFigure | None = None
        if obstacles is not None and around is not None:
            self._obstacles = RobotFigure(server.scene, "/world/obstacles", obstacles, around)
            self.problems += around.problems
        self._person: Skeleton | None = None
        self._balance: BalanceMarks | None = None
        if review is not None:
            self._add_review(review)
        self._tag = server.scene.add_label("/world/tag", "", visible=False)
        self._captions: list[Any] = []
        self._aimed_for: dict[int, tuple[float, float]] = {}
        self._settles_at: dict[int, float] = {}
        self._aim(server.initial_camera, _USUAL_ASPECT, 0.0)

    @property
    def lifts_the_robot(self) -> bool:
        """Whether a robot without a root pose is drawn with its root off the floor."""
        return bool(self._framing.standing[2])

    def draw(self, moment: Moment, flagged_elsewhere: Iterable[str]) -> None:
        """Draw a moment. `flagged_elsewhere` are the links that are wrong at other frames."""
        root = self._framing.standing if moment.root is None else moment.root
        self._commanded.place(moment.commanded, root)
        flagged = _titles_by_link(moment.flags)
        # Only a root pose says where the floor is.
        sunk = {} if moment.root is None else self._links_under_the_floor()
        wrong = [link for flag in moment.flags if flag.kind != "sink" for link in flag.links]
        self._commanded.paint(
            self._tints(flagged_elsewhere, _WRONG_ELSEWHERE)
            | self._tints(sunk, _UNDER_THE_FLOOR)
            | self._tints(wrong, _WRONG_NOW),
            _GHOST_OPACITY if self.person_arrangement is Arrangement.OVERLAID else 1.0,
        )
        if self._obstacles is not None:
            self._draw_obstacles(self._obstacles, root, flagged)
        if self._balance is not None:
            self._balance.draw(moment.time, root)
        to_the_right = to_the_left = 0.0
        if moment.measured is not None:
            to_the_right = self._gap(self.arrangement)
            self._draw_measured(moment, moment.measured, root, to_the_right)
        if self._person is not None:
            to_the_left = self._gap(self.person_arrangement)
            self._person.node.visible = self.person_arrangement is not Arrangement.HIDDEN
            self._person.node.position = -self._framing.right * to_the_left
            self._person.draw(moment.time)
        middle = root[:2]
        extra_width = to_the_left + to_the_right
        if not self.following and moment.root is not None:
            middle = self._framing.middle
            extra_width += self._framing.travel
        aside = self._framing.right * (to_the_right - to_the_left) / 2
        self._world.position = -np.append(middle, 0.0) - aside
        pointed_at = _titles_by_link([moment.pointer] if moment.pointer else [])
        self._draw_tag(pointed_at or flagged or sunk)
        self._aim_cameras(extra_width)

    def _add_review(self, review: Review) -> None:
        scene = self._server.scene
        size = self._framing.size
        if review.person is not None:
            self._person = Skeleton(scene, "/world/person", review.person, review.motion, size)
        if review.balance is not None:
            self._balance = BalanceMarks(scene, "/world/balance", review.balance, size)

    def _gap(self, arrangement: Arrangement) -> float:
        return self._framing.gap if arrangement is Arrangement.BESIDE else 0.0

    def _tints(self, links: Iterable[str], tint: Tint) -> dict[str, Tint]:
        own = [link for link in links if link in self._robot.links]
        return {shown: tint for link in own for shown in self._showing(link)}

    def _draw_obstacles(self, figure: RobotFigure, root: Array, flagged: Iterable[str]) -> None:
        names = [name for name in flagged if name not in self._robot.links]
        hit = [name.removesuffix(OBSTACLE_SUFFIX) for name in names]
        figure.place(np.zeros(0), root)
        figure.paint(dict.fromkeys(hit, _OBSTACLE_HIT), _OBSTACLE_OPACITY)

    def _links_under_the_floor(self) -> dict[str, str]:
        """List the links under the floor, each with its depth in words, deepest first."""
        depths = -self._commanded.bottoms
        links = list(self._surfaces.parts)
        return {
            links[row]: f"{links[row]}: {depths[row] * 1000:.0f} mm under the floor"
            for row in np.argsort(-depths)
            if depths[row] > MAX_SINKING
        }

    def _draw_tag(self, words_by_link: Mapping[str, str]) -> None:
        """Label the first link only: several labels would cover each other, and the robot."""
        link = next((name for name in words_by_link if name in self._robot.links), None)
        self._tag.visible = link is not None
        if link is not None:
            self._tag.text = words_by_link[link]
            spot = self._commanded.link_positions[self._robot.link_index(link)]
            # The words run towards the middle of the picture, so that its edge does not cut them.
            across = (spot + self._world.position) @ self._framing.right / self._framing.size
            if abs(across) < _MIDDLE_BAND:
                self._tag.anchor = "top-center"
            else:
                self._tag.anchor = "top-right" if across > 0 else "top-left"
            self._tag.position = spot - UP * _TAG_DROP * self._framing.size

    def _draw_measured(self, moment: Moment, measured: Array, root: Array, gap: float) -> None:
        """Draw the measured robot at the commanded root pose, since joint states hold none."""
        figure = self._measured or self._add_measured()
        beside = self.arrangement is Arrangement.BESIDE
        known = np.isfinite(measured)
        figure.node.visible = self.arrangement is not Arrangement.HIDDEN
        figure.node.position = self._framing.right * gap
        figure.place(np.where(known, measured, moment.commanded), root)
        figure.hide(self._unmeasured_links(known))
        if beside:
            differing = [flag for flag in moment.flags if flag.kind == "difference"]
            red = self._tints((link for flag in differing for link in flag.links), _WRONG_NOW)
            figure.paint(dict.fromkeys(self._surfaces.parts, (BLUE, 0.5)) | red)
        else:
            figure.paint(dict.fromkeys(self._surfaces.parts, (BLUE, 1.0)), _GHOST_OPACITY)
        self._captions[1].text = "measured" if known.any() else "not measured here"
        caption_height = self._framing.top + _CAPTION_LIFT * self._framing.size
        for caption in self._captions:
            caption.visible = beside
            caption.position = (root[0], root[1], caption_height)

    def _add_measured(self) -> RobotFigure:
        scene = self._server.scene
        self._measured = RobotFigure(scene, "/world/measured", self._robot, self._surfaces)
        self._captions = [
            scene.add_label(f"/world/{name}/caption", name, anchor="bottom-center")
            for name in ("commanded", "measured")
        ]
        return self._measured

    def _unmeasured_links(self, known: Array) -> set[str]:
        """Find the links whose pose is not measured. `known` marks the measured joints."""
        if not known.any():
            return set(self._surfaces.parts)
        hidden: set[str] = set()
        for axis in self._robot.axes.values():
            if not known[axis.column]:
                hidden.update(self._robot.merged_links(axis.joint.child))
        return hidden

    def _aim_cameras(self, extra_width: float) -> None:
        """Aim the camera of each browser that is new, or whose window or scene has a new shape.

        A tab that an earlier viewer left open connects as a new browser, with its old camera.
        """
        for number, client in self._server.get_clients().items():
            camera = client.camera
            aspect = max(camera.image_width / max(camera.image_height, 1), _MIN_ASPECT)
            if number not in self._aimed_for and np.isclose(camera.fov, FIELD_OF_VIEW):
                # A tab that reconnects may move its old camera once more by itself.
                self._settles_at[number] = time.monotonic() + _SETTLING_SECONDS
            is_aimed = self._aimed_for.get(number) == (aspect, extra_width)
            if is_aimed and time.monotonic() < self._settles_at.get(number, 0.0):
                wanted = self._framing.camera_position(aspect, extra_width)
                near = _SAME_PLACE * self._framing.size
                is_aimed = np.allclose(camera.position, wanted, atol=near)
            if not is_aimed:
                self._aimed_for[number] = (aspect, extra_width)
                self._aim(camera, aspect, extra_width)

    def _aim(self, camera: Any, aspect: float, extra_width: float) -> None:
        camera.fov = FIELD_OF_VIEW
        camera.near = self._framing.size / 20
        camera.position = self._framing.camera_position(aspect, extra_width)
        camera.look_at = self._framing.centre

    def _add_lights(self) -> None:
        """Add lights with no shadows, since many ROS machines draw without a graphics card."""
        scene = self._server.scene
        scene.configure_environment_map(None)
        scene.configure_default_lights(False, cast_shadow=False)
        scene.add_light_hemisphere(
            "/sky", ground_color=(70, 76, 92), intensity=1.5, position=(0, 0, 1)
        )
        key = self._framing.front - 0.8 * self._framing.right + UP
        scene.add_light_directional("/key", intensity=2.6, position=tuple(key))
        rim = self._framing.right - 0.5 * self._framing.front + 0.3 * UP
        scene.add_light_directional(
            "/rim", color=(170, 205, 255), intensity=1.8, position=tuple(rim)
        )
        backdrop = np.linspace((30, 35, 48), (74, 84, 104), 256)[:, None].repeat(4, axis=1)
        scene.set_background_image(backdrop.astype(np.uint8), format="png")

    def _add_floor(self, width: float) -> None:
        """Add a floor that is partly opaque, so that it veils what lies under it."""
        cell = 10.0 ** np.round(np.log10(self._framing.size / 10))
        section = 5 * cell
        middle_on_a_line = np.round(self._framing.middle / section) * section
        self._server.scene.add_grid(
            "/world/floor",
            width,
            width,
            position=(*middle_on_a_line, 0),
            cell_size=cell,
            section_size=section,
            cell_color=(112, 122, 142),
            section_color=(132, 144, 168),
            cell_thickness=0.8,
            section_thickness=1.0,
            fade_distance=14 * self._framing.size,
            fade_strength=2.0,
            shadow_opacity=0.0,
            plane_color=(52, 60, 76),
            plane_opacity=0.7,
        )


def _titles_by_link(flags: Iterable[Flag]) -> dict[str, str]:
    titles: dict[str, str] = {}
    for flag in flags:
        for link in flag.links:
            titles.setdefault(link, flag.title)
    return titles
