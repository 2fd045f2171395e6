"""The "cells" cue: input planes, scale estimation, inference and evidence."""
