"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from domact_edge.cli.settings import a_number

DATA = "A folder per label, a manifest, DCASE's layout, or a home with recordings."

Data = Annotated[Path, typer.Argument(help=DATA)]
SeveralData = Annotated[list[Path], typer.Argument(metavar="DATA...", help=DATA)]
Folds = Annotated[
    str, typer.Option(metavar="1,2,3", help="Use only these folds.", show_default=False)
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds all that is random.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes that prepare data. [default: all cores]")
]
Checkpoint = Annotated[
    Path,
    typer.Option("--out", help="Folder for the weights. A run that was cut short goes on in it."),
]
Preset = Annotated[
    str | None, typer.Option(help="A preset's name, or a TOML file like one. [default: starter]")
]
Start = Annotated[
    Path | None,
    typer.Option("--from", metavar="CHECKPOINT", help="Fine-tune this one, or `starter`."),
]
Epochs = Annotated[int | None, typer.Option(min=1, help="Overrides the preset.")]
Width = Annotated[
    float, typer.Option(min=0.01, max=8, callback=a_number, help="Scales every layer's width.")
]
ShuffleAndMix = Annotated[
    bool, typer.Option("--shuffle-and-mix", help="Piece half the examples together from two.")
]
Devices = Annotated[int, typer.Option(min=1, help="GPUs on each machine, or CPU processes.")]
Machines = Annotated[
    int, typer.Option(min=1, help="Set MASTER_ADDR, MASTER_PORT and NODE_RANK on each.")
]


def split(text: str) -> list[str]:
    return text.replace(",", " ").split()
