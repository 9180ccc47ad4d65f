"""The 3D scene: floor, light, camera, and the commanded and the measured robot."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache, partial
from typing import Any

import numpy as np

from ..model.arrays import Array
from ..model.motion import Motion
from ..model.robot.model import Robot
from .framing import FIELD_OF_VIEW, UP, Framing
from .markup import AMBER, BLUE, RED, VIOLET
from .robot_figure import RobotFigure, Tint
from .subjects import Moment
from .surfaces import Surfaces

_USUAL_ASPECT = 4 / 3  # until a browser tells its own
_OPEN_FLOOR_WIDTH = 200.0  # m, for a run, whose way is not known beforehand
_MIN_SINKING = 0.02  # m: as in a rehearsal, a foot less far under the floor stands on it
_GHOST_OPACITY = 0.4
_SETTLING_SECONDS = 3.0  # after a tab reconnects, in which its camera is put back if it moves

_WRONG_NOW: Tint = (RED, 0.9)
_WRONG_ELSEWHERE: Tint = (AMBER, 0.7)
_UNDER_THE_FLOOR: Tint = (VIOLET, 0.9)

# These are parts of the robot's size.
_FLOOR_WIDTH = 40  # beyond the way that it travels
_MIDDLE_BAND = 0.25  # to each side of the picture's middle
_TAG_DROP = 0.09  # below the link that a tag names
_CAPTION_LIFT = 0.03  # above the robot
_SAME_PLACE = 0.01  # for a camera


class Arrangement(Enum):
    """Where the measured robot is, against the commanded one."""

    BESIDE = "Beside"
    OVERLAID = "Overlaid"
    HIDDEN = "Hidden"


class Scene:
    """Set `arrangement` and `following` at will, and call `draw`.

    following: the floor moves under the robot, which so stays in the picture.
    """

    def __init__(
        self, server: Any, robot: Robot, surfaces: Surfaces, motion: Motion | None
    ) -> None:
        self._server = server
        self._robot = robot
        self._surfaces = surfaces
        self._showing = cache(partial(surfaces.showing, robot))
        self._framing = Framing(robot, surfaces, motion)
        self.arrangement = Arrangement.BESIDE
        self.following = motion is None or self._framing.travel > self._framing.size / 2
        self._world = server.scene.add_frame("/world", show_axes=False)
        self._add_lights()
        if motion is None:
            self._add_floor(_OPEN_FLOOR_WIDTH)
        else:
            self._add_floor(2 * self._framing.travel + _FLOOR_WIDTH * self._framing.size)
        self._commanded = RobotFigure(server.scene, "/world/commanded", robot, surfaces)
        self._measured: RobotFigure | None = None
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
        root = self._framing.standing if moment.root is None else moment.root
        self._commanded.place(moment.commanded, root)
        flagged: dict[str, str] = {}
        for flag in moment.flags:
            for link in flag.links:
                flagged.setdefault(link, flag.title)
        # Only a root pose says where the floor is.
        sunk = {} if moment.root is None else self._links_under_the_floor()
        self._commanded.paint(
            self._tints(flagged_elsewhere, _WRONG_ELSEWHERE)
            | self._tints(sunk, _UNDER_THE_FLOOR)
            | self._tints(flagged, _WRONG_NOW)
        )
        gap = 0.0
        if moment.measured is not None:
            if self.arrangement is Arrangement.BESIDE:
                gap = self._framing.gap
            self._draw_measured(moment, moment.measured, root, gap)
        if self.following or moment.root is None:
            middle = root[:2]
            extra_width = gap
        else:
            middle = self._framing.middle
            extra_width = gap + self._framing.travel
        self._world.position = -np.append(middle, 0.0) - self._framing.right * gap / 2
        self._draw_tag(flagged or sunk)
        self._aim_cameras(extra_width)

    def _tints(self, links: Iterable[str], tint: Tint) -> dict[str, Tint]:
        return {shown: tint for link in links for shown in self._showing(link)}

    def _links_under_the_floor(self) -> dict[str, str]:
        """Each with its depth in words, deepest first."""
        depths = -self._commanded.bottoms
        links = list(self._surfaces.parts)
        return {
            links[row]: f"{links[row]}: {depths[row] * 1000:.0f} mm under the floor"
            for row in np.argsort(-depths)
            if depths[row] > _MIN_SINKING
        }

    def _draw_tag(self, words_by_link: Mapping[str, str]) -> None:
        """Only the first link gets its words: several would cover each other, and the robot."""
        self._tag.visible = bool(words_by_link)
        if words_by_link:
            link, self._tag.text = next(iter(words_by_link.items()))
            spot = self._commanded.link_positions[self._robot.link_index(link)]
            # The words run towards the middle of the picture, so that its edge does not cut them.
            across = (spot + self._world.position) @ self._framing.right / self._framing.size
            if abs(across) < _MIDDLE_BAND:
                self._tag.anchor = "top-center"
            else:
                self._tag.anchor = "top-right" if across > 0 else "top-left"
            self._tag.position = spot - UP * _TAG_DROP * self._framing.size

    def _draw_measured(self, moment: Moment, measured: Array, root: Array, gap: float) -> None:
        """Joint states hold no root pose, so it shares the commanded one."""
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
        """known: for each of the robot's joints, whether it is measured."""
        if not known.any():
            return set(self._surfaces.parts)
        hidden: set[str] = set()
        for axis in self._robot.axes.values():
            if not known[axis.column]:
                hidden.update(self._robot.merged_links(axis.joint.child))
        return hidden

    def _aim_cameras(self, extra_width: float) -> None:
        """For each browser that is new, or whose window or whose robots have changed shape.

        A tab that an earlier viewer left open connects as a new browser, with its old camera.
        """
        for number, client in self._server.get_clients().items():
            camera = client.camera
            aspect = max(camera.image_width, 1) / max(camera.image_height, 1)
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
        """Plain lights and no shadows, since many ROS machines draw without a graphics card."""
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
        """It is partly opaque, so that it veils what lies under it."""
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
