"""`tf.train`."""

from tenfold.api.namespace import lazy

NAMES = {
    "base.protos": "BytesList Example Feature FeatureList FeatureLists Features FloatList "
    "Int64List SequenceExample",
    "api.compat.v1.train.averages": "ExponentialMovingAverage",
    "api.coordinator": "Coordinator",
    "strategies.cluster": "ClusterSpec",
    "saving.checkpoint_view": "CheckpointView",
    "frontend.tracking": "TrackableView",
    "saving.checkpoint": "Checkpoint CheckpointManager CheckpointOptions checkpoints_iterator",
    "saving.checkpoint_files": "get_checkpoint_state latest_checkpoint list_variables "
    "load_checkpoint load_variable",
}

__getattr__, __dir__ = lazy(globals(), NAMES)
