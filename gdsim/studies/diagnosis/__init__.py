"""Why a run went as it did, and a fix that was tried.

`evidence` measures the run. From that, `descent` and `model` name suspected causes, each with fixes to try.
`trials` runs the fixes, and `findings` reports the first cause whose fix cures the run.
"""

from gdsim.studies.diagnosis.findings import Diagnosis, Finding, diagnose, diagnose_stages
from gdsim.studies.diagnosis.fix import Fix
from gdsim.studies.diagnosis.suspects import CAUSES

__all__ = ["CAUSES", "Diagnosis", "Finding", "Fix", "diagnose", "diagnose_stages"]
