"""The command line: arguments in, one call, readable output. Heavy imports wait until a command runs."""
