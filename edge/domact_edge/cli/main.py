"""`domact-edge`."""

from domact_edge.cli.bench import bench
from domact_edge.cli.classify import classify
from domact_edge.cli.discover import discover
from domact_edge.cli.forget import forget
from domact_edge.cli.mute import mute
from domact_edge.cli.record import record
from domact_edge.cli.report import report
from domact_edge.cli.run import run
from domact_edge.cli.runner import new_app, run_app, use_one_thread
from domact_edge.cli.teach import teach
from domact_edge.cli.watch import watch

app = new_app()


@app.callback()
def about() -> None:
    """Hear what goes on in a room and publish it over MQTT, keeping no audio."""


for command in (run, classify, teach, discover, forget, watch, mute, record, report, bench):
    app.command()(command)


def main() -> None:
    use_one_thread()
    run_app(app, "domact-edge")
