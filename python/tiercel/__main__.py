"""The `tiercel` command of the wheel, also as `python -m tiercel`."""

import os
import sys

from tiercel import TiercelError, command_path


def main() -> None:
    try:
        os.execv(command_path(), ["tiercel", *sys.argv[1:]])
    except (TiercelError, OSError) as error:
        sys.exit(f"tiercel: error: {error}")


if __name__ == "__main__":
    main()
