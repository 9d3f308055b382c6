"""`tf.compat.v1.train`."""

from tenfold.api import train as _train
from tenfold.api.namespace import lazy
from tenfold.saving.checkpoint_files import CheckpointReader

NewCheckpointReader = CheckpointReader

__getattr__, __dir__ = lazy(
    globals(),
    {
        **_train.NAMES,
        "base.protos": f"{_train.NAMES['base.protos']} SaverDef",
        "api.compat.v1.train.optimizer": "Optimizer",
        "api.compat.v1.train.optimizers": """
            AdadeltaOptimizer AdagradOptimizer AdamOptimizer GradientDescentOptimizer
            FtrlOptimizer MomentumOptimizer ProximalAdagradOptimizer RMSPropOptimizer
        """,
        "api.compat.v1.train.schedules": """
            cosine_decay create_global_step exponential_decay get_global_step
            get_or_create_global_step global_step inverse_time_decay natural_exp_decay
            piecewise_constant piecewise_constant_decay polynomial_decay
        """,
        "api.compat.v1.train.checkpoints": """
            checkpoint_exists generate_checkpoint_state_proto init_from_checkpoint
            update_checkpoint_state
        """,
        "api.compat.v1.train.hooks": """
            CheckpointSaverHook FeedFnHook FinalOpsHook LoggingTensorHook NanLossDuringTrainingError
            NanTensorHook SecondOrStepTimer SessionRunArgs SessionRunContext SessionRunHook
            SessionRunValues StopAtStepHook CheckpointSaverListener StepCounterHook SummarySaverHook
        """,
        "api.compat.v1.train.monitored": """
            ChiefSessionCreator MonitoredSession MonitoredTrainingSession Scaffold
            SingularMonitoredSession
        """,
        "api.compat.v1.train.queue_runners": """
            QueueRunner add_queue_runner batch limit_epochs queue_runner: range_input_producer
            shuffle_batch slice_input_producer start_queue_runners string_input_producer
        """,
        "api.compat.v1.summary": "summary_iterator",
        "saving.graph_files": "export_meta_graph write_graph",
        "saving.graph_import": "import_meta_graph",
        "saving.saver": "Saver",
    },
)
