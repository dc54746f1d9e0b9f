"""A laboratory for cultural learning in evolving neural networks."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tutee.analysis.agents import SavedAgent, SavedAgents, load_agents
    from tutee.analysis.results import Results
    from tutee.api.loading import load
    from tutee.api.running import check_task, open, run
    from tutee.api.stepping import Run
    from tutee.errors import InputError
    from tutee.study.spec.definition import Study

__all__ = [
    "InputError",
    "Results",
    "Run",
    "SavedAgent",
    "SavedAgents",
    "Study",
    "check_task",
    "load",
    "load_agents",
    "open",
    "run",
]

# Each name is imported on first use, so that the command line need not wait for Numba.
_HOMES = {
    "InputError": "tutee.errors",
    "Results": "tutee.analysis.results",
    "Run": "tutee.api.stepping",
    "SavedAgent": "tutee.analysis.agents",
    "SavedAgents": "tutee.analysis.agents",
    "Study": "tutee.study.spec.definition",
    "check_task": "tutee.api.running",
    "load": "tutee.api.loading",
    "load_agents": "tutee.analysis.agents",
    "open": "tutee.api.running",
    "run": "tutee.api.running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tutee' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
