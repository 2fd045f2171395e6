"""The ``figureground`` command. A subcommand imports its heavy dependencies only when it runs."""
