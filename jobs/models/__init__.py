from jobs.models.definitions import DefinitionVersion, JobDefinition
from jobs.models.jobs import ACTIVE, FINISHED, Job, JobLog, Level, Status
from jobs.models.outbound import Host, HostLease, Secret
from jobs.models.queue import Cluster, Message, State
from jobs.models.sources import DeadEvent, Priority, ProcessedEvent, Source

__all__ = [
    "ACTIVE",
    "FINISHED",
    "Cluster",
    "DeadEvent",
    "DefinitionVersion",
    "Host",
    "HostLease",
    "Job",
    "JobDefinition",
    "JobLog",
    "Level",
    "Message",
    "Priority",
    "ProcessedEvent",
    "Secret",
    "Source",
    "State",
    "Status",
]
