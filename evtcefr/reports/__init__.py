"""Pages, charts and summaries, made from plain data. Nothing here computes a statistic."""
