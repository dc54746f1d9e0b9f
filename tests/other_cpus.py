"""Show that kernels without bounds checks, compiled for other x86-64 CPUs, give the stored bits.

    python tests/other_cpus.py

Each CPU costs a whole compilation, so this is not among the tests. The machine needs AVX2.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
CPUS = {
    "this CPU": {},
    "haswell (256-bit vectors)": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
    },
    "x86-64 (128-bit vectors, no fused multiply-add)": {
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": "+sse2",
    },
}


def main():
    stored, failures = json.loads((HERE / "simulation/trajectories.json").read_text()), 0
    for cpu, variables in CPUS.items():
        environment = os.environ | variables | {"NUMBA_BOUNDSCHECK": "0"}
        printed = subprocess.check_output(
            [sys.executable, HERE / "trajectories.py"], env=environment
        )
        unlike = [name for name, end in json.loads(printed).items() if end != stored[name]]
        print(f"{cpu}:", f"differs in {', '.join(unlike)}" if unlike else "the same bits")
        failures += bool(unlike)
    return failures


if __name__ == "__main__":
    sys.exit(main())
