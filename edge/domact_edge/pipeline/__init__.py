"""Takes one window, or many files, through the features, the models and the adaptation."""
