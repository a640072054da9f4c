"""One module or package for each job of the command line: build, watch, check and the others."""
