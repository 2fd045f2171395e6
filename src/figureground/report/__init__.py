"""A self-contained HTML page for exploring a scene and editing a selection."""

from figureground.report.page import render_report as render_report
