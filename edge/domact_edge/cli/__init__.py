"""Has one thin command a file. Heavy imports stay inside the commands, so `--help` is quick."""
