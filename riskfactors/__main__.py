"""`python -m riskfactors`."""

import sys

from riskfactors.cli import main

if __name__ == "__main__":
    sys.exit(main())
