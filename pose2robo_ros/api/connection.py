"""Move a robot from Python: `connect`, and the handles that it gives."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from ..model.errors import InputError, Pose2RoboError
from .node_process import NodeProcess

if TYPE_CHECKING:
    from ..formats.base.options import File
    from ..model.motion import Motion
    from ..model.robot.model import Robot


def connect(
    controller: str | Sequence[str] | None = "auto",
    urdf: Robot | File | None = None,
    limits: File | None = None,
    *,
    namespace: str | None = None,
    ros_args: Sequence[str] = (),
    **options: Any,
) -> Connection:
    """Connect to a robot over ROS 2, to play clips and shows on it.

    The node runs in a process of its own. It installs no signal handler in yours and leaves your
    `rclpy` alone, and it brakes the robot if your program ends in any way, even by being killed.

    Args:
        controller: "auto" for the active controllers that own a clip's joints, a controller's
            name, or several names. "NAME=JOINT,JOINT" lists its joints. None makes a preview.
        urdf: The robot, or its file. By default, the one on `robot_description`.
        limits: A MoveIt, ros2_control or maker's limit file.
        namespace: The robot's ROS namespace.
        ros_args: What would follow `--ros-args` on a command line, such as remappings.
        **options: Those of `pose2robo play` for the checks, such as `limit_scale`, `skip` and
            `obstacles`, and for the node: `timeout`, `stale_after` and `horizon` in seconds,
            `tracking_tolerance` and `goal_tolerance` in rad, `rate` in Hz, `transport`,
            `subscribers`, `world_frame`, `use_sim_time` and `xacro`. `start_pose` has the joint
            positions of a robot that sends no joint states.

    Returns:
        The connection. Use it in a `with` block, or call its `close`.

    Raises:
        InputError: If an argument is wrong, or no `robot_description` comes in time.
        SafetyError: If a check that a robot needs cannot be made, as when its meshes are missing.
    """
    controllers = [controller] if isinstance(controller, str) else list(controller or ())
    words = ["--ros-args", *ros_args]
    if namespace:
        words += ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    process = NodeProcess()
    try:
        robot = process.call("connect", controllers, urdf, words, {"limits": limits, **options})
    except BaseException:
        process.kill()
        raise
    return Connection(process, robot)


class Connection:
    """A robot that plays one clip or show at a time. `connect` makes it.

    Leaving its `with` block brakes the robot, on an exception too, and waits until it is still.
    Between runs the controllers are free for others, such as MoveIt.

    Attributes:
        robot: The robot's description, as `load_urdf` gives it. None in a preview without one.
    """

    def __init__(self, process: NodeProcess, robot: Robot | None) -> None:
        self.robot = robot
        self._process = process
        self._run: Run | None = None
        atexit.register(process.close)

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with _hiding_faults(error_type is not None):
            self.close()

    def play(
        self,
        motion: Motion | File,
        *,
        fit: bool = False,
        speed: float = 1.0,
        loop: bool = False,
        **options: Any,
    ) -> Run:
        """Check a motion and begin to play it. Returns once the robot has been found.

        Args:
            motion: A `Motion`, or any file that `load_motion` reads.
            fit: Slow it where it breaks a limit, in place of refusing it.
            speed: The multiple of its own speed to play it at.
            loop: Repeat it until it is stopped.
            **options: `clamp`, `smooth`, `balance`, `rehearse`, `ignore`, `paused`, `sound`, `log`
                and `view`, as for `pose2robo play`; `name`, for the clip's events; and those of
                `load_motion`, such as `action` or `fps`.

        Raises:
            InputError: If an argument is wrong, or the last run is still under way.
            SafetyError: If the motion fails the check, or there is no robot. Nothing has moved.
                Also for a fault of the last run that no `wait` has raised.
        """
        number, _ = self._prepare(motion, False, dict(options, fit=fit, speed=speed, loop=loop))
        run = self._run = Run(self._process, number)
        run._start()
        return run

    def show(self, path: File, **options: Any) -> Show:
        """Check and fit a show's clips, and start it. Returns once the robot has been found.

        Args:
            path: The show's YAML file.
            **options: As for `play`, but for `loop`, `sound` and `name`.

        Raises:
            InputError, SafetyError: As `play` does.
        """
        number, clips = self._prepare(os.fspath(path), True, dict(options, fit=True))
        show = self._run = Show(self._process, number, clips)
        show._start()
        return show

    def close(self) -> None:
        """Brake the robot, wait until it is still, and end the node.

        Raises:
            SafetyError: For a fault of the last run that no `wait` has raised.
        """
        self._process.close()
        atexit.unregister(self._process.close)
        if self._run is not None:
            self._run._raise_unseen_fault()

    def _prepare(self, source: object, is_show: bool, options: object) -> tuple[int, list[str]]:
        if self._run is not None:
            self._run._raise_unseen_fault()
        number, clips = self._process.call("prepare", os.getcwd(), source, is_show, options)
        return number, clips


class Run:
    """A clip that is being played. Leaving its `with` block stops it."""

    _ended: Future[str]

    def __init__(self, process: NodeProcess, number: int) -> None:
        self._process = process
        self._number = number
        self._seen_faults: set[str] = set()

    def __enter__(self) -> Run:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with _hiding_faults(error_type is not None):
            self.stop()

    @property
    def state(self) -> str:
        """The state: waiting, lead-in, playing, braking, paused, done, stopped or failed."""
        if self._ended.done():
            return "failed" if self._ended.exception() else self._ended.result()
        return str(self._process.call("status", self._number).state.value)

    @property
    def progress(self) -> float:
        """How far the robot is through the clip, from 0 to 1."""
        if self._ended.done() and self.state == "done":
            return 1.0
        return float(self._process.call("status", self._number).progress)

    def pause(self) -> None:
        """Brake, and return once the robot is still."""
        self._tell("pause")

    def resume(self) -> None:
        """Go on after a pause, with a lead-in from wherever the robot is by then."""
        self._tell("resume")

    def stop(self) -> None:
        """Brake and end the run, and return once the robot is still.

        Raises:
            SafetyError: For a fault that no `wait` has raised.
        """
        self._tell("stop")
        with suppress(Pose2RoboError):
            self._process.result(self._ended)
        self._raise_unseen_fault()

    def wait(self, timeout: float | None = None) -> str:
        """Wait for the run's end. Ctrl-C, or a notebook's stop button, stops the run meanwhile.

        Args:
            timeout: The most seconds to wait. The run goes on afterwards.

        Returns:
            "done" if the robot has arrived at the last pose, or "stopped".

        Raises:
            SafetyError: If the run ended in a fault. The robot has been braked.
            TimeoutError: If it has not ended in time.
        """
        return str(self._wait_for(self._ended, timeout, on_interrupt=self.stop))

    def _start(self) -> None:
        self._ended = self._process.submit("start", self._number)
        self._wait_for(self._process.submit("found_robot", self._number), None, self.stop)
        if self._ended.done():
            self.wait()

    def _tell(self, method: str, *arguments: object) -> None:
        if not self._ended.done():
            self._process.call(method, self._number, *arguments)

    def _wait_for(
        self, future: Future[Any], timeout: float | None, on_interrupt: Callable[[], None]
    ) -> Any:
        try:
            return self._process.result(future, timeout)
        except Pose2RoboError as fault:
            self._seen_faults.add(str(fault))
            raise
        except (KeyboardInterrupt, SystemExit):
            with suppress(Pose2RoboError):
                on_interrupt()
            raise

    def _raise_unseen_fault(self) -> None:
        fault = self._ended.exception() if self._ended.done() else None
        if fault is not None and str(fault) not in self._seen_faults:
            self._seen_faults.add(str(fault))
            raise fault


class Show(Run):
    """A running show, which loops its idle and plays clips on cue until it is stopped.

    After a fault it stays at rest and refuses cues, until `resume` is called. While it is paused,
    the controllers are free for others.

    Attributes:
        clips: The names that can be cued.
    """

    def __init__(self, process: NodeProcess, number: int, clips: Sequence[str]) -> None:
        super().__init__(process, number)
        self.clips = tuple(clips)

    def __enter__(self) -> Show:
        return self

    @property
    def clip(self) -> str:
        """The name of the clip that is playing or being approached. Empty if there is none."""
        return "" if self._ended.done() else str(self._process.call("status", self._number).clip)

    def cue(self, name: str) -> Cue:
        """Request a clip. It plays at once or after others, as its `when_busy` says.

        Args:
            name: One of `clips`.

        Returns:
            A `Cue`, to wait for or to cancel.

        Raises:
            InputError: If there is no such clip, or the show refuses it now or has ended.
        """
        if self._ended.done():
            raise InputError("this show has ended; start it again")
        number = self._process.call("cue", self._number, name)
        return Cue(self, name, number)


class Cue:
    """One request for a clip of a show.

    Attributes:
        name: The clip's name.
    """

    def __init__(self, show: Show, name: str, number: int) -> None:
        self.name = name
        self._show = show
        self._number = number
        self._ended = show._process.submit("cue_outcome", show._number, number)

    def wait(self, timeout: float | None = None) -> str:
        """Wait until the robot has left the clip. Ctrl-C meanwhile pauses the show.

        Args:
            timeout: The most seconds to wait. The clip goes on afterwards.

        Returns:
            "done", "cancelled", or "interrupted" by another cue or by the show's end.

        Raises:
            SafetyError: If a fault ended it, or if there is no safe way to the clip.
            TimeoutError: If it has not ended in time.
        """
        return str(self._show._wait_for(self._ended, timeout, self._show.pause).value)

    def cancel(self) -> None:
        """Take the cue back. If its clip is playing, the robot leaves it for what follows."""
        self._show._tell("cancel", self._number)


@contextmanager
def _hiding_faults(is_hiding: bool) -> Iterator[None]:
    """Suppress a fault, which has been logged, so that it cannot replace an earlier exception."""
    try:
        yield
    except Pose2RoboError:
        if not is_hiding:
            raise
