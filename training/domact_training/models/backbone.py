"""What a classifier needs of a network."""

from torch import Tensor, nn


class Backbone(nn.Module):
    dense: nn.Module
    """From a summary to an embedding. Fine-tuning changes this, and leaves the rest."""
    width: int
    """Of the embedding."""

    def summarise(self, features: Tensor) -> Tensor:
        """One vector for each window."""
        raise NotImplementedError

    def forward(self, features: Tensor) -> Tensor:
        embedding: Tensor = self.dense(self.summarise(features))
        return embedding
