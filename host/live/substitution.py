"""Changes a robot's tag, benches it or makes it the keeper, during a stoppage."""

import logging
from collections.abc import Iterator
from typing import Any

from pydantic import Field, StrictInt, ValidationError

from ...robot.world import PLAY
from ..control.live_side import LiveSide
from ..errors import FieldsideError, format_validation_error
from ..specs import Spec
from ..tracking.detections import COLOURS
from .session import LiveSession

logger = logging.getLogger(__name__)


class _Substitution(Spec):
    colour: int = Field(ge=0, le=1)
    id: int = Field(ge=0)
    tag: StrictInt | None = Field(default=None, ge=0, le=255)
    is_benched: bool = False
    is_keeper: bool = False


def get_roster_entries(session: LiveSession) -> Iterator[dict[str, int]]:
    """Yield each of the host's robots, with the keys of a substitution."""
    for side in session.sides:
        for robot_id, tag in enumerate(session.vision.tags[side.colour]):
            yield {
                "colour": side.colour,
                "id": robot_id,
                "tag": tag,
                "is_benched": robot_id in side.roster.benched_ids,
                "is_keeper": robot_id == side.roster.keeper_id,
            }


def _change_tag(session: LiveSession, side: LiveSide, robot_id: int, tag: int, now_s: float) -> str:
    if session.output.is_lockstep:  # a simulator would repeat the old tag's last wheel speeds
        session.send_halt(now_s)
    changed_ids = session.vision.assign_tag(side.colour, robot_id, tag)
    side.roster.incoming_ids.update(changed_ids)
    if len(changed_ids) > 1:
        return f"has swapped tags with robot {changed_ids[1]}, and both wait for Start"
    has_real_robots = session.match_state.interlock.has_real_robots
    advice = ". First switch off any robot that it replaces" if has_real_robots else ""
    return f"has tag {tag}, and waits for Start{advice}"


def _set_benched(side: LiveSide, robot_id: int, is_benched: bool) -> str:
    roster = side.roster
    if not is_benched:
        roster.benched_ids.discard(robot_id)
        roster.incoming_ids.add(robot_id)
        return "comes on, and waits for Start"
    roster.benched_ids.add(robot_id)
    if roster.keeper_id != robot_id:
        return "is benched"
    roster.keeper_id = None
    return "is benched, so the coach chooses the keeper"


def _set_keeper(side: LiveSide, robot_id: int, is_keeper: bool) -> str:
    roster = side.roster
    if is_keeper and robot_id in roster.benched_ids:
        raise FieldsideError(f"robot {robot_id} is benched; bring it on before it keeps goal")
    if is_keeper or roster.keeper_id == robot_id:
        roster.keeper_id = robot_id if is_keeper else None
    return "stays in goal" if is_keeper else "may play any role"


def apply_substitution(session: LiveSession, payload: Any, now_s: float) -> str:
    """Apply `payload`: a `colour`, an `id`, and one of `tag`, `is_benched` and `is_keeper`.

    Log and return a notice, or raise FieldsideError.
    """
    try:
        change = _Substitution.model_validate(payload)
    except ValidationError as error:
        raise FieldsideError(format_validation_error(error)) from None
    name, match_state = f"{COLOURS[change.colour]} robot {change.id}", session.match_state
    side = next((side for side in session.sides if side.colour == change.colour), None)
    if side is None or change.id >= len(session.vision.tags[side.colour]):
        raise FieldsideError(f"this host does not control {name}")
    if match_state.interlock.state == PLAY:
        raise FieldsideError("the ball is in play; halt, or wait for a stoppage")
    if change.tag is not None:
        outcome = _change_tag(session, side, change.id, change.tag, now_s)
    elif "is_benched" in change.model_fields_set:
        outcome = _set_benched(side, change.id, change.is_benched)
    elif "is_keeper" in change.model_fields_set:
        outcome = _set_keeper(side, change.id, change.is_keeper)
    else:
        raise FieldsideError("expected one of tag, is_benched and is_keeper")
    session.request_placements()
    logger.info(notice := f"{name.capitalize()} {outcome}.")
    return notice
