from jobs.models.definitions import DefinitionVersion, JobDefinition
from jobs.models.jobs import ACTIVE, FINISHED, Job, JobLog, Level, Status
from jobs.models.outbound import Host, HostLease, Secret
from jobs.models.queue import Cluster, Message, State

__all__ = [
    "ACTIVE",
    "FINISHED",
    "Cluster",
    "DefinitionVersion",
    "Host",
    "HostLease",
    "Job",
    "JobDefinition",
    "JobLog",
    "Level",
    "Message",
    "Secret",
    "State",
    "Status",
]
