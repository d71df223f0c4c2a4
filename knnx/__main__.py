"""`python -m knnx`."""

from knnx.cli import main

raise SystemExit(main())
