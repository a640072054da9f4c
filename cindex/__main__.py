import sys

from cindex.cli import main

sys.exit(main())
