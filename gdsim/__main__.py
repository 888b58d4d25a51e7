"""Start gdsim as `python -m gdsim`."""

from gdsim.cli import main

if __name__ == "__main__":
    main()
