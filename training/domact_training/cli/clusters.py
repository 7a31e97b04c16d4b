from domact_training.cli import options


def clusters(
    data: options.Data,
    out: options.Checkpoint,
    preset: options.Preset = "starter",
    folds: options.Folds = "",
    epochs: options.Epochs = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Fit the capsule autoencoder (CCAN) that clusters recordings. It never sees a label."""
    from domact_training.checkpoints import save_checkpoint
    from domact_training.data.clips import read_clips
    from domact_training.data.feature_set import FeatureSet
    from domact_training.fitting.clusters import fit_clusters
    from domact_training.recipes import read_recipe

    recipe = read_recipe("clusters", preset)
    if epochs:
        recipe.fit.update(pretraining_epochs=epochs, epochs=epochs)
    clips = read_clips(data, options.split(folds))
    out.mkdir(parents=True, exist_ok=True)  # fail before the training, not after it
    save_checkpoint(out, *fit_clusters(FeatureSet(clips, recipe.features, workers), recipe, seed))
    print(f"wrote the clustering model to {out}")
