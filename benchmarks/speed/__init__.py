"""Times of every function, command and export, each compared with a baseline.

A benchmark takes the photo paths and a temporary directory, and yields rows of
(task, seconds, baseline name, baseline seconds).
"""
