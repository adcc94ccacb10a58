"""State that no lane owns, as renaming a lane or a line leaves it."""

from spectraline_nodes.catalogue import ONE_A_LANE
from spectraline_nodes.spool.log import is_settled
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import Line


def refuse_orphans(line: Line, lane: str | None = None) -> None:
    """A renamed lane would go back to the seed model, and never archive what its spools hold.

    `lane` is the one that starts here, if others may run elsewhere.
    """
    for node in ONE_A_LANE:
        owned = {line.node_folder(node, name) for name in line.lane_names(None)}
        starting = (line.node_folder(node, name) for name in line.lane_names(lane))
        new = [folder.name for folder in starting if not folder.exists()]
        for folder in sorted(set(line.folder.glob(f"{node}-*/")) - owned):
            if new:
                raise InputError(
                    f"{folder} holds the state of a lane that the line file no longer has. If the "
                    f"lane has a new name, rename both its folders to match, as in {new[0]}. "
                    "Otherwise move them away."
                )
            if not is_settled(folder / "spool"):
                raise InputError(
                    f"{folder} holds records of a lane that the line file no longer has, which "
                    "may not be archived. Run that lane once more, or move the folder away."
                )


def renamed_line(line: Line) -> str | None:
    """Only a doubt, since several lines may share a state folder."""
    others = sorted({path.parent.name for path in line.state.glob("*/instrument-*/")})
    if line.folder.exists() or not others:
        return None
    return (
        f"Line {line.line!r} is new here, and starts from its seed model. If it was "
        f"{' or '.join(map(repr, others))} before, stop it and put that folder in place of "
        f"{line.folder}."
    )
