from typing import Annotated

import typer

from spectraline.commands._line import LINE, LaneName, LineFile


def command(
    count: Annotated[
        int, typer.Argument(metavar="N", min=0, max=100_000, help="How many. 0 cancels a draw.")
    ],
    line_file: LineFile = LINE,
    lane: LaneName = None,
) -> None:
    """Send the next N items to the sample outlet, and list their ids in order of arrival.

    The list is CSV, ready for the lab's columns.
    """
    import sys

    from spectraline_data.formats.csv_writer import write_csv
    from spectraline_nodes.operator import connect
    from spectraline_nodes.sampling import draw
    from spectraline_schemas.line import read_line

    line = read_line(line_file)
    name = line.lane(lane).name
    with connect(line) as bus:
        for order, item in enumerate(draw(bus, name, count, sys.stderr)):
            write_csv(sys.stdout, {"sample_id": [item["sample_id"]]}, header=order == 0)
            sys.stdout.flush()
            if not item["confirmed"]:
                print(
                    f"The gate did not confirm {item['sample_id']}. If it is not at the sample "
                    "outlet, strike it from the list.",
                    file=sys.stderr,
                )
