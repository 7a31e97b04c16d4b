from pathlib import Path
from typing import Annotated

import typer


def merge(
    classifiers: Annotated[list[Path], typer.Argument(help="Checkpoints of one shape.")],
    out: Annotated[Path, typer.Option(help="Folder for the weights.")],
) -> None:
    """Join classifiers into one that averages their answers."""
    from domact_training.checkpoints import save_checkpoint
    from domact_training.merging import merge

    save_checkpoint(out, *merge(classifiers))
    print(f"wrote the classifier to {out}")
