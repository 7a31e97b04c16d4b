from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli.settings import a_number


def merge(
    classifiers: Annotated[list[Path], typer.Argument(help="Checkpoints of one shape.")],
    out: Annotated[Path, typer.Option(help="Folder for the weights.")],
    share: Annotated[
        float | None,
        typer.Option(
            "--blend",
            min=0,
            max=1,
            callback=lambda share: share and a_number(share),
            metavar="SHARE",
            help="Average the weights of two instead; the second has this share.",
        ),
    ] = None,
) -> None:
    """Join classifiers into one that averages their answers."""
    from domact_training.checkpoints import save_checkpoint
    from domact_training.merging import blend, merge

    save_checkpoint(out, *(merge(classifiers) if share is None else blend(classifiers, share)))
    print(f"wrote the classifier to {out}")
