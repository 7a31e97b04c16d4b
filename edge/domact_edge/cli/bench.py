from typing import Annotated

import typer

from domact_edge.audio.format import MAX_CHANNELS
from domact_edge.cli import settings


def bench(
    microphones: Annotated[int, typer.Option(min=1, max=MAX_CHANNELS)] = 4,
    repeats: Annotated[int, typer.Option(min=1, help="Runs of each stage.")] = 50,
    hop: settings.Hop = 10.0,
    model: settings.Model = None,
    runtime: settings.Runtime = "auto",
    as_json: settings.Json = False,
    config: settings.Config = None,
) -> None:
    """Time each stage on this board, on synthetic sound, and say whether it keeps up."""
    import json

    from domact_edge.bench import bench
    from domact_edge.home.home import Home
    from domact_edge.listener import Listener

    result = bench(Listener(Home(None, model, writable=False)), microphones, repeats, hop)
    if as_json:
        print(json.dumps(result))
    else:
        print("{board}, {microphones} microphones, {model} on {runtime}\n".format(**result))
        print(f"{'stage':<12}{'median ms':>10}{'p99 ms':>10}")
        for name, times in result["stages"].items():
            print(f"{name:<12}{times['median_ms']:>10.2f}{times['p99_ms']:>10.2f}")
        print("\n{core_share:.2%} of one core, {peak_memory_mb} MB at the peak".format(**result))
        print("This board keeps up." if result["keeps_up"] else "Too slow: raise --hop.")
    raise typer.Exit(int(not result["keeps_up"]))
