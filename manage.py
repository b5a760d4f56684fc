#!/usr/bin/env python
"""`python manage.py X` is the same command as `quaero X`."""

from quaero.cli import main

if __name__ == "__main__":
    main()
