"""`python -m pose2robo_ros` is the `pose2robo` command."""

import sys

from .cli.main import main

sys.exit(main())
