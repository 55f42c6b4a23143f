"""Charts: what they show (`shapes`, `of_*`), and how that is drawn as SVG.

They are drawn here, and not by a charting library, so that they take the page's colours in both
themes, need no script and no extra, and take about a millisecond.
"""
