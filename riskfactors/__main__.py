"""`python -m riskfactors`."""

import sys

from riskfactors.cli import run

if __name__ == "__main__":
    sys.exit(run())
