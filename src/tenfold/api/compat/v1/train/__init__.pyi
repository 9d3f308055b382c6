# Written by tools/list_names.py.

from tenfold.api.compat.v1.summary import summary_iterator as summary_iterator
from tenfold.api.compat.v1.train import queue_runners as queue_runner  # noqa: F401
from tenfold.api.compat.v1.train.averages import (
    ExponentialMovingAverage as ExponentialMovingAverage,
)
from tenfold.api.compat.v1.train.checkpoints import checkpoint_exists as checkpoint_exists
from tenfold.api.compat.v1.train.checkpoints import (
    generate_checkpoint_state_proto as generate_checkpoint_state_proto,
)
from tenfold.api.compat.v1.train.checkpoints import init_from_checkpoint as init_from_checkpoint
from tenfold.api.compat.v1.train.checkpoints import (
    update_checkpoint_state as update_checkpoint_state,
)
from tenfold.api.compat.v1.train.hooks import CheckpointSaverHook as CheckpointSaverHook
from tenfold.api.compat.v1.train.hooks import CheckpointSaverListener as CheckpointSaverListener
from tenfold.api.compat.v1.train.hooks import FeedFnHook as FeedFnHook
from tenfold.api.compat.v1.train.hooks import FinalOpsHook as FinalOpsHook
from tenfold.api.compat.v1.train.hooks import LoggingTensorHook as LoggingTensorHook
from tenfold.api.compat.v1.train.hooks import (
    NanLossDuringTrainingError as NanLossDuringTrainingError,
)
from tenfold.api.compat.v1.train.hooks import NanTensorHook as NanTensorHook
from tenfold.api.compat.v1.train.hooks import SecondOrStepTimer as SecondOrStepTimer
from tenfold.api.compat.v1.train.hooks import SessionRunArgs as SessionRunArgs
from tenfold.api.compat.v1.train.hooks import SessionRunContext as SessionRunContext
from tenfold.api.compat.v1.train.hooks import SessionRunHook as SessionRunHook
from tenfold.api.compat.v1.train.hooks import SessionRunValues as SessionRunValues
from tenfold.api.compat.v1.train.hooks import StepCounterHook as StepCounterHook
from tenfold.api.compat.v1.train.hooks import StopAtStepHook as StopAtStepHook
from tenfold.api.compat.v1.train.hooks import SummarySaverHook as SummarySaverHook
from tenfold.api.compat.v1.train.monitored import ChiefSessionCreator as ChiefSessionCreator
from tenfold.api.compat.v1.train.monitored import MonitoredSession as MonitoredSession
from tenfold.api.compat.v1.train.monitored import (
    MonitoredTrainingSession as MonitoredTrainingSession,
)
from tenfold.api.compat.v1.train.monitored import Scaffold as Scaffold
from tenfold.api.compat.v1.train.monitored import (
    SingularMonitoredSession as SingularMonitoredSession,
)
from tenfold.api.compat.v1.train.optimizer import Optimizer as Optimizer
from tenfold.api.compat.v1.train.optimizers import AdadeltaOptimizer as AdadeltaOptimizer
from tenfold.api.compat.v1.train.optimizers import AdagradOptimizer as AdagradOptimizer
from tenfold.api.compat.v1.train.optimizers import AdamOptimizer as AdamOptimizer
from tenfold.api.compat.v1.train.optimizers import FtrlOptimizer as FtrlOptimizer
from tenfold.api.compat.v1.train.optimizers import (
    GradientDescentOptimizer as GradientDescentOptimizer,
)
from tenfold.api.compat.v1.train.optimizers import MomentumOptimizer as MomentumOptimizer
from tenfold.api.compat.v1.train.optimizers import (
    ProximalAdagradOptimizer as ProximalAdagradOptimizer,
)
from tenfold.api.compat.v1.train.optimizers import RMSPropOptimizer as RMSPropOptimizer
from tenfold.api.compat.v1.train.queue_runners import QueueRunner as QueueRunner
from tenfold.api.compat.v1.train.queue_runners import add_queue_runner as add_queue_runner
from tenfold.api.compat.v1.train.queue_runners import batch as batch
from tenfold.api.compat.v1.train.queue_runners import limit_epochs as limit_epochs
from tenfold.api.compat.v1.train.queue_runners import range_input_producer as range_input_producer
from tenfold.api.compat.v1.train.queue_runners import shuffle_batch as shuffle_batch
from tenfold.api.compat.v1.train.queue_runners import slice_input_producer as slice_input_producer
from tenfold.api.compat.v1.train.queue_runners import start_queue_runners as start_queue_runners
from tenfold.api.compat.v1.train.queue_runners import string_input_producer as string_input_producer
from tenfold.api.compat.v1.train.schedules import cosine_decay as cosine_decay
from tenfold.api.compat.v1.train.schedules import create_global_step as create_global_step
from tenfold.api.compat.v1.train.schedules import exponential_decay as exponential_decay
from tenfold.api.compat.v1.train.schedules import get_global_step as get_global_step
from tenfold.api.compat.v1.train.schedules import (
    get_or_create_global_step as get_or_create_global_step,
)
from tenfold.api.compat.v1.train.schedules import global_step as global_step
from tenfold.api.compat.v1.train.schedules import inverse_time_decay as inverse_time_decay
from tenfold.api.compat.v1.train.schedules import natural_exp_decay as natural_exp_decay
from tenfold.api.compat.v1.train.schedules import piecewise_constant as piecewise_constant
from tenfold.api.compat.v1.train.schedules import (
    piecewise_constant_decay as piecewise_constant_decay,
)
from tenfold.api.compat.v1.train.schedules import polynomial_decay as polynomial_decay
from tenfold.api.coordinator import Coordinator as Coordinator
from tenfold.base.protos import BytesList as BytesList
from tenfold.base.protos import Example as Example
from tenfold.base.protos import Feature as Feature
from tenfold.base.protos import FeatureList as FeatureList
from tenfold.base.protos import FeatureLists as FeatureLists
from tenfold.base.protos import Features as Features
from tenfold.base.protos import FloatList as FloatList
from tenfold.base.protos import Int64List as Int64List
from tenfold.base.protos import SaverDef as SaverDef
from tenfold.base.protos import SequenceExample as SequenceExample
from tenfold.frontend.tracking import TrackableView as TrackableView
from tenfold.saving.checkpoint import Checkpoint as Checkpoint
from tenfold.saving.checkpoint import CheckpointManager as CheckpointManager
from tenfold.saving.checkpoint import CheckpointOptions as CheckpointOptions
from tenfold.saving.checkpoint import checkpoints_iterator as checkpoints_iterator
from tenfold.saving.checkpoint_files import get_checkpoint_state as get_checkpoint_state
from tenfold.saving.checkpoint_files import latest_checkpoint as latest_checkpoint
from tenfold.saving.checkpoint_files import list_variables as list_variables
from tenfold.saving.checkpoint_files import load_checkpoint as load_checkpoint
from tenfold.saving.checkpoint_files import load_variable as load_variable
from tenfold.saving.checkpoint_view import CheckpointView as CheckpointView
from tenfold.saving.graph_files import export_meta_graph as export_meta_graph
from tenfold.saving.graph_files import write_graph as write_graph
from tenfold.saving.graph_import import import_meta_graph as import_meta_graph
from tenfold.saving.saver import Saver as Saver
from tenfold.strategies.cluster import ClusterSpec as ClusterSpec
