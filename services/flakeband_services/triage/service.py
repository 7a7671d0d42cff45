"""Jobs in; findings and the suite's facts out."""

from flakeband.triage import project
from flakeband_services.runtime.contract import Processor, Service


def build() -> Service:
    projects = Processor("triage", "jobs", project.Project, project.step, project.STATE_VERSION)
    return Service("triage", processors=[projects])
