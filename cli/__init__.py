"""The command line: the front end for scripts, cron and plain terminals.

Each module of commands is named after the workspace service that it calls. The docstring of a
command is its --help text. Commands import the core only when they run, so that help and
completion start at once.
"""
