"""`domact-train`."""

from domact_edge.cli.runner import new_app, run_app
from domact_training.cli.classifier import classifier
from domact_training.cli.clusters import clusters
from domact_training.cli.download import download
from domact_training.cli.evaluate import evaluate
from domact_training.cli.merge import merge
from domact_training.cli.reproduce import reproduce
from domact_training.cli.simulate import simulate

app = new_app()


@app.callback()
def about() -> None:
    """Get data, and train and score domact's models."""


for command in (download, simulate, classifier, clusters, merge, evaluate, reproduce):
    app.command()(command)


def main() -> None:
    run_app(app, "domact-train")
