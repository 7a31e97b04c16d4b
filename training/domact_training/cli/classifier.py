from domact_training.cli import options


def classifier(
    data: options.Data,
    out: options.Checkpoint,
    preset: options.Preset = "starter",
    folds: options.Folds = "",
    epochs: options.Epochs = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Fit the activity classifier on labelled recordings."""
    from domact_edge.errors import DomactError
    from domact_training.checkpoints import save_checkpoint
    from domact_training.data.clips import read_clips
    from domact_training.data.feature_set import FeatureSet
    from domact_training.fitting.classifier import fit_classifier
    from domact_training.recipes import read_recipe

    recipe = read_recipe("classifier", preset)
    if epochs:
        recipe.fit["epochs"] = epochs
    clips = read_clips(data, options.split(folds))
    if len({clip.activity for clip in clips} - {""}) < 2:
        raise DomactError(f"{data} has under two labels; give a folder for each, or a manifest")
    out.mkdir(parents=True, exist_ok=True)  # fail before the training, not after it
    save_checkpoint(out, *fit_classifier(FeatureSet(clips, recipe.features, workers), recipe, seed))
    print(f"wrote the classifier to {out}")
