"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Data = Annotated[Path, typer.Argument(help="A folder per label, or a manifest.")]
Folds = Annotated[
    str,
    typer.Option(metavar="1,2,3", help="Use only these folds of the manifest.", show_default=False),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds all that is random.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes that prepare data. [default: all cores]")
]
Checkpoint = Annotated[
    Path, typer.Option("--out", help="Folder for the weights and their settings.")
]
Preset = Annotated[str, typer.Option(help="A preset's name, or a TOML file like one.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Overrides the preset.")]


def split(text: str) -> list[str]:
    return text.replace(",", " ").split()
