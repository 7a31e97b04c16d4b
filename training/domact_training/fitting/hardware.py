"""The processors that training runs on."""

import logging
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from lightning.fabric import Fabric
from lightning.fabric.plugins.precision.amp import MixedPrecision
from lightning.fabric.strategies.ddp import DDPStrategy

from domact_edge.core.errors import DomactError

LONGEST_WAIT = timedelta(hours=12)  # the others wait while one process computes features

Result = TypeVar("Result")


class Autocast(MixedPrecision):
    """Mixed precision that leaves each batch in 32 bits, for autocast to narrow where it is safe.

    Fabric's own rounds every float of a batch to 16 bits, the targets too.
    """

    def convert_input(self, data: Any) -> Any:
        return data


def launch(devices: int = 1, machines: int = 1) -> Fabric:
    """On CUDA with mixed precision when present, else the CPU.

    With several devices this starts the same command again for each, and they all return here.
    """
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")
    gpus = torch.cuda.device_count()
    if 0 < gpus < devices:
        raise DomactError(f"this machine has {gpus} GPUs; give --devices {gpus}")
    fabric = Fabric(
        accelerator="cuda" if gpus else "cpu",
        devices=devices,
        num_nodes=machines,
        strategy=DDPStrategy(timeout=LONGEST_WAIT) if devices * machines > 1 else "auto",
        plugins=_cuda_precision() if gpus else None,
    )
    fabric.launch()
    if not fabric.is_global_zero:
        logging.disable(logging.WARNING)
    return fabric


def _cuda_precision() -> Autocast:
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return Autocast("bf16-mixed" if native else "16-mixed", "cuda")


def once_a_machine(fabric: Fabric, fill_cache: Callable[[], Result]) -> Result:
    """One process does the work, and the machine's others then find it cached."""
    with fabric.rank_zero_first(local=True):
        return fill_cache()


def describe(fabric: Fabric) -> str:
    on_gpu = fabric.device.type == "cuda"
    name = torch.cuda.get_device_name() if on_gpu else f"CPU ({torch.get_num_threads()} threads)"
    return f"{fabric.world_size} x {name}"
