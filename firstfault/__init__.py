"""The Django project, the command line, and the Python API that docs/integrations/python.md describes."""

from firstfault.api import InputWarning, Unreadable, Verdict, explain

__all__ = ["InputWarning", "Unreadable", "Verdict", "explain"]
__version__ = "0.2.0"
