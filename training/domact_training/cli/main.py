"""`domact-train`."""

from domact_edge.cli.runner import new_app, run_app
from domact_training.cli.classifier import classifier
from domact_training.cli.clusters import clusters
from domact_training.cli.simulate import simulate

app = new_app()


@app.callback()
def about() -> None:
    """Simulate scenes and train domact's models."""


for command in (simulate, classifier, clusters):
    app.command()(command)


def main() -> None:
    run_app(app, "domact-train")
