"""The methods of the two papers, and the scores that their authors report on the SINS data."""

from dataclasses import dataclass

from domact_edge.core.activities import ACTIVITIES


@dataclass(frozen=True)
class ClassifierRow:
    title: str
    preset: str
    macro_f1: float | None
    class_f1: tuple[float, ...] = ()
    """In the order of ACTIVITIES."""
    one_microphone: bool = False

    @property
    def name(self) -> str:
        """The folder of its results."""
        return f"{self.preset}-one-microphone" if self.one_microphone else self.preset

    def f1_of(self, label: str) -> float | None:
        return dict(zip(ACTIVITIES, self.class_f1, strict=False)).get(label)


@dataclass(frozen=True)
class ClustersRow:
    title: str
    preset: str
    accuracy: float
    nmi: float


HGTR = "hgtr"
BASELINE = "dcase-baseline"

# Ezra et al., table I; the baseline's figure is the challenge's. The last row is not theirs.
CLASSIFIERS = (
    ClassifierRow("DCASE baseline CNN", BASELINE, 84.50),
    ClassifierRow(
        "1d", "paper-1d", 87.24, (83.59, 95.93, 82.10, 88.87, 55.36, 94.99, 100, 99.74, 84.61)
    ),
    ClassifierRow(
        "2d", "paper-2d", 86.84, (83.95, 95.47, 78.00, 89.68, 55.88, 93.97, 100, 99.40, 85.22)
    ),
    ClassifierRow(
        "1d, SVD",
        "paper-1d-svd",
        85.67,
        (83.12, 94.46, 76.64, 86.16, 52.35, 94.55, 100, 99.73, 83.94),
    ),
    ClassifierRow(
        "2d, SVD",
        "paper-2d-svd",
        85.82,
        (84.73, 94.20, 73.31, 87.13, 54.22, 94.06, 100, 99.77, 85.09),
    ),
    ClassifierRow("1d, one microphone", "paper-1d", None, one_microphone=True),
)

# Lin et al., table 5.
CLUSTERINGS = (
    ClustersRow("HGTR", HGTR, 43.75, 36.77),
    ClustersRow("stacked autoencoder", "stacked", 45.47, 38.48),
    ClustersRow("convolutional autoencoder", "convolutional", 49.62, 42.60),
    ClustersRow("LSTM autoencoder", "lstm", 50.36, 43.08),
    ClustersRow("capsule autoencoder", "stacked-capsules", 54.81, 46.03),
    ClustersRow("CCAN", "paper", 61.91, 53.84),
)
